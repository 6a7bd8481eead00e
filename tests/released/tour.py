"""A session that uses every command which prints JSON. Its first half stores one of everything.

The command lines are keys in the pinned surface, so add lines and leave the present ones as they are.
"""

import json
import shlex
import shutil
import subprocess

from tests.helpers.repos import git, make_repo, write_files
from tests.helpers.tsa import Authority

_BUGGY = "def stock(levels, sku):\n    return levels[sku]\n"
_FIXED = "def stock(levels, sku):\n    return max(levels.get(sku, 0), -5)\n"  # some of its mutants survive
_DYNAMIC = "def stock(levels, sku, how='get'):\n    return eval('levels.' + how)(sku, 0)\n"  # drift cannot follow it
_TEST = 'from shop import stock\n\n\ndef test_it():\n    assert stock({}, "x") == 0\n'
_OLD_TEST = 'from shop import stock\n\n\ndef test_known():\n    assert stock({"x": 1}, "x") == 1\n'
_PROJECT = """\
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"

[project]
name = "shop"
version = "1.0"
description = "A shop"
dependencies = ["six"]
"""
# Importing the built project fails unless both its dependency and its own metadata are installed.
_IMPORTS = 'import importlib.metadata\n\nimport six\n\nVERSION = importlib.metadata.version("shop")\n\n\n'
_PATCH = """\
--- a/shop.py
+++ b/shop.py
@@ -1,3 +1,3 @@
 def stock(levels, sku):
-    return levels[sku]
+    return levels.get(sku, 0)
 # not a fix
"""
_MISSION = """\
brief = "Make stock() return 0 for an unknown SKU."
start = "unfixed"
allow = ["shop.py"]
reruns = 1

[[check]]
file = "shop.py"
contains = "def stock"

[[check]]
tests = ["tests"]

[[check]]
function = "checks.py:has_shop"
"""
_CAREFUL = "--agent 'careful=sh ./careful.sh'"
_CITATION = "--creator 'Example Lab' --license MIT --publisher 'Example Lab'"

BATCH = "batch fixes.csv -o fixes --reruns 1 --jobs 1"

