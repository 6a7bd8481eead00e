"""The manual's pages, and the examples in them.

An `exf` command in a `sh` block, or after `$ ` in a `console` block, has to exit 0 unless its comment says `exits N`.
In a `console` block it also has to print the lines below it, in which `...` stands for anything. A `python` block is
run. A block with `title="NAME"` after its language is written to that file before anything runs.

The tutorial and the README's recipe are also typed into a real shell, with nothing prepared for them.
"""

import re
import shlex
from dataclasses import dataclass

from markdown_it import MarkdownIt

from tests.helpers.cli import ROOT

README = ROOT / "README.md"
INDEX = ROOT / "docs" / "README.md"
TUTORIAL = ROOT / "docs" / "tutorial.md"
MANUAL = [README, *sorted((ROOT / "docs").glob("*.md"))]
_OUTSIDE = re.compile(r"--scheduler|https://|\bzenodo(-sandbox)?(\s|$)|--agent[ =]['\"]?(\w+=)?(claude|codex)\b")


@dataclass(frozen=True)
class Command:
    line: str
    printed: tuple[str, ...] = ()

    @property
    def arguments(self):
        return shlex.split(self.line, comments=True)[1:]

    @property
    def code(self):
        return int(found[1]) if (found := re.search(r"#.*\bexits (\d+)", self.line)) else 0

    @property
    def needs_the_outside(self):
        """A service, a cluster or a real agent. Such a command is only parsed."""
        return bool(_OUTSIDE.search(" ".join(self.arguments)))

    def check(self, code, printed):
        assert code == self.code, f"{self.line}\n{printed}"
        lines = iter(printed.splitlines())
        for quoted in self.printed:
            pattern = ".*".join(map(re.escape, quoted.split("...")))
            found = quoted.strip() == "..." or any(re.fullmatch(pattern, line) for line in lines)
            assert found, f"{self.line} does not print {quoted!r}, but:\n{printed}"


@dataclass(frozen=True)
class Program:
    source: str


@dataclass(frozen=True)
class File:
    name: str
    text: str


def name_of(page):
    return str(page.relative_to(ROOT))


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks_of(page):
    return [token for token in tokens_of(page) if token.type == "fence"]


def examples_of(page):
    return [example for block in blocks_of(page) for example in examples_in(block)]


def commands_of(page):
    return [example for example in examples_of(page) if isinstance(example, Command)]


def examples_in(block):
    if title := re.search(r'title="(.+)"', block.info):
        return [File(title[1], block.content)]
    if block.info == "python":
        return [Program(block.content)]
    text = block.content.replace("\\\n", "")
    if block.info == "console":
        transcripts = [each.splitlines() for each in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]]
        return [Command(line, tuple(printed)) for line, *printed in transcripts if line.startswith("exf ")]
    lines = map(str.strip, text.splitlines()) if block.info == "sh" else ()
    return [Command(line) for line in lines if line.startswith("exf ")]
