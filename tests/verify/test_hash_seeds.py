"""The runs that a witness adds, with hash seeds of its own."""

from exhibit_format import limits
from tests.helpers.exhibits import FIXED_FILES
from tests.helpers.trust import OK, ask, line, usage

AUTHOR = ("--signer", line("author"))
RIGHT_FOR_THE_FIRST_SEEDS = f"""\
import os

def add(a, b):
    return a + b if int(os.environ["PYTHONHASHSEED"]) <= {limits.MAX_RERUNS} else 0
"""


def test_a_witness_signs_the_seeds_that_it_added(runnable, witness):
    path = runnable()
    done = witness(path)
    seeds = done.data["attestation"]["hash_seeds"]
    assert (done.result, done.data["attestation"]["clock"]) == (OK, "now")
    assert len(set(seeds)) == 3 and min(seeds) > limits.MAX_RERUNS
    [seen] = ask("verify", path, *AUTHOR, "--no-replay").data["witnesses"]
    assert seen["hash_seeds"] == seeds


def test_a_fix_for_the_first_seeds_only_gets_a_dissent_that_a_reader_can_repeat(runnable, witness, monkeypatch):
    monkeypatch.setattr("verifier.verify.decay.read_libfaketime", lambda: None)  # which saves two replays
    path = runnable(fixed=FIXED_FILES | {"calc.py": RIGHT_FOR_THE_FIRST_SEEDS.encode()})
    done = witness(path, "--dissent")
    said = done.data["attestation"]
    seed = said["hash_seeds"][0]
    assert (done.result, said["outcome"]) == ((1, "not-proven", "fails-on-fixed"), "diverged")
    assert f"hash seed {seed}" in said["detail"] and f"--hash-seed {seed}" in done.data["hint"]
    repeated = ask("verify", path, *AUTHOR, "--hash-seed", seed)
    assert (repeated.result, repeated.data["message"]) == (done.result, done.data["message"])


def test_a_seed_needs_a_replay(exhibit):
    assert ask("verify", exhibit, *AUTHOR, "--no-replay", "--hash-seed", 7).result == usage("bad-option")