# Each command line has the exit code that it must give.
STORING = {
    "keygen": 0,
    "keygen -o witness": 0,
    "keygen -o lost": 0,
    "trust add author home/key.pub": 0,
    "trust add witness witness.pub --role witness": 0,
    "trust revoke lost.pub": 0,
    "pack --repo built --reruns 1 --also tests -o built.exf": 0,
    "pack --repo shop --reruns 1 --thin -o thin.exf": 0,
    "pack --repo unfixed --buggy HEAD --test tests --expect KeyError --reruns 1 --thin -o partial.exf": 0,
    "pack --repo unfixed --reruns 1 -o uncertain.exf": 1,
    "batch absent.csv -o absent": 1,
    "witness built.exf --key witness": 0,
    "witness thin.exf --key witness -o thin.witness.json": 0,
    "strength thin.exf --sign": 0,
    "collect study built.exf --title Study": 0,
    "witness study --key witness --no-replay": 0,
    f"mission shop.toml -o results {_CAREFUL}": 0,
    "extract results careful -o mission.exf": 0,
}
USING = {
    "attach thin.exf thin.witness.json": 0,
    "trust list": 0,
    "trust remove witness": 0,
    "verify built.exf --check-index": 0,
    "verify thin.exf --no-replay": 0,
    "verify partial.exf --no-replay": 1,
    "verify mission.exf --no-replay": 0,
    "verify study --no-replay": 0,
    "verify absent.exf": 2,
    "verify fixes.csv": 3,
    "verify thin.exf --signer witness.pub": 4,
    "verify thin.exf --python 3.99": 5,
    "verify --no-such-option": 2,
    "show built.exf": 0,
    "show thin.exf": 0,
    "show mission.exf": 0,
    "show study": 0,
    "unpack thin.exf unpacked": 0,
    "retest thin.exf --repo shop --at HEAD~1": 1,
    "retest partial.exf --patch fix.diff --pack -o completed.exf": 0,
    "retest study --predictions predictions.jsonl": 0,
    "bisect thin.exf --repo shop --good good": 0,
    "drift thin.exf --repo shop --at HEAD~1 --budget 1000 --save-delta delta.json": 1,
    "drift thin.exf --apply-delta delta.json": 0,
    "pack --repo wordy --reruns 1 --thin --minimize -o minimized.exf": 0,
    "drift minimized.exf --repo wordy": 0,
    "import case.json --repo shop --reruns 1 --thin -o imported.exf": 0,
    "investigate --claim Raises --repo shop --buggy HEAD~1 --fixed good --reruns 1 --thin -o found.exf --events"
    " --agent 'tester=sh ./tester.sh'": 0,
    "verify found.exf --no-replay": 0,
    "mission shop.toml -o results --agent 'hasty=touch notes.txt'": 1,
    BATCH: 0,
    f"{BATCH} --public": 0,
    "batch absent.csv -o probed --probe": 1,
    "collect small thin.exf partial.exf": 0,
    "strength small": 0,
    "ledger": 0,
    "ledger --clear": 0,
    "export swebench study -o study.jsonl": 0,
    "export swebench small -o small.jsonl": 0,
    "export swebench results -o results.jsonl": 2,
    "export image study built -o image": 0,
    f"export bag study -o bag {_CITATION}": 0,
    "mirror push study ./mirror": 0,
    "mirror pull ./mirror -o pulled": 0,
    "doctor": 0,
    "cache": 0,
    "cache prune": 0,
}
# The release has none of these options.
SINCE_THE_RELEASE = {
    "pack --repo built --reruns 1 --rules flip/1 -o old-rules.exf": 0,
    "witness old-rules.exf --key witness": 0,
    f"mission shop.toml -o old-results {_CAREFUL} --rules mission/1": 0,
    "pack --repo doubtful --reruns 1 --thin --waive breaks-tests -o qualified.exf": 0,
    "verify qualified.exf --accept qualified": 0,
    "verify qualified.exf --accept qualified --no-replay --strict": 1,
    "show qualified.exf": 0,
    "mine shop -o nothing.csv": 1,
    "mine doubtful -o mined.csv --exclude fixes.csv": 0,
    "page --no-replay -o page.html": 0,
    "export harbor study -o tasks": 0,
}
# The address of the authority differs in each run, so these are named without it.
DATING = {
    "timestamp dated.exf": 0,
    "timestamp dated": 0,
}
CHECKING_DATES = {
    "verify dated.exf --no-replay --tsa-root root.pem": 0,
    "verify dated --no-replay --tsa-root root.pem": 0,
    "show dated.exf --tsa-root root.pem": 0,
}
EVERY_LINE = STORING | SINCE_THE_RELEASE | DATING | CHECKING_DATES | USING


def store_everything(program, folder, cache):
    """Have `program` store one of everything in `folder`, and return what it printed by command line."""
    _write_inputs(folder)
    cache.mkdir(mode=0o700, exist_ok=True)
    (folder / "home").mkdir()
    (folder / "home/cache").symlink_to(cache)
    return run_all(program, folder, STORING)


def take_tour(program, folder, cache):
    """Have `program` run the whole tour in `folder`, and return what it printed by command line."""
    printed = store_everything(program, folder, cache)
    if program.source:
        printed |= run_all(program, folder, SINCE_THE_RELEASE)
        printed |= _date_copies(program, folder)
    return printed | run_all(program, folder, USING)


def copy_of(stored, folder):
    """Return a copy of what `store_everything` made. It shares the original's cache."""
    return shutil.copytree(stored, folder, symlinks=True)


def run_all(program, folder, expected_codes):
    """Run each command line in turn, check its exit code, and return the JSON objects that each printed."""
    return {line: run(program, folder, line, code).lines for line, code in expected_codes.items()}


def run(program, folder, line, expected_code=0):
    """Run one command line, check its exit code, and return its answer."""
    answer = program.run(folder, *shlex.split(line))
    assert answer.code == expected_code, f"exf {line} gave {answer.code}: {answer.lines[-1:]}\n{answer.stderr}"
    return answer


