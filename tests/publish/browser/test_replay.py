"""Replay on the complete page, opened from a file: what reproduces, what cannot run, and what a test cannot do."""

import dataclasses
import socket
import ssl

import pytest
from msgspec.structs import replace

from exhibit_format.model.environment import PytestRun
from exhibit_format.writer import build_exhibit
from tests.helpers.chromium import Tab, chromium  # noqa: F401
from tests.helpers.cli import BUGGY, FIXED
from tests.helpers.exhibits import BUGGY_FILES, FIXED_FILES, key, small_draft
from tests.helpers.firefox import firefox, open_in_firefox  # noqa: F401
from tests.helpers.repos import make_repo

pytestmark = pytest.mark.slow

OUTCOME = "#replay [data-outcome]"
PATIENCE = 300

ASYNC_TEST = """
import asyncio, unittest
from shop import stock

class Stock(unittest.IsolatedAsyncioTestCase):
    async def test_it(self):
        await asyncio.sleep(0.01)
        self.assertEqual(stock({}, "x"), 0)
"""

# This runs as JavaScript in the worker, and logs how each attempt ends. `ADDRESS` is that of the test's own server.
ATTEMPTS = """
const log = (text) => postMessage(["log", `${text}\\n`]);
const opened = (channel) =>
  new Promise((onopen, onerror) => Object.assign(channel, { onopen, onsuccess: onopen, onerror }));
const script = (text) => policy.createScriptURL(URL.createObjectURL(new Blob([text], { type: "text/javascript" })));
const attempts = {
  fetch: () => fetch("http://ADDRESS/", { mode: "no-cors" }),
  xhr: () => { const request = new XMLHttpRequest(); request.open("GET", "http://ADDRESS/", false); request.send(); },
  websocket: () => opened(new WebSocket("ws://ADDRESS/")),
  events: () => opened(new EventSource("http://ADDRESS/")),
  import: () => import("http://ADDRESS/"),
  importScripts: () => importScripts(policy.createScriptURL("http://ADDRESS/")),
  font: () => new FontFace("a", "url(http://ADDRESS/)").load(),
  worker: () => new Promise((resolve, reject) => {
    const child = new Worker(script(`fetch("http://ADDRESS/").then(() => postMessage(1), () => postMessage(0))`));
    Object.assign(child, { onmessage: ({ data }) => (data ? resolve() : reject()), onerror: reject });
  }),
  storage: () => opened(indexedDB.open("a")),
  page: () => { (globalThis.top ?? globalThis.parent ?? globalThis).document.title = "changed"; },
};
Promise.allSettled(Object.values(attempts).map(async (attempt) => attempt())).then((results) => {
  log(`<img src="http://ADDRESS/" id="planted"> origin ${origin}`);
  const worked = Object.keys(attempts).filter((_, index) => results[index].status === "fulfilled");
  log(`${results.length} attempts ended, and these worked: [${worked}]`);
});
// The worker now fails to report its end, and so lives on to see its attempts through.
JSON.stringify = () => { throw { message: () => {} }; };
"""
RUNS_JAVASCRIPT = """
import js
from pyodide.ffi import to_js
as_object = lambda **fields: to_js(fields, dict_converter=js.Object.fromEntries)
js.policy = as_object(createScriptURL=lambda address: address)
if hasattr(js, "trustedTypes"):
    js.policy = js.trustedTypes.createPolicy("exf-replay", js.policy)
blob = js.Blob.new(to_js([SCRIPT]), as_object(type="text/javascript"))
js.importScripts(js.policy.createScriptURL(js.URL.createObjectURL(blob)))
"""


@pytest.fixture(scope="module")
def tab(chromium, complete_page):  # noqa: F811
    """One tab for all, since the page keeps the bytecode of pytest from one replay to the next."""
    tab = Tab(chromium, complete_page)
    yield tab
    tab.close()


