"""Drives the system's Firefox, headless, on local files. Import the fixtures `firefox` and `open_in_firefox` to use it.

Playwright needs a Firefox of its own build, so this goes through Selenium and geckodriver.
"""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

CSS = "css selector"
SCHEMES = {"dark": 0, "light": 1}


class Tab:
    """One local file, with the methods of Chromium's `Tab`. `driver` is Selenium's, and shows one tab at a time."""

    def __init__(self, driver, path, *, width=1200, height=800):
        self.url = Path(path).resolve().as_uri()
        self.driver = driver
        self.errors = []  # uncaught exceptions
        self._height = height
        self._handler = driver.script.add_javascript_error_handler(lambda error: self.errors.append(error.text))
        self.emulate(width=width)
        driver.get(self.url)

    def set_files(self, selector, *paths):
        self.driver.find_element(CSS, selector).send_keys("\n".join(map(str, paths)))

    def fill(self, selector, text):
        field = self.driver.find_element(CSS, selector)
        field.clear()
        field.send_keys(text)

    def click(self, selector):
        self.driver.find_element(CSS, selector).click()

    def wait_for(self, selector, seconds=30):
        self.driver.implicitly_wait(seconds)
        self.driver.find_element(CSS, selector)

    def evaluate(self, expression, argument=None):
        """Return the value of an expression, or of calling it if it is a function, as Playwright does."""
        script = f"const value = ({expression}); return typeof value === 'function' ? value(arguments[0]) : value;"
        return self.driver.execute_script(script, argument)

    def text(self, selector="body"):
        return self.driver.find_element(CSS, selector).get_property("innerText")

    def emulate(self, *, width):
        viewport = {"width": width, "height": self._height}
        self.driver.browsing_context.set_viewport(context=self.driver.current_window_handle, viewport=viewport)

    def scrolls_sideways(self):
        return self.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")

    def screenshot(self, path):
        self.driver.save_full_page_screenshot(str(path))

    def close(self):
        self.driver.script.remove_javascript_error_handler(self._handler)
        self.driver.get("about:blank")


@contextmanager
def launch(scheme="light"):
    executable = shutil.which("firefox-esr") or shutil.which("firefox")
    geckodriver = shutil.which("geckodriver")
    if not executable or not geckodriver:
        pytest.skip("Firefox or geckodriver is not installed")
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = executable
    options.enable_bidi = True
    options.add_argument("-headless")
    options.set_preference("layout.css.prefers-color-scheme.content-override", SCHEMES[scheme])
    options.timeouts = {"implicit": 30_000}
    with webdriver.Firefox(options, webdriver.FirefoxService(geckodriver)) as driver:
        yield driver


@pytest.fixture(scope="module")
def firefox():
    with launch() as driver:
        yield driver


@pytest.fixture
def open_in_firefox(firefox):
    tabs = []

    def open_tab(path, **options):
        tabs.append(Tab(firefox, path, **options))
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.close()
