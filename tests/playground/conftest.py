import base64
import json
import os
import shutil

import numpy as np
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


@pytest.fixture(scope="session")
def installed():
    """Finds a program by any of its names. Without it a test is skipped, but in CI it fails."""

    def installed(*names):
        if not (path := next(filter(None, map(shutil.which, names)), None)):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")
        return path

    return installed


@pytest.fixture(scope="module")
def browser(installed):
    chromium = installed("chromium")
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
def ask():
    """Sends a tab a request, and reads the reply as the page does."""

    def unpack(value):
        return np.frombuffer(base64.b64decode(value["floats"]), "<f4") if "floats" in value else value

    def ask(tab, action, **more):
        return json.loads(tab.answer(json.dumps({"action": action, **more})), object_hook=unpack)

    return ask


@pytest.fixture
def repeat():
    """Runs the Python that the page offers, and gives its variables."""

    def repeat(script):
        exec(script, variables := {})
        return variables

    return repeat
