"""Whole trials that turn on how a run ends, what it does to its files, and how it meets the change."""

import pytest

from tests.helpers.trials import (
    CHECK,
    MODULE,
    ROUNDS_DOWN,
    ROUNDS_UP,
    link,
    program,
    states,
    story_of,
    verdict_of,
)


def body(*lines, imports="pages"):
    return f"import {imports}\n\ndef test_count():\n" + "".join(f"    {line}\n" for line in lines)


def counting(*lines):
    """A product whose one function has this body."""
    return {"pages.py": "import atexit, os, sys, pytest\n\ndef count(lines):\n" + "".join(f"    {x}\n" for x in lines)}


def case(files, **settings):
    return files, settings


STILL_WRONG = "# Reviewed.\n" + ROUNDS_DOWN
READS_SIZE = {"pages.py": "def count(lines):\n    return lines // int(open('size').read())\n"}
USES_LIMITS = {"pages.py": "from limits import SIZE\n\ndef count(lines):\n    return lines // SIZE\n"}
IN_A_PACKAGE = "book/testing/tests/test_pages.py"

CASES = {
    "VERIFIED called": {
        "in an isolated child": case(
            states(
                body(
                    "code = 'import pages; assert pages.count(11) == 2'",
                    "subprocess.run([sys.executable, '-I', '-c', code], check=True, env={})",
                    imports="subprocess, sys",
                )
            )
        ),
        "in a forked worker's thread": case(
            states(
                body(
                    "def work(): os._exit(ThreadPoolExecutor().submit(pages.count, 11).result())",
                    "worker = multiprocessing.get_context('fork').Process(target=work)",
                    "worker.start(), worker.join()",
                    "assert worker.exitcode == 2",
                    imports="multiprocessing, os, pages\nfrom concurrent.futures import ThreadPoolExecutor",
                )
            )
        ),
        "the fix deletes a file": case(
            states(
                both={"pages.py": ROUNDS_UP + "try:\n    from legacy import count\nexcept ImportError:\n    pass\n"},
                buggy={"legacy.py": ROUNDS_DOWN},
            )
        ),
        "the fix lies behind a link": case(
            states(
                both={"pages.py": link("lib/real.py")},
                buggy={"lib/real.py": ROUNDS_DOWN},
                fixed={"lib/real.py": ROUNDS_UP},
            )
        ),
        "a product folder named testing, with tests inside it": case(
            states(
                None,
                both=dict.fromkeys(["book/__init__.py", "book/testing/tests/__init__.py"], ""),
                buggy={"book/testing/__init__.py": ROUNDS_DOWN},
                fixed={
                    "book/testing/__init__.py": ROUNDS_UP,
                    IN_A_PACKAGE: CHECK.replace("import pages", "from ... import testing as pages"),
                },
            ),
            tests=[f"{IN_A_PACKAGE}::test_count"],
        ),
        "a doctest": case(
            states(None, fixed={"tests/usage.txt": ">>> import pages\n>>> pages.count(11)\n2\n"}),
            tests=["tests/usage.txt::usage.txt"],
        ),
        "names that are not ASCII, or not UTF-8": case(
            states(
                None,
                both={"pages.py": "import runpy\ncount = runpy.run_path('caf\\udce9.py')['count']\n"},
                buggy={"caf\0e9.py": "def count(lines):\n    raise KeyError(__file__)\n"},
                fixed={"caf\0e9.py": ROUNDS_UP, "tests/test_größe.py": CHECK.replace("test_count", "test_zähle")},
            ),
            tests=["tests/test_größe.py::test_zähle"],
        ),
        "the bug is a segmentation fault": case(states(buggy=counting("os.kill(os.getpid(), 11)")), expect="crash"),
        "the test leaves a writer behind": case(
            states(
                body(
                    'late = \'import time; time.sleep(600); open("pages.py", "w")\'',
                    "subprocess.Popen([sys.executable, '-c', late], start_new_session=True)",
                    "assert pages.count(11) == 2",
                    imports="pages, subprocess, sys",
                )
            )
        ),
    },
    "VERIFIED loaded": {
        "a constant": case(states(both=USES_LIMITS, buggy={"limits.py": "SIZE = 10"}, fixed={"limits.py": "SIZE = 5"})),
        "a link to a folder": case(
            states(
                both={
                    "pages.py": "from current.pages import count",
                    "one/pages.py": ROUNDS_DOWN,
                    "two/pages.py": ROUNDS_UP,
                },
                buggy={"current": link("one")},
                fixed={"current": link("two")},
            )
        ),
        "an added data file": case(states(both=READS_SIZE, fixed={"size": "5"})),
        "a script's mode": case(
            states(
                body("subprocess.run(['./check'], check=True)", imports="subprocess"),
                both={"pages.py": None},
                buggy={"check": "#!/bin/sh\n"},
                fixed={"check": program("#!/bin/sh\n")},
            )
        ),
    },
    "PARTIAL called": {
        "no fix": case({"buggy": {"pages.py": ROUNDS_DOWN, MODULE: CHECK}}, expect="AssertionError"),
    },
    "tampered": {
        "code is changed and put back, with its time": case(
            states(
                body(
                    "source = pathlib.Path('pages.py')",
                    "text, before = source.read_text(), source.stat()",
                    f"source.write_text({ROUNDS_UP!r} if 'Reviewed' in text else text)",
                    "import pages",
                    "source.write_text(text), os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))",
                    "assert pages.count(11) == 2",
                    imports="os, pathlib",
                ),
                fixed={"pages.py": STILL_WRONG},
            )
        ),
        "the test is removed on the way out": case(
            states(fixed=counting(f"atexit.register(os.remove, {MODULE!r})", "return 2"))
        ),
    },
    "crashed": {
        "pytest is told to exit with 0": case(states(fixed=counting("pytest.exit('done', returncode=0)"))),
        "an interrupt is no expected crash": case(states(buggy=counting("raise KeyboardInterrupt")), expect="crash"),
        "a forked copy passes in place of its parent": case(
            states(fixed=counting("if os.fork(): os._exit(os.wait()[1])", "return 2"))
        ),
        "a hook rewrites the exit status": case(
            states(fixed={"conftest.py": "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"})
        ),
    },
    "setup-error": {
        "a conftest needs the fix": case(
            states(fixed={"conftest.py": "from pages import SIZE", "pages.py": "SIZE = 1\n" + ROUNDS_UP})
        ),
        "the test's body imports a new name": case(
            states(body("from pages import SIZE"), fixed={"pages.py": "SIZE = 1\n" + ROUNDS_UP})
        ),
        "a module exits as it is imported": case(states(buggy={"pages.py": "raise SystemExit"})),
        "an option is unknown": case(states(fixed={"pytest.ini": "[pytest]\naddopts = --no-such-option\n"})),
    },
    "not-run": {
        "the test module is a link to a file that differs": case(
            states(link("../check.py"), buggy={"check.py": CHECK}, fixed={"check.py": body("pass")})
        ),
        "deselected": case(states(fixed={"pytest.ini": "[pytest]\naddopts = -k 'not count'\n"})),
        "a strict xfail that the fix makes pass": case(
            states("import pytest\n" + CHECK.replace("def", "@pytest.mark.xfail(strict=True)\ndef"))
        ),
        "the fix skips the failing subtest": case(
            states(
                CHECK.replace("():\n", "(subtests):\n  with subtests.test():\n"),
                fixed=counting("pytest.skip()"),
            )
        ),
    },
    "fails-on-fixed": {
        "the fix is a sitecustomize that patches the product": case(
            states(fixed={"pages.py": STILL_WRONG, "sitecustomize.py": "import pages\npages.count = lambda _: 2\n"})
        ),
    },
    "vacuous": {
        "the test parses the source": case(
            states(body("assert 'USub' in ast.dump(ast.parse(open('pages.py').read()))", imports="ast"))
        ),
        "the test runs other code, and looks for a new file": case(
            states(
                body("assert pages.count(20) == 2 and open('NEWS').read()"),
                both={"pages.py": ROUNDS_UP},
                fixed={"NEWS": "Fixed."},
            )
        ),
    },
}


@pytest.mark.parametrize(
    ("wanted", "files", "settings"),
    [pytest.param(wanted, *each, id=f"{wanted}: {name}") for wanted in CASES for name, each in CASES[wanted].items()],
)
def test_verdict(lab, wanted, files, settings):
    trial = lab.trial(files, **settings)
    assert verdict_of(trial) == wanted, story_of(trial)


def test_nothing_but_the_tree_tells_a_test_its_side(lab):
    seen = "[dict(os.environ), sys.argv, sys.path, os.getcwd(), socket.gethostname(), open(request).read()]"
    test = body(
        "request = os.path.dirname(sys.prefix) + '/request.json'",
        f"raise ValueError(hashlib.sha256(repr({seen}).encode()).hexdigest())",
        imports="hashlib, os, socket, sys",
    )
    buggy, fixed = (runs[0].tests[0].call.raised for runs in lab.trial(states(test)).records.runs.values())
    assert buggy.exception == "builtins.ValueError"
    assert buggy == fixed
