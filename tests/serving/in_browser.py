"""Run by test_server.py inside a network namespace: serve a folder, and use the explorer."""

import json
import shutil
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

from selenium import webdriver
from selenium.common import TimeoutException
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.support.ui import Select, WebDriverWait

ADDRESS = "http://127.0.0.1:8000/"
QUIET = ("quic", "background-networking", "component-update", "sync")


def wait_for_server():
    for _ in range(300):
        with suppress(OSError):
            return urllib.request.urlopen(ADDRESS + "health")
        time.sleep(0.2)
    raise TimeoutError


def phone(profile):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    # Inside the namespace it runs as root, which its sandbox refuses.
    flags = ["headless", "no-sandbox", "enable-unsafe-swiftshader", f"user-data-dir={profile}"]
    for flag in [*flags, *(f"disable-{part}" for part in QUIET)]:
        options.add_argument(f"--{flag}")
    screen = {"width": 390, "height": 844, "pixelRatio": 1, "touch": True}
    options.add_experimental_option("mobileEmulation", {"deviceMetrics": screen})
    options.set_capability("goog:loggingPrefs", {"performance": "ALL", "browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


def use(browser, pictures):
    def find(selector):
        return browser.find_element("css selector", selector)

    def listed():
        return browser.execute_script("return document.getElementById('list').textContent")

    def tap(selector):
        actions = ActionBuilder(browser, mouse=PointerInput("touch", "finger"))
        actions.pointer_action.move_to(find(selector)).pointer_down().pointer_up()
        actions.perform()

    def changes(action):
        before = listed()
        action()
        with suppress(TimeoutException):
            WebDriverWait(browser, 10).until(lambda _: listed() not in (before, ""))
        browser.save_screenshot(pictures / "latest.png")
        assert listed() not in (before, ""), find("#error").text
        time.sleep(1)  # For the map to be drawn.

    browser.get(ADDRESS)
    WebDriverWait(browser, 30).until(lambda _: browser.execute_script("return state.listens"))
    assert "Popular" in listed() and "<img src=x" in listed()
    changes(lambda: Select(find("#hour")).select_by_visible_text("20:00"))

    browser.execute_script("document.querySelectorAll('#list li')[2].onfocus()")  # Centres it.
    time.sleep(2)
    changes(lambda: tap("#map"))
    assert len(browser.find_elements("css selector", "#history button")) == 1
    changes(lambda: tap("#here"))
    changes(lambda: Select(find("#radius")).select_by_value("2"))
    browser.save_screenshot(pictures / "phone.png")
    changes(lambda: tap("#anywhere"))
    changes(lambda: find("#user").send_keys("u1\n"))
    kind = find("#list li:last-child .facts").get_attribute("textContent").split(" · ")[0]
    changes(lambda: find("#words").send_keys(kind + "\n"))

    assert browser.title == "RecBole-POI" and not browser.find_elements("css selector", "aside img")
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 390
    errors = [line for line in browser.get_log("browser") if line["level"] == "SEVERE"]
    assert not errors, errors
    events = [json.loads(line["message"])["message"] for line in browser.get_log("performance")]
    urls = [
        e["params"]["request"]["url"] for e in events if e["method"] == "Network.requestWillBeSent"
    ]
    assert ADDRESS + "explore" in urls
    assert not [url for url in urls if url.startswith("http") and not url.startswith(ADDRESS)]


folder, scratch = sys.argv[1], Path(sys.argv[2])
program = Path(__file__).parents[2] / "run_recbole_poi.py"
with subprocess.Popen([sys.executable, program, "serve", folder]) as server:
    try:
        wait_for_server()
        with phone(scratch / "profile") as browser:
            use(browser, scratch)
    finally:
        server.terminate()
