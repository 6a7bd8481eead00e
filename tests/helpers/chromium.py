"""Drives the system's Chromium, headless, on local files. Import the fixtures `chromium` and `open_page` to use it."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    # The loopback stays open, so that only a page's own policy keeps it from a test's server.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Tab:
    """One local file in a context of its own. `page` is Playwright's, for whatever the methods here do not cover."""

    def __init__(self, browser, path, *, scheme="light", width=1200, height=800, javascript=True):
        self.url = Path(path).resolve().as_uri()
        self.requests = []  # every address that the page asked for, its own included
        self.errors = []  # uncaught exceptions and console errors, which include what the page's policy blocked
        self.dialogs = []
        self.page = browser.new_page(
            color_scheme=scheme, viewport={"width": width, "height": height}, java_script_enabled=javascript
        )
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        self.page.on("dialog", lambda dialog: (self.dialogs.append(dialog.message), dialog.dismiss()))
        self.page.goto(self.url)

    def set_files(self, selector, *paths):
        self.page.set_input_files(selector, paths)

    def fill(self, selector, text):
        self.page.fill(selector, text)

    def click(self, selector):
        self.page.click(selector)

    def wait_for(self, selector, seconds=30):
        self.page.wait_for_selector(selector, state="attached", timeout=seconds * 1000)

    def evaluate(self, expression, argument=None):
        return self.page.evaluate(expression, argument)

    def text(self, selector="body"):
        return self.page.inner_text(selector)

    def emulate(self, *, scheme=None, width=None):
        if scheme:
            self.page.emulate_media(color_scheme=scheme)
        if width:
            self.page.set_viewport_size({**self.page.viewport_size, "width": width})

    def scrolls_sideways(self):
        return self.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")

    def screenshot(self, path):
        self.page.screenshot(path=path, full_page=True)

    def close(self):
        self.page.close()


@contextmanager
def launch():
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable:
        pytest.skip("Chromium is not installed")
    api = pytest.importorskip("playwright.sync_api")
    with api.sync_playwright() as playwright:
        # Chromium refuses to start its own sandbox as root.
        browser = playwright.chromium.launch(executable_path=executable, args=QUIET, chromium_sandbox=os.geteuid() != 0)
        try:
            yield browser
        finally:
            browser.close()


@pytest.fixture(scope="module")
def chromium():
    """For one module only: Playwright allows a thread one driver at a time, and each import is a fixture of its own."""
    with launch() as browser:
        yield browser


@pytest.fixture
def open_page(chromium):
    tabs = []

    def open_tab(path, **options):
        tabs.append(Tab(chromium, path, **options))
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.close()