def half_do_batch(program, folder):
    """Start the batch, and end it with SIGTERM once it reports its first row."""
    argv = [program.command, *shlex.split(BATCH)]
    options = {"cwd": folder, "env": program.environment(folder), "stdout": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(argv, stderr=subprocess.PIPE, **options) as batch:
        for line in batch.stderr:
            if "first:" in line:
                batch.terminate()
    assert batch.returncode != 0, "the batch ran to its end"


def _date_copies(program, folder):
    """Have copies of an exhibit and a collection dated by an authority on loopback, and return what was printed."""
    shutil.copy(folder / "thin.exf", folder / "dated.exf")
    shutil.copytree(folder / "study", folder / "dated")
    authority = Authority(folder / "authority")
    shutil.copy(authority.root, folder / "root.pem")
    with authority.serving() as url:
        printed = {line: run(program, folder, f"{line} --tsa {url}", code).lines for line, code in DATING.items()}
    return printed | run_all(program, folder, CHECKING_DATES)


def _write_inputs(folder):
    buggy = {"shop.py": _BUGGY}
    fixed = {"shop.py": _FIXED, "tests/test_shop.py": _TEST}
    good, broken, _ = make_repo(folder / "shop", {"shop.py": _FIXED}, buggy, fixed)
    git(folder / "shop", "tag", "good", good)
    make_repo(folder / "unfixed", buggy, fixed | {"shop.py": f"{_BUGGY}# not a fix\n"})
    make_repo(folder / "wordy", buggy, {"shop.py": _DYNAMIC, "tests/test_shop.py": f"import os\nimport sys\n{_TEST}"})

    # This fix breaks a test, knows about the test runner and brings a token, so that every list has an entry.
    old_test = "import shop\n\n\ndef test_known():\n    assert shop.stock({'a': 1}, 'a') == 1\n"
    doubtful = {
        "shop.py": "import os\n\n\ndef stock(levels, sku):\n    return int('PYTEST_CURRENT_TEST' not in os.environ)\n",
        "tests/test_shop.py": f"{old_test}\n\n{_TEST}",
        ".env": "TOKEN=made-up-for-this-test\n",
    }
    make_repo(folder / "doubtful", buggy | {"tests/test_shop.py": old_test}, doubtful)
    git(folder / "doubtful", "commit", "--amend", "--message", "Fix the stock of an unknown SKU")  # for `mine`

    project = {"pyproject.toml": _PROJECT, "tests/test_old.py": _OLD_TEST}
    built_buggy = project | {"src/shop/__init__.py": _IMPORTS + _BUGGY}
    built_fixed = project | {"src/shop/__init__.py": _IMPORTS + _FIXED, "tests/test_shop.py": _TEST}
    make_repo(folder / "built", built_buggy, built_fixed)

    built_patch = git(folder / "built", "diff", "HEAD~1", "HEAD", "--", "src") + "\n"
    case = {
        "id": "0123456789ab",
        "base_commit": broken,
        "target_commit": good,
        "claim_text": "An unknown SKU raises KeyError",
        "test_file": {"path": "test_sku.py", "code": _TEST},
        "run_command": "python3 -m pytest -x -q test_sku.py",
        "verdict": "VERIFIED",
    }
    inputs = {
        "shop.toml": _MISSION,
        "checks.py": "def has_shop(tree):\n    return (tree / 'shop.py').exists()\n",
        "careful.sh": f"printf %s {shlex.quote(_FIXED)} >shop.py\n",
        "tester.sh": f'printf %s {shlex.quote(_TEST)} >"$EXF_OUTPUTS/test.py"\n',
        "fixes.csv": "id,repo\nfirst,shop\nsecond,wordy\n",
        "absent.csv": "id,repo,fixed\nabsent,shop,no-such-branch\n",
        "fix.diff": _PATCH,
        "predictions.jsonl": json.dumps({"instance_id": "built", "model_patch": built_patch}) + "\n",
        "case.json": json.dumps(case),
    }
    write_files(folder, inputs)
