"""Print how often the page redraws while it trains. Run it as a script: it is no test."""

import shutil

from conftest import CHROMIUM_FLAGS
from playwright.sync_api import sync_playwright

from glassnet.playground.server import serving
from glassnet.playground.sources import BUILT_IN

QUERIES = "data=circles", "data=spiral", "data=product", "data=xor&layers=16-16-16-16-16-16"
# Counts the screen's frames that show a new step.
COUNT = """async (seconds) => {
    const seen = new Set(), end = performance.now() + 1000 * seconds;
    while (await new Promise(requestAnimationFrame) < end) seen.add(document.getElementById("steps").textContent);
    return seen.size / seconds;
}"""

with serving(BUILT_IN) as url, sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    for query in QUERIES:
        page.goto(f"{url}?{query}&until=1000000")
        page.wait_for_selector("#waiting", state="hidden")
        page.click("#run")
        print(f"{page.evaluate(COUNT, 3):5.1f} redraws a second: {query}")
