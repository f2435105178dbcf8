"""A smoke test of the page and of the report in the system's Firefox, which Playwright cannot drive."""

import json
import os
import subprocess
import sys
import time

import pytest
from commands import PENGUINS, run

if sys.version_info >= (3, 13):
    pytest.importorskip(
        "marionette_driver.marionette", reason="It imports telnetlib, which Python 3.13 has dropped."
    )
from marionette_driver import By, Wait
from marionette_driver.marionette import Marionette

PREFERENCES = {
    "marionette.port": 0,  # Any free one, on loopback.
    "network.dns.disabled": True,  # Whatever the rest miss cannot find its host.
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "browser.region.network.url": "",
    "browser.startup.page": 0,
    "app.update.disabledForTesting": True,
} | dict.fromkeys(
    [
        "app.normandy.enabled",
        "app.update.auto",
        "browser.newtabpage.enabled",
        "browser.safebrowsing.blockedURIs.enabled",
        "browser.safebrowsing.downloads.enabled",
        "browser.safebrowsing.malware.enabled",
        "browser.safebrowsing.phishing.enabled",
        "browser.safebrowsing.update.enabled",
        "browser.search.update",
        "browser.topsites.contile.enabled",
        "datareporting.healthreport.uploadEnabled",
        "datareporting.policy.dataSubmissionEnabled",
        "datareporting.usage.uploadEnabled",
        "dom.push.connection.enabled",
        "extensions.getAddons.cache.enabled",
        "extensions.systemAddon.update.enabled",
        "extensions.update.enabled",
        "media.gmp-manager.updateEnabled",
        "network.captive-portal-service.enabled",
        "network.connectivity-service.enabled",
        "toolkit.telemetry.enabled",
        "toolkit.telemetry.unified",
    ],
    False,
)
# A page's own listener would come too late for the errors of its loading.
PAGE_ERRORS = """
    return Services.console.getMessageArray()
        .filter((entry) => entry instanceof Ci.nsIScriptError && entry.flags === entry.errorFlag)
        .filter((entry) => entry.sourceName.startsWith(arguments[0]))
        .map(String);
"""
COLOURS = """
    const canvas = document.getElementById(arguments[0]);
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return new Set(new Uint32Array(data.buffer)).size;
"""


@pytest.fixture(scope="module")
def firefox(installed, tmp_path_factory):
    program, profile = installed("firefox-esr", "firefox"), tmp_path_factory.mktemp("profile")
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--no-remote", "--marionette", "--remote-allow-system-access"]
    environment = os.environ | {
        "HOME": str(profile),
        "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1",
        "MOZ_CRASHREPORTER_DISABLE": "1",
    }
    with subprocess.Popen([*command, "--profile", profile], env=environment) as process:
        try:
            port, deadline = profile / "MarionetteActivePort", time.monotonic() + 120
            while not (port.exists() and port.read_text()):
                assert process.poll() is None, "Firefox stopped."
                assert time.monotonic() < deadline, "Firefox did not start."
                time.sleep(0.1)
            driver = Marionette("127.0.0.1", int(port.read_text()))
            driver.start_session()
            yield driver
            driver.delete_session()
        finally:
            process.terminate()


def wait_for(firefox, name, text):
    Wait(firefox, timeout=120).until(
        lambda _: text in firefox.find_element(By.ID, name).text, message=f"{name}: {text}"
    )


def check_page(firefox, address):
    for width in 500, 1366:
        firefox.set_window_rect(width=width, height=768)
        assert firefox.execute_script(
            "const page = document.documentElement; return page.scrollWidth <= page.clientWidth"
        )
    with firefox.using_context("chrome"):
        assert firefox.execute_script(PAGE_ERRORS, [address]) == []


def test_the_playground(firefox, url):
    firefox.navigate(f"{url}?speed=30&until=150")
    wait_for(firefox, "findings", "Ready")
    firefox.find_element(By.ID, "run").click()
    wait_for(firefox, "epochs", "150")
    assert float(firefox.find_element(By.ID, "training-loss").text) < 0.05
    firefox.find_element(By.NAME, "activation").send_keys("s")
    wait_for(firefox, "steps", "4,201")
    for text in "x₁ = ", "tanh(":
        firefox.find_element(By.ID, "next").click()
        wait_for(firefox, "equations", text)
    assert all(firefox.execute_script(COLOURS, [canvas]) > 50 for canvas in ("diagram", "fit", "losses"))
    check_page(firefox, url)


def test_the_report(firefox, tmp_path):
    run("fit", PENGUINS, "--target", "sex", "--preset", "fast", "--report", path := tmp_path / "report.html")
    firefox.navigate(path.as_uri())
    assert "sex" in firefox.find_element(By.TAG_NAME, "body").text
    drawn = firefox.execute_script(
        """return [...document.querySelectorAll("img, svg:not(svg svg)")].map(
            (picture) => picture.naturalWidth ?? picture.getBoundingClientRect().width)"""
    )
    assert drawn
    assert all(drawn)
    check_page(firefox, path.as_uri())


def test_a_script_error_would_be_seen(firefox, tmp_path):
    (path := tmp_path / "broken.html").write_text(
        "<!doctype html><meta charset=utf-8><script>absent()</script>"
    )
    firefox.navigate(path.as_uri())
    with pytest.raises(AssertionError, match="absent"):
        check_page(firefox, path.as_uri())
