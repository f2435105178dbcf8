"""Print how often the page redraws while it trains. Run it as a script: it is no test."""

import shutil
import tempfile

import numpy as np
import polars as pl
from conftest import CHROMIUM_FLAGS
from playwright.sync_api import sync_playwright

from glassnet.playground.own_table import OwnTable
from glassnet.playground.problems import BUILT_IN
from glassnet.playground.server import serving

LARGEST = "layers=16-16-16-16-16-16"
QUERIES = [
    "data=circles",
    "data=spiral",
    "data=product",
    f"data=xor&{LARGEST}",
    "data=table",
    f"data=table&{LARGEST}",
    f"data=table&{LARGEST}&batch=1",
]
# Counts the screen's frames that show a new step.
COUNT = """async (seconds) => {
    const seen = new Set(), end = performance.now() + 1000 * seconds;
    while (await new Promise(requestAnimationFrame) < end) seen.add(document.getElementById("steps").textContent);
    return seen.size / seconds;
}"""

with tempfile.TemporaryDirectory() as folder:
    pl.DataFrame(np.random.default_rng(0).normal(size=(5000, 101))).write_parquet(f"{folder}/largest.parquet")
    table = OwnTable(f"{folder}/largest.parquet", "column_100").as_problem()

with serving([*BUILT_IN, table]) as url, sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    for query in QUERIES:
        page.goto(f"{url}?{query}&until=1000000")
        page.wait_for_selector("#waiting", state="hidden")
        page.click("#run")
        print(f"{page.evaluate(COUNT, 3):5.1f} redraws a second: {query}")
