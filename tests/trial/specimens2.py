"""A project with one test of each kind that the probe of `pytest/2` tells apart. A test's name ends with its result."""

SHOP = """
import threading

LIMIT = 1

class Shop:
    pass

class Fragile:
    def __del__(self):
        raise OSError("in a finalizer")

def stock(levels, sku):
    return levels[sku]

def in_thread(function):
    thread = threading.Thread(target=function)
    thread.start()
    thread.join()

def uses_absent_name():
    return threading.absent

def imports_absent_name():
    from shop import absent
"""

CONFTEST = """
import pytest
from shop import stock, in_conftest

@pytest.fixture
def needs_conftest_name():
    return in_conftest

@pytest.fixture(params=[in_conftest])
def left_out():
    pass
"""

HELPER = """
from shop import stock, in_helper

DERIVED = [in_helper]
"""

NAMES = """
'''A docstring.'''
from __future__ import annotations
import importlib, unittest
from unittest import mock
import pytest
import shop, added_module
from shop import *
from shop import New, stock
from testutils import DERIVED, stock as same_stock

try:
    from shop import optional
except ImportError:
    optional = None
try:
    import test_optional_helper
except ImportError:
    test_optional_helper = None

@pytest.mark.parametrize("value", [New, shop.OTHER])
def test_is_left_out(value): pass

def test_without_the_name__passed():
    assert same_stock({1: 2}, 1) == 2
    assert (optional, test_optional_helper, __doc__) == (None, None, "A docstring.")

def test_real_failure__KeyError(): stock({}, 1)
def test_rewritten__AssertionError(): assert stock({1: 2}, 1) == 3
def test_skipped_import__name(): New()
def test_skipped_module__name(): added_module.run()
def test_through_a_helper__name(): DERIVED
def test_star_import__name(): starred()
def test_own_import__name(): from shop import absent
def test_import_by_function__name(): importlib.import_module("added_module")
def test_module_attribute__name(): shop.absent()
def test_instance_attribute__AttributeError(): Shop().absent
def test_attribute_in_product__AttributeError(): uses_absent_name()
def test_import_in_product__ImportError(): imports_absent_name()
def test_third_party__module(): import not_installed
def test_fixture__name(needs_conftest_name): pass
def test_skipped_fixture__name(left_out): pass
def test_monkeypatch__name(monkeypatch): monkeypatch.setattr(shop, "absent", 1)
def test_monkeypatch_by_text__name(monkeypatch): monkeypatch.setattr("shop.absent", 1)
def test_patch_object__name(): mock.patch.object(Shop, "absent").start()

@mock.patch("shop.absent")
def test_patch_decorator__name(absent): pass

@mock.patch("shop.LIMIT")
def test_under_a_patch__KeyError(limit): stock({}, 1)

def test_wrapped__name():
    with pytest.raises(Exception, match="no such sku"):
        shop.absent()

class TestBase:
    reader = staticmethod(stock)
    def test_inherited(self): self.reader({}, 1)
    __test__ = False

class TestOverride__name(TestBase):
    __test__ = True
    reader = staticmethod(New)

class TestMethods:
    @pytest.mark.parametrize("value", [New])
    def test_is_left_out(self, value): pass
    def test_beside_it__KeyError(self): stock({}, 1)
"""

PREPARED_BY_A_NEW_NAME = """
import shop
shop.enable_defaults()

def test_unprepared__name(): shop.stock({}, 1)
"""

PASSES = """
import functools, sys, threading, unittest
import pytest
from shop import Fragile, in_thread, stock

def fail(): stock({}, 1)

def test_returns__false(): return 1 == 2
def test_returns_zero__passed(): return 0
def test_thread__KeyError(): in_thread(fail)
def test_thread_exits__passed(): in_thread(sys.exit)
def test_finalizer__OSError(): Fragile()

def test_garbage__OSError():
    fragile = Fragile()
    fragile.cycle = fragile

def test_fails_with_garbage__KeyError():
    fragile = Fragile()
    fail()

def test_after_the_garbage_of_others__passed():
    import gc
    gc.collect()

def test_own_hook__passed(monkeypatch):
    monkeypatch.setattr(threading, "excepthook", [].append)
    in_thread(fail)

@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_ignored_by_a_mark__passed(): in_thread(fail)

@pytest.fixture
def bad_setup(): fail()

@pytest.fixture
def bad_teardown():
    yield
    fail()

def test_fixture__setup(bad_setup): pass
def test_fixture__teardown(bad_teardown): pass

class TestInstance:
    def test_sees_itself__passed(self, request): assert request.instance is self

def passing_on(test):
    return functools.wraps(test)(lambda self: test(self))

def dropping(test):
    return functools.wraps(test)(lambda self: test(self) and None)

class Plain(unittest.TestCase):
    def test_returns__false(self): return False
    async def test_coroutine__unawaited(self): pass
    def test_generator__unawaited(self): yield
    @passing_on
    async def test_decorated__unawaited(self): pass
    @dropping
    async def test_dropped__unawaited(self): pass
    def test_runs_another_case__passed(self):
        self.assertFalse(unittest.FunctionTestCase(fail).run().wasSuccessful())
    def test_subtest__KeyError(self):
        with self.subTest():
            fail()

class Awaiting(unittest.IsolatedAsyncioTestCase):
    async def test_awaited__passed(self): pass
    async def test_returns__false(self): return False
    async def test_raises__KeyError(self): fail()

class BadSetUp(unittest.TestCase):
    def setUp(self): fail()
    def test_it__setup(self): pass

class BadTearDown(unittest.TestCase):
    def tearDown(self): fail()
    def test_it__teardown(self): pass

class Unreported(unittest.IsolatedAsyncioTestCase):
    @pytest.fixture(autouse=True)
    def drop_failures(self, request, monkeypatch):
        for name in ("addFailure", "addError", "addSubTest"):
            monkeypatch.setattr(type(request.node), name, lambda *args, **kwargs: None, raising=False)
    def test_method__AssertionError(self): self.fail()
    async def test_coroutine__KeyError(self): fail()
    def test_subtest__KeyError(self):
        with self.subTest():
            fail()
"""

FILES = {
    "shop.py": SHOP,
    "testutils.py": HELPER,
    "test_optional_helper.py": "from shop import optional\n",
    "tests/conftest.py": CONFTEST,
    "tests/test_names.py": NAMES,
    "tests/test_prepared.py": PREPARED_BY_A_NEW_NAME,
    "tests/test_passes.py": PASSES,
}
MODULES = ["tests/test_names.py", "tests/test_prepared.py", "tests/test_passes.py"]


def expected(test):
    return test.id.rpartition("__")[2].partition("::")[0]


def found(test):
    """Return in one word what the record says went wrong first."""
    if test.missing:
        return test.missing.kind
    if test.returned_false or test.never_awaited:
        return "false" if test.returned_false else "unawaited"
    failure = test.failed_subtest or (test.call and test.call.raised) or test.uncaught
    if failure:
        return failure.exception.rpartition(".")[2]
    if test.setup.raised or test.teardown.raised:
        return "setup" if test.setup.raised else "teardown"
    return test.call.outcome
