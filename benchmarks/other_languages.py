"""One small fix in JavaScript and one in Go, and how each language's own runner runs its test."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from benchmarks.inputs import SIDES, write_files
from benchmarks.measuring import Command

_NODE_TEST = """\
const { test } = require("node:test");
const assert = require("node:assert");
test("adds", () => assert.strictEqual(require("./calc.js").add(1, 2), 3));
"""
_GO_TEST = """\
package calc

import "testing"

func TestAdd(t *testing.T) {
\tif Add(1, 2) != 3 {
\t\tt.Fatal("wrong sum")
\t}
}
"""


@dataclass(frozen=True)
class Language:
    """`files` have the word OPERATOR where the sides differ, and `argv` runs the test."""

    title: str
    files: Mapping[str, str]
    test: str
    argv: tuple[str, ...]

    def write(self, folder: Path) -> None:
        """Write a folder for each side. Both get the test, so that the plain runner can run it."""
        for side, operator in zip(SIDES, "-+", strict=True):
            texts = {path: text.replace("OPERATOR", operator) for path, text in self.files.items()}
            write_files(folder / side, {path: text.encode() for path, text in texts.items()})

    def plain_runs(self, folder: Path) -> list[Command]:
        """Return one run of each side."""
        return [Command(self.argv, folder / side, status=int(side == "buggy")) for side in SIDES]


LANGUAGES = {
    "node": Language(
        "JavaScript",
        {
            "package.json": '{"scripts": {"test": "node --test"}}',
            "calc.js": "exports.add = (a, b) => a OPERATOR b;\n",
            "calc.test.js": _NODE_TEST,
        },
        "calc.test.js",
        ("node", "--test"),
    ),
    "go": Language(
        "Go",
        {
            "go.mod": "module example.org/calc\n\ngo 1.21\n",
            "calc.go": "package calc\n\nfunc Add(a, b int) int { return a OPERATOR b }\n",
            "calc_test.go": _GO_TEST,
        },
        "calc_test.go",
        ("go", "test", "-count=1"),
    ),
}
