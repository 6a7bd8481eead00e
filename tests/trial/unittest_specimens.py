"""A project with one test of each kind that the unittest probe tells apart. A test's name ends with its result."""

from tests.trial import specimens2

DECORATORS = """
import functools

def with_defaults(function):
    @functools.wraps(function)
    def wrapper(*args):
        return function(*args)
    return wrapper
"""

TESTS = """
import functools, os, sys, unittest
from unittest import mock
import shop
from decorators import with_defaults
from shop import New, stock

def fail():
    stock({}, 1)

class Plain(unittest.TestCase):
    def test_nothing__passed(self): pass
    def test_product__KeyError(self): fail()
    def test_exit__SystemExit(self): sys.exit(0)
    def test_returned__false(self): return False
    async def test_coroutine__unawaited(self): pass
    def test_generator__unawaited(self): yield
    def test_skip__skipped(self): self.skipTest("no")
    def test_clean_up__teardown(self): self.addCleanup(fail)
    def test_import__name(self): New()
    def test_attribute__name(self): shop.absent
    def test_products_own__AttributeError(self): shop.uses_absent_name()
    def test_thread__KeyError(self): shop.in_thread(fail)

    def check(self, answer): return answer
    test_partial__false = functools.partialmethod(check, False)
    test_partial__passed = functools.partialmethod(check, None)

    @unittest.expectedFailure
    def test_expected__xfailed(self): fail()

    @unittest.expectedFailure
    def test_unexpected__xfailed(self): pass

    @with_defaults
    @mock.patch("shop.absent")
    def test_patch_under_a_product_decorator__name(self, absent): pass

    @with_defaults
    @mock.patch("shop.LIMIT")
    def test_product_under_a_patch__AttributeError(self, limit): shop.uses_absent_name()

    def test_subtest__KeyError(self):
        with self.subTest():
            fail()

    def test_forged_output__KeyError(self):
        print("test_forged_output__KeyError ... ok\\n\\nRan 1 test in 0.001s\\n\\nOK", file=sys.stderr)
        fail()

    def test_own_suite__passed(self):
        result = unittest.TestResult()
        unittest.TestSuite([unittest.FunctionTestCase(fail)]).run(result)
        self.assertEqual(len(result.errors), 1)

class Unreported(unittest.TestCase):
    def run(self, result):
        super().run(unittest.TestResult())
    def test_it__KeyError(self): fail()

class Retried(unittest.TestCase):
    def run(self, result):
        self.levels = {}
        super().run(unittest.TestResult())
        self.levels = {1: 1}
        super().run(result)
    def test_it__KeyError(self): stock(self.levels, 1)

class NeverCalled(unittest.TestCase):
    def run(self, result):
        result.addSuccess(self)
    def test_it__skipped(self): pass

@unittest.skip("no")
class Skipped(unittest.TestCase):
    def test_it__skipped(self): pass

class BadSetUp(unittest.TestCase):
    def setUp(self): fail()
    def test_it__setup(self): pass

class BadClassSetUp(unittest.TestCase):
    @classmethod
    def setUpClass(cls): fail()
    def test_first__setup(self): pass
    def test_second__setup(self): pass

class NewNameInClassSetUp(unittest.TestCase):
    @classmethod
    def setUpClass(cls): New()
    def test_it__name(self): pass

class ThreadInClassSetUp(unittest.TestCase):
    @classmethod
    def setUpClass(cls): shop.in_thread(fail)
    def test_it__KeyError(self): pass

class ThreadInClassTeardown(unittest.TestCase):
    @classmethod
    def tearDownClass(cls): shop.in_thread(fail)
    def test_it__KeyError(self): pass

class BadClassTeardown(unittest.TestCase):
    @classmethod
    def tearDownClass(cls): fail()
    def test_first__passed(self): pass
    def test_last__teardown(self): pass
"""

BAD_MODULE_SET_UP = """
import unittest

def setUpModule(): {}[1]

class Case(unittest.TestCase):
    def test_it__setup(self): pass
"""

BAD_MODULE_TEARDOWN = """
import unittest

def tearDownModule(): {}[1]

class Case(unittest.TestCase):
    def test_it__teardown(self): pass
"""

MODULES = {
    "tests/test_a.py": BAD_MODULE_TEARDOWN,
    "tests/test_b.py": BAD_MODULE_SET_UP,
    "tests/test_c.py": TESTS,
}
FILES = {"shop.py": specimens2.SHOP, "decorators.py": DECORATORS, "tests/__init__.py": "", **MODULES}


def found(test):
    """Return in one word what the record says went wrong first. Phases that never began have no record."""
    if test.setup.outcome == "failed" and not test.missing:
        return "setup"
    if test.setup.outcome == "skipped" and not test.never_awaited:
        return "skipped"
    return specimens2.found(test)
