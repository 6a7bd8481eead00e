"""The JavaScript verifier at level 2: every conformance vector, and exhibits that exf really packed."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from conformance import exf_adapter, run
from conformance.generator.draft import Draft, build
from conformance.suite import load_vectors
from fuzz.compare import compare
from fuzz.target import Submission
from fuzz.targets import TARGETS
from tests.publish.browser.node import FOLDER, NODE, for_each, install_packages, needs_node
from tests.publish.browser.rewrite import EXAMPLE
from tests.publish.browser.vectors import faults_of

pytestmark = needs_node

RELEASED = Path(__file__).parents[2] / "released"
ANY_SIGNER = {"any_signer": True, "min_witnesses": 0, "independent": False, "vouch": False, "accept_partial": False}

# Defines `bytes`, `file`, `intact` and `predicate` for the exhibit at `path`.
OPEN_EXHIBIT = f"""
    const {{ checkIntegrity }} = await import("{FOLDER.as_uri()}/core/verify.mjs");
    const {{ readPredicate }} = await import("{FOLDER.as_uri()}/core/statement.mjs");
    const bytes = new Uint8Array((await import("node:fs")).readFileSync(path));
    const file = {{ size: bytes.length, read: async (offset, length) => bytes.slice(offset, offset + length) }};
    const intact = await checkIntegrity(file);
    const predicate = readPredicate(intact);
"""


def stored(name, folder):
    """The path of a vector's exhibit."""
    [vector] = [vector for vector in load_vectors() if vector.name == name]
    return vector.unpack(2, folder)[1]


@pytest.mark.slow
def test_passes_every_vector(tmp_path):
    vectors = load_vectors(timestamps=False)  # it does not claim to check them
    assert {vector.level for vector in vectors} == {1, 2}
    assert faults_of(vectors, 2, tmp_path) == {}


def test_the_command_exits_with_1_for_a_claim_that_is_not_proven(tmp_path):
    install_packages()
    vector = next(vector for vector in load_vectors() if vector.expect["status"] == "not-proven")
    assert run.try_vector(vector, 2, [NODE, str(FOLDER / "adapter.mjs")], tmp_path, 120) is None


@pytest.mark.parametrize(
    ("lacks_tree", "has_bad_pack", "reason"), [("buggy", "fixed", "missing-object"), ("fixed", "buggy", "bad-pack")]
)
def test_both_verifiers_name_the_first_of_two_faulty_build_trees(lacks_tree, has_bad_pack, reason):
    def with_faults(payload):
        statement = json.loads(payload)
        predicate = statement["predicate"]
        builds = predicate["environment"]["builds"]
        builds[lacks_tree]["tree"] = "0" * 64
        builds[has_bad_pack]["pack"] = runtime = predicate["environment"]["runtime"]["pack"]
        next(pin for pin in predicate["blobs"] if pin["sha256"] == runtime)["expanded_size"] += 1
        return json.dumps(statement).encode()

    exhibit, _ = build(Draft(builds={"buggy": {}, "fixed": {}}, payload=with_faults))
    [answers] = compare(replace(TARGETS["container"], submit=Submission), [exhibit])
    assert (answers.python["reason"], answers.javascript["reason"]) == (reason, reason)


@pytest.mark.slow
def test_both_verifiers_agree_on_real_exhibits(packed_once, tmp_path):
    (tmp_path / "empty").touch()
    exhibits = [EXAMPLE, *RELEASED.rglob("*.exf"), *packed_once.rglob("*.exf")]
    policy = [str(tmp_path / "empty"), str(tmp_path / "empty"), "2025-06-01T12:00:00Z", json.dumps(ANY_SIGNER)]
    calls = [["2", str(exhibit), *policy] for exhibit in exhibits]

    def outcome(answer):
        return answer["status"], answer["reason"], answer.get("id"), answer.get("verdict")

    in_python = [outcome(exf_adapter.answer(call)) for call in calls]
    assert [outcome(answer) for answer in for_each("adapter.mjs", "module.answer", calls)] == in_python
    assert {"VERIFIED", "PARTIAL"} <= {verdict for *_, verdict in in_python}


def test_the_contents_have_the_logs_and_the_ancestry():
    function = f"""async (path) => {{ {OPEN_EXHIBIT}
        const {{ logs, ancestry }} = await module.checkContents(file, intact, predicate);
        return [ancestry, ...["buggy", "fixed"].map((side) => new TextDecoder().decode(logs.get(side)[0]))];
    }}"""
    [(ancestry, buggy_log, fixed_log)] = for_each("core/contents.mjs", function, [str(RELEASED / "0.1.0/built.exf")])
    assert ancestry == "parent"
    assert "1 failed" in buggy_log
    assert "1 passed" in fixed_log


def test_a_blob_that_changes_after_step_five_is_noticed():
    function = f"""async (path) => {{ {OPEN_EXHIBIT}
        bytes[intact.blobMembers.get(predicate.source.pack).start + 20] ^= 1;
        return module.checkContents(file, intact, predicate).catch((stop) => stop.reason);
    }}"""
    assert for_each("core/contents.mjs", function, [str(EXAMPLE)]) == ["digest-mismatch"]


@pytest.mark.slow
def test_other_tasks_run_while_a_large_pack_is_read(tmp_path):
    function = f"""async (path) => {{ {OPEN_EXHIBIT}
        const fractions = [];
        const onProgress = (fraction) => setImmediate(() => fractions.push(fraction));
        await module.checkContents(file, intact, predicate, {{ onProgress }});
        return fractions;
    }}"""
    [fractions] = for_each("core/contents.mjs", function, [stored("packs/most-structure", tmp_path)])
    assert fractions == sorted(fractions)
    assert 0 < fractions[0] < fractions[-1] <= 1
