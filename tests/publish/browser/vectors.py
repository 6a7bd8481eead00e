"""Gives conformance vectors to the JavaScript verifier, all in one Node process.

By hand, after `npm install` in its folder: python -m tests.publish.browser.vectors ['sides/*' ...]
"""

import sys
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path

from conformance.suite import load_vectors
from tests.publish.browser.node import for_each

# A crash is one vector's wrong answer, so that the other vectors still run.
ANSWER = "(args) => module.answer(args).catch((error) => ({ message: error.stack }))"


def faults_of(vectors, level, scratch):
    """What is wrong with each answer that is wrong, by the vector's name."""
    answers = for_each("adapter.mjs", ANSWER, [vector.unpack(level, scratch) for vector in vectors])
    faults = {}
    for vector, answer in zip(vectors, answers, strict=True):
        if fault := vector.fault_in(answer, level):
            faults[vector.name] = f"[{' '.join(vector.rules)}] {fault}: {answer['message']}"
    return faults


def vector_file(name, folder):
    """Write the exhibit of one vector, and return its path and the key of the author whom that vector trusts."""
    [vector] = [each for each in load_vectors() if each.name == name]
    path = folder / f"{Path(name).name}.exf"
    path.write_bytes(vector.exhibit())
    return path, " ".join(vector.trust.splitlines()[0].split()[-2:])


def main(patterns):
    claimed = load_vectors(timestamps=False)
    vectors = [vector for vector in claimed if any(fnmatchcase(vector.name, each) for each in patterns)]
    with tempfile.TemporaryDirectory() as scratch:
        faults = faults_of(vectors, 2, Path(scratch))
    for name, fault in faults.items():
        print(f"FAIL {name} {fault}")
    print(f"level 2: {len(vectors) - len(faults)} passed, {len(faults)} failed")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ["*"]))