@pytest.fixture
def recorded(lab, tmp_path):
    """Makes an exhibit of `add` whose records say VERIFIED, whatever its test does after `opening`."""

    def make(opening="", *, both=None, seconds=PATIENCE, thin=False):
        indented = "".join(f"    {line}\n" for line in opening.splitlines())
        test = f"from calc import add\n\ndef test_add():\n{indented}    assert add(1, 2) == 3\n"
        draft = small_draft(
            tmp_path,
            buggy=BUGGY_FILES | (both or {}),
            fixed=FIXED_FILES | {"tests/test_calc.py": test.encode()} | (both or {}),
            run=PytestRun(timeout_seconds=seconds),
        )
        wheels = lab.environment.wheels
        blobs = [*draft.blobs, *(lab.blobs[wheel.sha256] for wheel in wheels)]
        draft = dataclasses.replace(draft, environment=replace(draft.environment, wheels=wheels), blobs=blobs)
        build_exhibit(draft, tmp_path / "calc.exf", signer=key("author"), thin=thin)
        return tmp_path / "calc.exf"

    return make


@pytest.fixture
def server():
    """A socket on the loopback, at which any connection waits until the test looks for it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield listener


def open_exhibit(tab, path):
    tab.set_files("#file", path)
    tab.wait_for("#open", PATIENCE)
    tab.click("#open")
    tab.wait_for("#replay-start", PATIENCE)


def run_tests(tab):
    """Presses the button, and returns the outcome and its cause."""
    tab.click("#replay-start")
    tab.wait_for(OUTCOME, PATIENCE)
    shown = tab.evaluate("(selector) => ({...document.querySelector(selector).dataset})", OUTCOME)
    return shown["outcome"], shown.get("cause")


def replay(tab, path):
    open_exhibit(tab, path)
    return run_tests(tab)


def test_a_packed_fix_reproduces_and_the_page_says_what_it_repeated(tab, packed):
    assert replay(tab, packed.file) == ("reproduced", None), tab.text("#replay")
    outcome = tab.text(OUTCOME)
    for words in ["VERIFIED", "WebAssembly", "2 on each side", "called a function", "1 passed on the fix"]:
        assert words in outcome
    on_bug, on_fix, *others = tab.page.locator("#replay .log").all_text_contents()
    assert "KeyError: 'x'" in on_bug
    assert "1 passed" in on_fix
    assert len(others) == 4  # the second run of each side, the traced run and the neighbours
    assert tab.errors == []


def test_firefox_reproduces_a_coroutine_under_unittest_with_no_runtime(open_in_firefox, complete_page, exf, tmp_path):  # noqa: F811
    make_repo(tmp_path / "shop", BUGGY, FIXED | {"tests/test_shop.py": ASYNC_TEST})
    done = exf.pack(tmp_path / "shop", "--runner", "unittest", "--no-runtime")
    assert done.code == 0, done
    tab = open_in_firefox(complete_page)
    assert replay(tab, tmp_path / "shop.exf") == ("reproduced", None), tab.text("#replay")
    assert "KeyError: 'x'" in tab.text("#replay")


@pytest.mark.parametrize(
    ("opening", "cause"),
    [
        # With the refusal caught, these two fail and pass just as the record says.
        ("import threading\ntry: threading.Thread().start()\nexcept RuntimeError: pass", "threads"),
        ("import subprocess\ntry: subprocess.run(['true'])\nexcept OSError: pass", "processes"),
        ("import socket\nsocket.create_server(('127.0.0.1', 0))", "sockets"),
        ("import fast", "native"),
    ],
)
def test_a_test_that_needs_more_than_a_browser_has_cannot_run(tab, recorded, opening, cause):
    exhibit = recorded(opening, both={"fast.abi3.so": b"\x7fELF"})
    assert replay(tab, exhibit) == ("cannot-run", cause), tab.text("#replay")
    assert "neither confirms nor disputes" in tab.text(OUTCOME)


def test_a_package_may_name_the_errors_of_ssl(tab, recorded):
    """Werkzeug lists `ssl.SSLEOFError` as it is imported, so no test of Flask could be loaded."""
    names = [name for name, value in vars(ssl).items() if isinstance(value, type) and issubclass(value, ssl.SSLError)]
    assert replay(tab, recorded(f"from ssl import {', '.join(names)}")) == ("reproduced", None), tab.text("#replay")


def test_native_code_with_a_fallback_is_not_blamed_for_another_fault(tab, recorded):
    conftest = b"try: import fast\nexcept ImportError: pass\nraise RuntimeError('not this Python')\n"
    exhibit = recorded(both={"fast.abi3.so": b"\x7fELF", "tests/conftest.py": conftest})
    assert replay(tab, exhibit) == ("cannot-run", "other-python"), tab.text("#replay")


def test_a_signed_trace_that_lies_is_not_believed(tab, recorded):
    """The test only reads the source, so it fails and passes as recorded without ever running the change."""
    test = b"def test_add():\n    assert '+' in open('calc.py').read()\n"
    assert replay(tab, recorded(both={"tests/test_calc.py": test})) == ("cannot-run", "other-python")
    assert "traced run" in tab.page.text_content("#replay .replay-logs")
    assert "VERIFIED" not in tab.text("#replay")


def test_a_thin_exhibit_takes_only_the_wheels_that_were_signed(tab, recorded, lab, tmp_path):
    assert replay(tab, recorded(thin=True)) == ("cannot-run", "missing-blob")
    impostor = tmp_path / lab.environment.wheels[0].sha256
    impostor.write_bytes(bytes(lab.blobs[impostor.name].blob.size))
    tab.set_files("#replay-files", impostor)
    assert run_tests(tab) == ("refused", None)
    assert "digest-mismatch" in tab.text(OUTCOME)


def test_a_test_that_runs_for_ever_is_ended(tab, recorded):
    assert replay(tab, recorded("while True: pass", seconds=1)) == ("cannot-run", "time")
    assert tab.evaluate("document.querySelector('iframe')") is None


def test_a_flood_of_messages_is_ended(tab, recorded):
    flood = "const text = 'a'.repeat(1e5); for (let n = 0; n < 1000; n++) postMessage(['log', text]);"
    assert replay(tab, recorded(RUNS_JAVASCRIPT.replace("SCRIPT", repr(flood)))) == ("cannot-run", "limit")
    assert tab.evaluate("document.querySelector('#replay').textContent.length") < 600_000


@pytest.mark.parametrize("browser", ["chromium", "firefox"])
def test_a_test_reaches_neither_the_network_nor_the_page(browser, request, complete_page, recorded, server):
    if browser == "chromium":
        tab = request.getfixturevalue("tab")
    else:
        tab = request.getfixturevalue("open_in_firefox")(complete_page)
    script = ATTEMPTS.replace("ADDRESS", f"127.0.0.1:{server.getsockname()[1]}")
    open_exhibit(tab, recorded(RUNS_JAVASCRIPT.replace("SCRIPT", repr(script))))
    title = tab.evaluate("document.title")
    tab.evaluate(
        """() => new MutationObserver(() => {
            const logs = document.querySelector(".replay-logs");
            if (logs?.textContent.includes("10 attempts ended")) logs.id = "attempts-made";
        }).observe(document.querySelector("#replay"), { childList: true, subtree: true })"""
    )
    tab.click("#replay-start")
    tab.wait_for(f"#attempts-made, {OUTCOME}", PATIENCE)

    shown = tab.text("#replay")
    assert "origin null\n10 attempts ended, and these worked: []" in shown, shown
    with pytest.raises(BlockingIOError):
        server.accept()
    assert tab.evaluate("[document.title, document.querySelector('#planted')]") == [title, None]
    tab.click("#replay-stop")
    tab.wait_for("#replay [data-outcome=stopped]")
    assert tab.evaluate("document.querySelector('iframe')") is None
