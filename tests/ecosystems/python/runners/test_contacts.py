"""What a traced run of `pytest/2` reports. Each test puts many files into one run, since a sandbox is slow to start."""

import dataclasses

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import FILE, Entry, Tree
from exhibit_format.model.environment import PytestRun2
from tests.helpers.trials import MODULE, TEST, link, program, states
from verifier.ecosystems.registry import runner_for


def trace_of(lab, files, *, side="fixed", builds=None, tests=(TEST,)):
    harness = lab.harness(files, tests)
    settings = PytestRun2(timeout_seconds=30)
    harness = dataclasses.replace(harness, settings=settings, runner=runner_for(settings), builds=builds or {})
    return harness.trace(side, tests, slowdown=1)


def contacts_of(trace):
    return {(contact.path, contact.how) for contact in trace.contacts}


def changing(versions, test, both=None):
    """The states in which each file of `versions` goes from its first content to its second."""
    buggy = {path: before for path, (before, _) in versions.items()}
    fixed = {path: after for path, (_, after) in versions.items()}
    return states(test, both=both, buggy=buggy, fixed=fixed)


def build_tree(files):
    objects = ObjectStore("sha256")
    return Tree(objects, {path: Entry(FILE, objects.add("blob", text.encode())) for path, text in files.items()})


def returning(value, rest=""):
    return f"def f():\n    return {value}\n{rest}"


def test_python_counts_where_what_ran_differs(lab):
    versions = {
        "called.py": (returning(1), returning(2)),
        "uncalled.py": (returning(1, "def g(): pass\n"), returning(2, "def g(): pass\n")),
        "commented.py": (returning(1), "'doc'\n__version__ = '2.0'\n" + returning("(1)  # one")),
        "at_import.py": (returning(1, "X = f()\n"), returning(2, "X = f()\n")),
        "constant.py": ("X = 1\n", "X = 2\n"),
        "searched.py": ("X = 1\n", "X = 2\n"),
        "typed.py": (returning(1), "def f() -> int:\n    return 1\n"),
        "added.py": (None, ""),
        "was_broken.py": ("def f(:\n", returning(1)),
        "in_child.py": (returning(1), returning(2)),
        "untraced.py": (returning(1), returning(2)),
        "linked.py": (link("one.py"), link("two.py")),
        "tool": ("#!/usr/bin/env python\n", program("#!/usr/bin/env python\n")),
    }
    test = """
        import inspect, subprocess, sys
        import added, at_import, called, commented, constant, linked, searched, typed, uncalled, untraced, was_broken

        def test_count():
            called.f(), uncalled.g(), commented.f(), typed.f()
            inspect.getsource(searched)
            subprocess.run([sys.executable, "-c", "import in_child; in_child.f()"], env={})
            subprocess.run(["./tool"])
            sys.settrace(None)
            untraced.f()
    """
    trace = trace_of(lab, changing(versions, test, {"one.py": "", "two.py": ""}))
    assert contacts_of(trace) == {
        *((path, "called") for path in ("called.py", "in_child.py", "untraced.py")),
        *((path, "loaded") for path in ("at_import.py", "constant.py", "added.py", "was_broken.py")),
        *((path, "loaded") for path in ("linked.py", "tool")),
    }
    assert "at_import.py" not in trace.called


def test_other_files_count_by_who_reads_them(lab):
    data = ("product.txt", "golden.txt", "shown.txt", "by_child.txt", "by_script.txt", "NEWS.txt", "unused.txt")
    versions = dict.fromkeys(data, ("1", "2")) | {
        "library.sh": ("x=1\n", "x=2\n"),
        "commented.sh": ("x=1\n", "# one\n  x=1 # still one\n"),
        "searched.sh": ("x=1\n", "x=2\n"),
        "opened.sh": ("x=1\n", "x=2\n"),
        "template.py": ("X = 1", "X = 2"),
        "layout.json": ('{"a": 1}', '{\n  "a": 1\n}\n'),
        "of_product.dat": ("[a]", "[b]"),
        "of_test.dat": ("[a]", "[b]"),
    }
    both = {
        "main.sh": ". ./library.sh\n. ./commented.sh\nread x < by_script.txt\n",
        "reader.py": """
            import _pytest._py.path
            FILE = _pytest._py.path.LocalPath("of_product.dat")
            def read(name):
                return open(name).read()
        """,
    }
    test = """
        import subprocess, sys, _pytest._py.path, reader

        def test_count():
            reader.read("product.txt"), reader.read("NEWS.txt"), reader.read("layout.json"), reader.read("template.py")
            reader.FILE.read(), _pytest._py.path.LocalPath("of_test.dat").read()
            open("golden.txt").read(), open("opened.sh").read()
            subprocess.run("sh main.sh && grep x searched.sh | cat - shown.txt", shell=True)
            subprocess.run([sys.executable, "-c", "open('by_child.txt').read()"])
    """
    read = ("product.txt", "library.sh", "by_script.txt", "of_product.dat", "template.py")
    opened = ("golden.txt", "shown.txt", "by_child.txt", "NEWS.txt", "of_test.dat")
    found = contacts_of(trace_of(lab, changing(versions, test, both)))
    assert found == {(path, "read") for path in read} | {(path, "opened") for path in opened}


def test_a_build_product_that_differs_leads_to_its_source(lab):
    versions = {"table.txt": ("1", "2"), "NEWS.txt": ("1", "2"), "pyproject.toml": ("a = 1", "a = 2")}
    test = "import subprocess, table\n\ndef test_count():\n    subprocess.run(['tool'])\n"
    built = {
        side: {"table.py": f"X = '{side}'", "p-1.dist-info/entry_points.txt": f"[console_scripts]\ntool = os:{target}"}
        for side, target in (("buggy", "getpid"), ("fixed", "getcwd"))
    }
    builds = {side: build_tree(files) for side, files in built.items()}
    trace = trace_of(lab, changing(versions, test), builds=builds)
    assert contacts_of(trace) == {("table.txt", "loaded"), ("pyproject.toml", "loaded")}


def test_with_one_side_all_that_ran_is_a_contact(lab):
    files = {"buggy": states()["fixed"] | {"unused.py": ""}}
    assert contacts_of(trace_of(lab, files, side="buggy")) == {("pages.py", "called"), ("pages.py", "loaded")}


def test_assertions_that_never_passed_are_listed(lab):
    test = """\
        import contextlib, unittest, pytest

        def test_count():
            for item in []:
                assert item
            with contextlib.suppress(AssertionError):
                assert (
                    1 == 2
                )
            with pytest.raises(AssertionError):
                assert False
            try:
                assert False
            except AssertionError:
                pass
            assert [
                item for item in (1, 2)
            ]

        class TestCase(unittest.TestCase):
            def test_method(self):
                self.assertRaises(KeyError, {}.pop, 1)
                return
                self.assertEqual(1, 1)

        def test_not_named():
            assert False
    """
    trace = trace_of(lab, states(test), tests=(TEST, f"{MODULE}::TestCase::test_method"))
    assert [(place.file, place.line) for place in trace.assertions_not_passed] == [(MODULE, n) for n in (5, 7, 24)]
