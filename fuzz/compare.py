"""Give the same exhibits to the Python verifier and to the JavaScript one. Any difference in their answers is a find.

python -m fuzz.compare [--folder DIR] [--changed N] [--seed N] [TARGET...]
"""

import argparse
import json
import sys
import tempfile
import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from conformance import exf_adapter
from conformance.generator.cases import CLOCK, POLICY
from exhibit_format.errors import ExhibitError
from fuzz.mutate import mutate_byte
from fuzz.target import Submission, Target
from fuzz.targets import TARGETS
from tests.publish.browser.node import for_each
from tests.publish.browser.vectors import ANSWER

COMPARABLE = [name for name, target in TARGETS.items() if target.submit]

Answer = dict[str, Any]

_STATUSES_WITH_A_VERDICT = ("ok", "not-proven")


@dataclass(frozen=True)
class Answers:
    """What each verifier says about the exhibit that was built from one input. A crash has only a `message`."""

    data: bytes
    python: Answer
    javascript: Answer

    @property
    def agree(self) -> bool:
        return "status" in self.python and _essence(self.python) == _essence(self.javascript)


def compare(target: Target, inputs: Sequence[bytes]) -> list[Answers]:
    """Return both answers at level 2 for each input that an exhibit can hold. One Node process gives all of its own."""
    assert target.submit
    with tempfile.TemporaryDirectory(prefix="exf-compare-") as scratch:
        calls = {}
        for number, data in enumerate(inputs):
            with suppress(ExhibitError):
                calls[data] = _arguments(target.submit(data), Path(scratch), number)
        from_python = [_answer_of_python(arguments) for arguments in calls.values()]
        from_javascript = for_each("adapter.mjs", ANSWER, list(calls.values()))
    return list(map(Answers, calls, from_python, from_javascript))


def changed_inputs(target: Target, count: int, rng: Random) -> list[bytes]:
    """Return up to `count` different inputs, each a seed with one or two changes.

    A corpus holds only inputs that take new paths through the Python, and the two may differ on others.
    """
    seeds = target.first_inputs()
    mutate = target.mutate or mutate_byte
    inputs = []
    for _ in range(count):
        data = rng.choice(seeds)
        for _ in range(rng.randint(1, 2)):
            data = mutate(data, rng.choice(seeds) or b"\0", rng) or data
        inputs.append(data)
    return list(dict.fromkeys(inputs))


def _arguments(submission: Submission, scratch: Path, number: int) -> list[str]:
    """Write a submission's files, and return the arguments of the conformance protocol."""
    exhibit = scratch / f"{number}.exf"
    trust = scratch / f"{number}.trust"
    revoked = scratch / "revoked"
    exhibit.write_bytes(submission.exhibit)
    trust.write_bytes(submission.trust)
    revoked.touch()
    policy = POLICY | {"min_witnesses": submission.min_witnesses}
    return ["2", str(exhibit), str(trust), str(revoked), CLOCK, json.dumps(policy)]


def _answer_of_python(arguments: Sequence[str]) -> Answer:
    try:
        return exf_adapter.answer(arguments)
    except Exception:
        return {"message": traceback.format_exc()}


def _essence(answer: Answer) -> list[object]:
    """Return the fields of an answer that the specification fixes."""
    fields = ["status", "reason"]
    if answer.get("status") in _STATUSES_WITH_A_VERDICT:
        fields += ["id", "verdict"]
    return [answer.get(field) for field in fields]


def _keep_finds(differing: Sequence[Answers], folder: Path) -> None:
    """Write the input of each disagreement, with both answers beside it."""
    folder.mkdir(parents=True, exist_ok=True)
    for earlier in folder.glob("differs-*"):
        earlier.unlink()
    for number, answers in enumerate(differing):
        (folder / f"differs-{number}").write_bytes(answers.data)
        lines = [f"{_essence(each)} {each.get('message')!a}\n" for each in (answers.python, answers.javascript)]
        (folder / f"differs-{number}.txt").write_text("Python: {}JavaScript: {}".format(*lines))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(COMPARABLE))
    parser.add_argument("--folder", type=Path, help="that of `python -m fuzz`, whose corpora are then compared too")
    parser.add_argument("--changed", type=int, default=500, help="the number of changed seeds for each target")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if unknown := set(options.targets) - set(COMPARABLE):
        parser.error(f"there is no target {min(unknown)} that builds exhibits")
    folder = options.folder or Path(tempfile.mkdtemp(prefix="exf-fuzz-"))
    has_finds = False
    print("| Target | Exhibits | With a verdict | Disagreements |\n|---|--:|--:|--:|", flush=True)
    for name in options.targets or COMPARABLE:
        target = TARGETS[name]
        corpus = {path.read_bytes() for path in (folder / name).glob("corpus/*")}
        changed = changed_inputs(target, options.changed, Random(options.seed))
        inputs = corpus.union(changed).difference(target.first_inputs())  # the seeds are the vectors' business
        answered = compare(target, sorted(inputs))
        differing = [answers for answers in answered if not answers.agree]
        judged = [answers for answers in answered if answers.python.get("status") in _STATUSES_WITH_A_VERDICT]
        print(f"| {name} | {len(answered):,} | {len(judged):,} | {len(differing):,} |", flush=True)
        _keep_finds(differing, folder / name)
        if differing:
            has_finds = True
            print(f"{name}: the inputs and the answers are in {folder / name}", flush=True)
    return has_finds


if __name__ == "__main__":
    sys.exit(main())
