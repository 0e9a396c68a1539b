"""Real browsers, driven through WebDriver."""

import base64
import os
import subprocess
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.common.print_page_options import PrintOptions
from support import ROOT, need

NAMES = ["chromium", "firefox"]
LAPTOP, PHONE = (1280, 800), (390, 844)


def launch(name):
    """Each driver is named, so that Selenium looks for nothing online."""
    if name == "firefox":
        options = webdriver.FirefoxOptions()
        options.binary_location = need("firefox-esr")
        options.add_argument("--headless")
        options.set_preference("network.proxy.type", 0)
        kind, service = webdriver.Firefox, webdriver.FirefoxService(need("geckodriver"))
    else:
        options = webdriver.ChromeOptions()
        options.binary_location = need("chromium")
        for flag in ("headless", "disable-background-networking", "disable-component-update", "disable-quic"):
            options.add_argument(f"--{flag}")
        options.add_argument("--disable-features=BackForwardCache")  # With it, Back would not load a page again.
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        kind, service = webdriver.Chrome, webdriver.ChromeService(need("chromedriver"))
    options.enable_bidi = True
    return kind(options, service)


def resize(browser, size):
    viewport = {"width": size[0], "height": size[1]}
    browser.browsing_context.set_viewport(context=browser.current_window_handle, viewport=viewport)


def find(browser, selector):
    return browser.find_element("css selector", selector)


def texts(browser, selector):
    return browser.execute_script("return [...document.querySelectorAll(arguments[0])].map(e => e.innerText)", selector)


def box(browser, selector):
    return browser.execute_script(
        "return document.querySelector(arguments[0]).getBoundingClientRect().toJSON()", selector
    )


def printed(browser):
    """The text of each page, on US Letter, which is shorter than A4."""
    options = PrintOptions()
    options.shrink_to_fit = False
    Path("printed.pdf").write_bytes(base64.b64decode(browser.print_page(options)))
    done = subprocess.run([need("pdftotext"), "-raw", "printed.pdf", "-"], capture_output=True, text=True, check=True)
    return [" ".join(page.split()) for page in done.stdout.split("\f")]


def violations(browser):
    """What axe-core objects to, as rules and the elements that break them."""
    axe = ROOT / ".venv/node_modules/axe-core/axe.min.js"
    if not axe.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("axe-core is not installed; see docs/architecture.md")
    report = "r => done(r.violations.map(v => [v.id, v.nodes.slice(0, 3).map(n => n.html)]))"
    run = f"const done = arguments[0]; axe.run({{resultTypes: ['violations']}}).then({report}, e => done(`${{e}}`))"
    return browser.execute_async_script(f"{axe.read_text()}; {run}")
