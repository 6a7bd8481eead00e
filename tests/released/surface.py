"""What scripts may rely on. Run this module to add today's commands, options and fields to `surface.json`."""

import io
import json
import os
import shutil
import tempfile
from contextlib import chdir, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import typer.main

import exhibit_format
from tests.support.cli import BUGGY, FIXED
from tests.support.repos import make_repo
from verifier.cli.main import build_app, run
from verifier.errors import EXIT_CODES

PINNED = Path(__file__).with_name("surface.json")
_CALLS = (
    "keygen",
    "trust add author author.pub",
    "trust list",
    "verify sha256.exf --no-replay",
    "verify mission.exf --no-replay",
    "verify collection --no-replay",
    "verify absent.exf",
    "show sha256.exf",
    "unpack sha256.exf unpacked",
    "attach built.exf built.witness.json",
    "witness built.exf --no-replay",
    "collect gathered collection",
    "extract collection first",
    "pack --repo shop --reruns 1 -o shop.exf",
    "verify shop.exf",
    "ledger",
)
_KEYED_BY_DATA = ("dropped", "reasons", "details")


def call(*argv):
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")) as printed:
        code = run([*map(str, argv), "--json"])
    return code, [json.loads(line) for line in printed.buffer.getvalue().splitlines()]


def surface(scratch):
    """Names by topic. It needs an EXF_HOME without a key."""
    found = dict(_options(typer.main.get_command(build_app()), "exf"))
    found["exit codes"] = {f"{status}={code}" for status, code in EXIT_CODES.items()}
    found["exhibit_format"] = set(exhibit_format.__all__)
    with chdir(shutil.copytree(PINNED.with_name("0.1.0"), scratch / "files")):
        make_repo("shop", BUGGY, FIXED)
        for line in _CALLS:
            code, printed = call(*line.split())
            assert code in (0, 2), printed
            found[f"exf {line} --json"] = {f"exit={code}", *_fields(printed)}
    return found


def _options(command, name):
    names = [word for each in command.params for word in (*each.opts, *each.secondary_opts)]
    yield name, {word for word in names if word.startswith("-")}
    for word, below in getattr(command, "commands", {}).items():
        yield from _options(below, f"{name} {word}")


def _fields(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield from _fields(item, path)
    elif isinstance(value, dict):
        for name, item in value.items():
            yield path + name
            if name not in _KEYED_BY_DATA:
                yield from _fields(item, f"{path}{name}.")


def read_pinned():
    return {topic: set(names.split()) for topic, names in json.loads(PINNED.read_text()).items()}


def main():
    pinned = read_pinned()
    with tempfile.TemporaryDirectory() as scratch, patch.dict(os.environ, EXF_HOME=f"{scratch}/home"):
        for topic, names in surface(Path(scratch)).items():
            pinned.setdefault(topic, set()).update(names)
    PINNED.write_text(json.dumps({topic: " ".join(sorted(pinned[topic])) for topic in sorted(pinned)}, indent=2) + "\n")


if __name__ == "__main__":
    main()
