import json
import shutil

import jsonschema
import pytest
from msgspec.structs import replace

from exhibit_format.envelope.archive import read_archive
from exhibit_format.model.environment import PytestRun
from exhibit_format.trust.strength import Strength, read_strengths, sign_strength
from tests.helpers.exhibits import BUGGY_FILES, FIXED_FILES, SCHEMAS, attach, key, payload_of, small_exhibit
from tests.helpers.repos import make_repo

ANYONE = ("--any-signer", "--json")
SAID = Strength(
    signer=key("rater").public_key.openssh,
    created="2025-01-02T00:00:00Z",
    producer="test",
    checked="sealed",
    budget_seconds=60,
    killed=0,
    survived=9,
    not_judged=0,
    not_run=0,
)


def fates(done):
    return {each["after"]: each["outcome"] for each in done.data["mutants"]}


def test_the_example_tells_a_weak_test_from_a_strong_one(example):
    weak, strong = example("strength").split("$ exf strength")[1:]
    assert "3 of 10 judged mutants killed" in weak
    assert "shop.py:2  if total [->=-]{+>+} 50:  (boundary)" in weak
    assert "10 of 10 judged mutants killed" in strong
    assert "survived" not in strong
    assert "the author: says 3 of 10 judged mutants killed" in strong


def test_a_hang_is_a_kill_but_a_broken_import_says_nothing(exf, lab, tmp_path):
    code = "{}\nimport time\n" + "\n" * 8
    code += "def add(a, b):\n    while b:\n        time.sleep(0.05)\n        a, b = (a ^ b), {}\n    return a\n"
    buggy = {"calc.py": code.format("", "b").encode()}
    fixed = FIXED_FILES | {"calc.py": code.format("LIMIT = int('8')", "int()").encode()}
    file = lab.exhibit(tmp_path / "a.exf", buggy=buggy, fixed=fixed, run=PytestRun(timeout_seconds=20))
    done = exf("strength", file, "--budget", 600, *ANYONE)
    assert done.result == (0, "ok", None)
    assert fates(done) == {
        "": "survived",
        "a, b = (a ^ b), b": "killed",
        'LIMIT = int("")': "not-judged",
        "a, b = (a & b), int()": "killed",
        "pass": "killed",
    }
    assert "ran out of time" in done.data["mutants"][1]["detail"]
    assert done.data["score"] == 3 / 4


def test_native_hunks_are_reverted_and_built(exf, tmp_path):
    if not shutil.which("gcc"):
        pytest.skip("no C compiler")
    gap = "\n" * 8
    source = (
        "#include <Python.h>\n%s" + gap + "#define ANSWER %s\n" + gap
        + 'static PyModuleDef module = {PyModuleDef_HEAD_INIT, "native"};\n'
        + "PyMODINIT_FUNC PyInit_native(void) {\n  PyObject *made = PyModule_Create(&module);\n"
        + '  PyModule_AddIntConstant(made, "answer", ANSWER);\n  return made;\n}\n'
    )  # fmt: skip
    setup = {"setup.py": "from setuptools import *\nsetup(name='n', ext_modules=[Extension('native', ['native.c'])])\n"}
    test = {"tests/test_it.py": "import native\n\ndef test_it():\n    assert native.answer == 42\n"}
    buggy, fixed = {"native.c": source % ("", "41")}, {"native.c": source % ("enum { RIGHT = 42 };", "RIGHT")}
    make_repo(tmp_path / "repo", setup | buggy, setup | fixed | test)
    assert exf.pack(tmp_path / "repo").code == 0
    done = exf("strength", tmp_path / "repo.exf", "--budget", 600, *ANYONE)
    assert fates(done) == {"": "not-judged", "#define ANSWER 41": "killed"}


def test_the_budget_leaves_mutants_unrun_and_still_exits_0(exf, lab, tmp_path):
    test = b"import time\nfrom calc import add\n\ndef test_add():\n    time.sleep(1)\n    assert add(1, 2) == 3\n"
    fixed = {"calc.py": FIXED_FILES["calc.py"] + b"TABLE = %r\n" % list(range(500)), "tests/test_calc.py": test}
    done = exf("strength", lab.exhibit(tmp_path / "a.exf", fixed=fixed), "--budget", 1, *ANYONE)
    assert done.result == (0, "ok", None)
    assert done.data["not_run"] > 0
    assert "the budget ran out" in done.data["warnings"][0]


def test_refusals(exf, lab, tmp_path):
    forged = lab.exhibit(tmp_path / "forged.exf", fixed=FIXED_FILES | {"calc.py": BUGGY_FILES["calc.py"] + b"x = 1\n"})
    assert exf("strength", forged, "--json").result == (4, "untrusted", "unknown-signer")
    assert exf("strength", forged, "--sign", *ANYONE).result == (1, "not-proven", "fix-does-not-pass")
    assert not read_archive(forged).other_attestations
    small_exhibit(partial := tmp_path / "partial.exf", key("author"), fixed=None, expect="AssertionError")
    assert exf("strength", partial, *ANYONE).result == (2, "usage", "no-fix")


def test_a_collection_is_ranked_weakest_first(exf, lab, tmp_path):
    weak = {"tests/test_calc.py": FIXED_FILES["tests/test_calc.py"].replace(b"== 3", b"!= -1")}
    files = [lab.exhibit(tmp_path / "strong.exf"), lab.exhibit(tmp_path / "weak.exf", fixed=FIXED_FILES | weak)]
    files.append(lab.exhibit(tmp_path / "partial.exf", fixed=None, expect="AssertionError"))
    assert exf("collect", tmp_path / "all", *files, "--any-signer").code == 0
    done = exf("strength", tmp_path / "all", "--budget", 600, *ANYONE)
    strong_id, weak_id, _ = (read_archive(file).signed.id for file in files)
    whole = done.lines[-1]
    assert (done.code, whole["unscored"]) == (0, {"no-fix": 1})
    assert [(each["member"], each["score"]) for each in whole["ranking"]] == [(weak_id, 0.5), (strong_id, 1)]


def test_a_score_signed_apart_is_attached_and_is_no_witness(exf, lab, tmp_path):
    file, apart = lab.exhibit(tmp_path / "a.exf"), tmp_path / "score.json"
    assert exf("strength", file, "-o", apart, *ANYONE).code == 0
    schema = json.loads((SCHEMAS / "strength-statement.json").read_text())
    jsonschema.validate(json.loads(payload_of(apart.read_bytes())), schema)
    assert exf("attach", file, apart).code == 0
    checking = ("verify", file, "--no-replay", "--witness", exf.public_key, *ANYONE)
    done = exf(*checking)
    assert (done.code, done.data["witnesses"]) == (0, [])
    assert [(each["standing"], each["killed"]) for each in done.data["strength"]] == [("trusted", 2)]
    assert exf(*checking, "--min-witnesses", 1).result == (4, "untrusted", "too-few-witnesses")


def test_a_strangers_score_is_shown_as_such_and_a_false_one_is_ignored(exf, tmp_path):
    exhibit_id = small_exhibit(file := tmp_path / "a.exf", key("author"))
    attach(file, sign_strength("0" * 64, SAID, key("rater")))
    attach(file, sign_strength(exhibit_id, SAID, key("impostor")))
    attach(file, sign_strength(exhibit_id, replace(SAID, killed=-1), key("rater")))
    attach(file, sign_strength(exhibit_id, SAID, key("rater")))
    assert [each.strength for each in read_strengths(read_archive(file))] == [SAID]
    assert "not trusted: says 0 of 9 judged mutants killed" in exf("show", file).stdout
