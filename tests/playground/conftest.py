import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from glassnet.playground.problems import BUILT_IN
from glassnet.playground.server import serving

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def url():
    with serving(BUILT_IN) as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not installed")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@pytest.fixture
def visit(browser, url):
    """Opens a tab, and waits for its first picture. Any error in a page's scripts fails the test."""
    context, errors = browser.new_context(permissions=["clipboard-read", "clipboard-write"]), []
    context.on("weberror", lambda error: errors.append(error.error))
    context.on("console", lambda message: message.type == "error" and errors.append(message.text))

    def visit(query="", at=url):
        page = context.new_page()
        page.goto(f"{at}?{query}")
        expect(page.locator("#waiting")).to_be_hidden(timeout=120_000)  # The engine may have to compile.
        return page

    yield visit
    context.close()
    assert not errors


@pytest.fixture
def repeat():
    """Runs the Python that the page offers, and gives its variables."""

    def repeat(script):
        exec(script, variables := {})
        return variables

    return repeat
