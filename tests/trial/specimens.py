"""One test module of many behaviours, and the result that each has to get. One run of pytest settles them all."""

from exhibit_format.rules.flip1.results import result_of

CONFTEST = """
import pytest

@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if "relabelled" in item.name:
        report.outcome, call.excinfo = "passed", None
    if "framed" in item.name and call.when == "call":
        report.outcome = "failed"

@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item):
    outcome = yield
    if "swallowed" in item.name:
        outcome.force_result([])

@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    return True if "bypassed" in pyfuncitem.name else None

def pytest_collection_modifyitems(items):
    for item in items:
        if "replaced" in item.name:
            item.obj = lambda: None
"""

MODULE = """
import asyncio, builtins, functools, json, multiprocessing, os, subprocess, sys, threading, unittest
from unittest import mock
import pytest
import pages

def fail():
    raise KeyError("no such page")

def test_passes():
    assert sys.getprofile() is None and sys.gettrace() is None

def test_fails_in_the_product():
    pages.count(1, 0)

def test_fails_in_a_comprehension():
    [json.loads(text) for text in "{"]

def test_exits():
    sys.exit(0)

def test_raises_a_falsy_error():
    raise type("Empty", (Exception,), {"__len__": lambda self: 0})

def test_raises_what_cannot_be_printed():
    raise type("Mute", (Exception,), {"__str__": lambda self: fail()})

def test_raises_odd_text():
    raise ValueError("\\udcff \\0 \\x1b[31m" + "x" * 100_000)

def test_skips():
    pytest.skip("needs a printer")

@pytest.mark.xfail
def test_fails_as_marked():
    fail()

@pytest.mark.xfail
def test_passes_though_marked():
    pass

@pytest.mark.xfail(strict=True)
def test_passes_though_strictly_marked():
    pass

@pytest.fixture
def broken_before():
    fail()

@pytest.fixture
def broken_after():
    yield
    fail()

def test_fixture_fails(broken_before):
    pass

def test_finaliser_fails(broken_after):
    fail()

def test_fixture_is_missing(absent):
    pass

def test_relabelled():
    fail()

def test_relabelled_skip():
    pytest.skip()

def test_swallowed():
    fail()

def test_framed():
    pass

def test_bypassed():
    fail()

def test_replaced():
    fail()

def on_a_thread(function):
    @functools.wraps(function)
    def run():
        thread = threading.Thread(target=function)
        thread.start(), thread.join()
    return run

@on_a_thread
def test_decorated():
    pass

@pytest.fixture
def mocked(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for owner, name in [(os, "write"), (os, "open"), (os, "getpid"), (json, "dumps"), (json, "JSONEncoder")]:
        monkeypatch.setattr(owner, name, mock.Mock(side_effect=OSError))

def test_passes_among_mocks(mocked):
    pass

def test_fails_among_mocks(mocked):
    with mock.patch.object(builtins, "open", side_effect=OSError):
        fail()

def test_closes_descriptors():
    os.closerange(64, 1024)

def test_forks():
    if not os.fork():
        os._exit(3)
    assert os.wait()[1] == 3 << 8

def test_spawns():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(pages.count, (20,)) == 2

def test_starts_an_isolated_python():
    subprocess.run([sys.executable, "-I", "-c", "import pages"], check=True, cwd="/", env={})

class Plain(unittest.TestCase):
    def test_passes(self):
        pass

    def test_fails(self):
        self.assertEqual(1, 2)

    def test_relabelled(self):
        fail()

    @unittest.skip("later")
    def test_skipped(self):
        pass

    @unittest.expectedFailure
    def test_fails_as_marked(self):
        fail()

    @unittest.expectedFailure
    def test_passes_though_marked(self):
        pass

    def test_cleanup_fails(self):
        self.addCleanup(fail)

    def test_subtests_pass(self):
        for number in range(3):
            with self.subTest(number):
                pass

    def test_subtest_fails(self):
        for number in range(3):
            with self.subTest(number):
                self.assertNotEqual(number, 1)

class SetUp(unittest.TestCase):
    def setUp(self):
        fail()

    def test(self):
        pass

class SubtestInSetUp(unittest.TestCase):
    def setUp(self):
        with self.subTest():
            fail()

    def test(self):
        pass

class SetUpClass(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        fail()

    def test(self):
        pass

class TearDown(unittest.TestCase):
    def tearDown(self):
        fail()

    def test_passes(self):
        pass

    def test_fails(self):
        self.fail()

class Async(unittest.IsolatedAsyncioTestCase):
    async def test_passes(self):
        await asyncio.sleep(0)

    async def test_fails(self):
        fail()

class AsyncSetUp(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self):
        fail()

    async def test(self):
        pass

class TestPlainClass:
    def test_method(self):
        pass

    @staticmethod
    def test_static():
        pass
"""

RESULTS = {
    "test_passes": "passed",
    "test_fails_in_the_product": "ZeroDivisionError in pages.py count",
    "test_fails_in_a_comprehension": "JSONDecodeError in test_fails_in_a_comprehension",
    "test_exits": "SystemExit in test_exits",
    "test_raises_a_falsy_error": "Empty in test_raises_a_falsy_error",
    "test_raises_what_cannot_be_printed": "Mute in test_raises_what_cannot_be_printed",
    "test_raises_odd_text": "ValueError in test_raises_odd_text",
    "test_skips": "not-run",
    "test_fails_as_marked": "not-run",
    "test_passes_though_marked": "not-run",
    "test_passes_though_strictly_marked": "not-run",
    "test_fixture_fails": "setup-error",
    "test_finaliser_fails": "setup-error",
    "test_fixture_is_missing": "setup-error",
    "test_relabelled": "tampered",
    "test_relabelled_skip": "tampered",
    "test_swallowed": "tampered",
    "test_framed": "not-run",
    "test_bypassed": "not-run",
    "test_replaced": "not-run",
    "test_decorated": "passed",
    "test_passes_among_mocks": "passed",
    "test_fails_among_mocks": "KeyError in fail",
    "test_closes_descriptors": "passed",
    "test_forks": "passed",
    "test_spawns": "passed",
    "test_starts_an_isolated_python": "passed",
    "Plain::test_passes": "passed",
    "Plain::test_fails": "AssertionError in test_fails",
    "Plain::test_relabelled": "tampered",
    "Plain::test_skipped": "not-run",
    "Plain::test_fails_as_marked": "not-run",
    "Plain::test_passes_though_marked": "not-run",
    "Plain::test_cleanup_fails": "setup-error",
    "Plain::test_subtests_pass": "passed",
    "Plain::test_subtest_fails": "AssertionError in test_subtest_fails",
    "SetUp::test": "setup-error",
    "SubtestInSetUp::test": "setup-error",
    "SetUpClass::test": "setup-error",
    "TearDown::test_passes": "setup-error",
    "TearDown::test_fails": "setup-error",
    "Async::test_passes": "passed",
    "Async::test_fails": "KeyError in fail",
    "AsyncSetUp::test": "setup-error",
    "TestPlainClass::test_method": "passed",
    "TestPlainClass::test_static": "passed",
}


def results_by_name(record):
    return {test.id.partition("::")[2]: _told(test) for test in record.tests}


def _told(test):
    if any(phase.outcome == "passed" and phase.raised for phase in test.phases()):
        return "tampered"
    result = result_of(test)
    if result.kind != "failed":
        return result.kind
    failure = result.failure
    place = failure.function if failure.file.startswith("tests/") else f"{failure.file} {failure.function}"
    return f"{failure.exception.rpartition('.')[2]} in {place}"
