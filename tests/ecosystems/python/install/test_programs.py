import os
import shutil
import sys
from pathlib import Path

import pytest

from exhibit_format.errors import CannotRun, UsageError
from exhibit_format.git.packs import read_pack
from exhibit_format.git.trees import EXECUTABLE, SYMLINK, Tree, read_tree
from tests.helpers.repos import write_files
from verifier.ecosystems.python.install.capture import capture_runtime
from verifier.ecosystems.python.install.contents import new_root
from verifier.ecosystems.python.install.facts import inspect
from verifier.ecosystems.python.install.interpreters import choose_interpreter
from verifier.rootfs.filesystem import HostFiles
from verifier.rootfs.program_names import settle
from verifier.rootfs.programs import add_programs
from verifier.support.progress import SILENT


@pytest.fixture(scope="module")
def facts():
    return inspect(Path(sys.executable))


@pytest.fixture
def carry(facts):
    def carry(*requests):
        root = new_root(HostFiles(), facts)
        add_programs(root, settle(map(str, requests)))
        return Tree(root.objects, root.files)

    return carry


def script(path, text):
    write_files(path.parent, {path.name: text})
    path.chmod(0o755)
    return path


def test_the_same_programs_in_any_order_are_one_runtime_and_it_holds_no_settings_of_this_machine(
    cache, runtime, runtime_tree
):
    python = choose_interpreter(sys.executable)
    captured = capture_runtime(python, cache, SILENT, ["git", "bash"])
    assert capture_runtime(python, cache, SILENT, ["bash", "git", "git"]) == captured
    assert (captured.runtime.programs, runtime.runtime.programs) == (("bash", "git"), ())
    added = read_tree(read_pack(captured.blob), captured.runtime.tree).files.keys() - runtime_tree.files.keys()
    assert {"usr/bin/git", "bin/bash"} <= added
    assert {path.partition("/")[0] for path in added} <= {"bin", "lib", "lib64", "usr"}
    assert not [path for path in added if "libcurl" in path]


def test_a_private_installation_moves_to_usr_with_the_folders_it_mentions_and_nothing_else(carry, tmp_path):
    prefix = tmp_path / "alice"
    tool = script(prefix / "bin/greet2", f"#!/usr/bin/env bash\nexec {prefix}/libexec/greet-core/say /home/alice/x\n")
    write_files(tmp_path, {"secret": "token", "alice/share/greet-notes/todo": "", "alice/share/other/data": ""})
    helpers = script(prefix / "libexec/greet-core/say", "#!/bin/sh\n").parent
    (helpers / "settings").symlink_to(tmp_path / "secret")
    (helpers / "outside").symlink_to(tmp_path)
    (helpers / "loop").symlink_to(helpers)
    for name in ("a", "b"):
        shutil.copy(shutil.which("bash"), helpers / name)
    tree = carry(tool)
    below = "usr/libexec/greet-core/"
    own = {path.removeprefix(below): entry.mode for path, entry in tree.files.items() if "greet-" in path}
    assert {name: mode for name, mode in own.items() if "loop" not in name} == {
        "say": EXECUTABLE,
        "a": EXECUTABLE,
        "b": SYMLINK,
    }
    assert "bin/bash" in tree.files
    assert os.path.normpath(tree.read("usr/bin/greet2").split()[3]) == b"/usr/libexec/greet-core/say"
    assert not [path for path in tree.files if "alice" in path or b"alice" in tree.read(path)]


def test_a_name_is_never_looked_for_on_the_users_own_path(carry, tmp_path, monkeypatch):
    tool = script(tmp_path / "bin/deploy-with-my-token", "#!/bin/sh\n")
    monkeypatch.setenv("PATH", str(tool.parent))
    with pytest.raises(CannotRun) as caught:
        carry(tool.name)
    assert (caught.value.reason, f"--program {tool}" in caught.value.hint) == ("no-program", True)


@pytest.mark.parametrize(
    ("name", "text", "hint"),
    [
        ("black", "#!/home/alice/venv/bin/python3\n", "--with"),
        ("python3.9", "#!/bin/sh\n", "--python"),
        ("wrapper", "#!/opt/own/bin/ruby\n", "the script starts"),
        ("notes", "plain text", "a build of it"),
    ],
)
def test_what_could_not_run_in_the_sandbox_is_refused(carry, tmp_path, name, text, hint):
    with pytest.raises(CannotRun) as caught:
        carry(script(tmp_path / name, text))
    assert (caught.value.reason, hint in caught.value.hint) == ("bad-program", True)


@pytest.mark.parametrize("text", ["", "git,bash", "git bash", "-x", "/usr/bin/", ".."])
def test_what_is_no_name_is_a_wrong_call(text):
    with pytest.raises(UsageError, match="--program takes"):
        settle([text])
