"""Type a newcomer's first commands into a real shell.

The README once used `author.pub`, which no step made. Its test passed, since the prepared world has that file.
"""

import os
import shlex
import subprocess

import pytest

from tests.docs.pages import README, TUTORIAL, blocks_of, examples_in
from tests.helpers.cli import COMMAND, User


def test_the_first_recipe_needs_only_a_committed_fix(exf, shop, tmp_path):
    recipe = next(block for block in blocks_of(README) if examples_in(block))
    type_in([recipe], exf, shop, tmp_path)
    assert (shop / "fix.exf").exists()


@pytest.mark.slow
def test_the_tutorial_works_in_an_empty_folder(private_home, tmp_path):
    folder = tmp_path / "empty"
    folder.mkdir()
    type_in(blocks_of(TUTORIAL), User(private_home), folder, tmp_path)
    assert list(folder.iterdir()) == []


def type_in(blocks, user, folder, scratch):
    """Run the blocks in one shell. A `sh` block has to succeed, and a `console` block has to do what it shows."""
    launcher = scratch / "bin" / "exf"
    launcher.parent.mkdir()
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    launcher.chmod(0o755)

    script, commands = [], []
    for block in blocks:
        if block.info == "sh":
            script.append(block.content)
            continue
        for command in examples_in(block):
            kept = f'"$KEPT/{len(commands)}"'
            script.append(f"code=0; {{ {command.line}\n}} >{kept}.printed 2>&1 || code=$?; echo $code >{kept}.code")
            commands.append(command)

    environment = user.environment(PATH=f"{launcher.parent}{os.pathsep}{os.environ['PATH']}", KEPT=str(scratch))
    done = subprocess.run(
        ["sh", "-ec", "\n".join(script)], cwd=folder, env=environment, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    for place, command in enumerate(commands):
        command.check(int((scratch / f"{place}.code").read_text()), (scratch / f"{place}.printed").read_text())
