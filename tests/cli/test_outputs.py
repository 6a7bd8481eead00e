"""The rules of `verifier.support.outputs`, tried on every command that has an output."""

import os
import shlex
import shutil
from pathlib import Path

import pytest

from exhibit_format.errors import UsageError
from tests.cli.calls import contents, parameters_by_command
from tests.helpers.cli import call
from verifier.support import outputs, protected_files

TRUSTING = "--trust signers --revoked revoked"
TRUST_FILES = ["signers", "revoked"]

# A call that ends in its output option, and the files that it reads.
FILE_COMMANDS = {
    "pack": ("--repo shop --worktree --key my-key -r needs.txt --force -o", ["my-key", "needs.txt", "shop/shop.py"]),
    "import": ("case.eef --key my-key --force -o", ["case.eef", "my-key", "my-key.pub"]),
    "investigate": (
        "--repo shop --buggy HEAD~ --fixed HEAD --claim bug --agent 'mine=sh agent.sh' --key my-key --force -o",
        ["agent.sh", "my-key"],
    ),
    "retest": (
        f"partial.exf --pack --patch fix.patch --key my-key {TRUSTING} --force -o",
        ["partial.exf", "fix.patch", "my-key", *TRUST_FILES],
    ),
    "demo": ("--force -o", []),
    "page": ("--no-replay --force -o", []),
    "show": ("fix.exf --markdown --witness my-key.pub --force -o", ["fix.exf", "my-key.pub"]),
    "drift": (f"fix.exf --at shop {TRUSTING} --force --save-delta", ["fix.exf", "shop/shop.py", *TRUST_FILES]),
    "strength": (f"fix.exf --key my-key {TRUSTING} --force -o", ["fix.exf", "my-key", *TRUST_FILES]),
    "witness": (f"fix.exf --no-replay --key my-key {TRUSTING} --force -o", ["fix.exf", "my-key", *TRUST_FILES]),
    "extract": (f"set one {TRUSTING} --force -o", TRUST_FILES),
    "export swebench": (f"set {TRUSTING} --force -o", TRUST_FILES),
    "mine": ("shop --exclude fixes.csv --force -o", ["fixes.csv"]),
    "batch": ("fixes.csv --key my-key -o out --report", ["fixes.csv", "needs.txt", "my-key"]),
}
FOLDER_COMMANDS = {
    "show": "set --html -o",
    "export image": "set one -o",
    "export bag": "set -o",
    "export harbor": "set -o",
    "mirror pull": "./mirror -o",
    "unpack": "fix.exf",
}
# These add to a folder, and replace no file of anyone else's.
GROWING_COMMANDS = {
    "batch": "fixes.csv -o {}",
    "mission": "mission.toml --agent 'mine=sh agent.sh' -o {}",
    "collect": "{} fix.exf",
    "mirror push": "set ./{}",
}
NEVER_REPLACED = ["home/key", "home/allowed_signers", "home/revoked_keys", "set/members.txt", "shop/.git/HEAD"]
# `export harbor` needs a sandbox to finish, and no command gets one here.
FINISHED_FOLDERS = [name for name in FOLDER_COMMANDS if name != "export harbor"]
REPLACING_FOLDERS = [name for name in FINISHED_FOLDERS if name != "unpack"]


def write_file(name, output, *, force=True):
    words = [word for word in shlex.split(FILE_COMMANDS[name][0]) if force or word != "--force"]
    return call(*name.split(), *words, output)


def write_folder(name, output, *options):
    return call(*name.split(), *FOLDER_COMMANDS[name].split(), output, *options)


def was_allowed(done):
    return done.code in (0, 1) or "would-run" in done.stderr


def test_every_command_with_an_output_is_in_a_table():
    writing = {
        name
        for name, parameters in parameters_by_command().items()
        if any(each.name in ("output", "force", "save_delta", "report") for each in parameters)
    }
    assert writing - {*FILE_COMMANDS, *FOLDER_COMMANDS, *GROWING_COMMANDS} == {"keygen"}


@pytest.mark.parametrize("name", FILE_COMMANDS)
@pytest.mark.slow
def test_force_replaces_no_input_under_any_name(desk, name):
    before = contents(desk)
    for protected in [*FILE_COMMANDS[name][1], *NEVER_REPLACED]:
        done = write_file(name, protected)
        assert (done.code, protected in done.stderr or "bad-option" in done.stderr) == (2, True), (protected, done)
    for number, protected in enumerate([*FILE_COMMANDS[name][1][:1], "home/key"]):
        link = Path(f"link-{number}.jsonl")
        link.symlink_to(protected)
        assert write_file(name, link).code == 2
        link.unlink()
    assert contents(desk) == before


@pytest.mark.parametrize("name", FILE_COMMANDS)
@pytest.mark.slow
def test_only_force_replaces_a_file_and_only_a_plain_one(desk, name):
    os.mkfifo("pipe.jsonl")
    os.mkdir("folder.jsonl")
    for refused in ("pipe.jsonl", "folder.jsonl", "absent/out.jsonl"):
        assert write_file(name, refused).code == 2, refused
    Path("old.jsonl").write_text("old")
    if name != "batch":  # which writes its report again on every run
        assert "output-exists" in write_file(name, "old.jsonl", force=False).stderr
        assert Path("old.jsonl").read_text() == "old"
    assert was_allowed(write_file(name, "old.jsonl"))


def test_an_input_that_is_a_link_protects_its_target(desk):
    os.symlink("my-key", "link")
    assert call("witness", "fix.exf", "--no-replay", "--key", "link", "-o", "my-key", "--force").code == 2


def test_a_key_named_in_the_environment_is_protected(desk, monkeypatch):
    monkeypatch.setenv("EXF_KEY", "my-key")
    assert call("witness", "fix.exf", "--no-replay", "-o", "my-key", "--force").code == 2


def test_a_member_may_be_extracted_under_its_own_name_again(desk):
    for _ in range(2):
        assert call("extract", "set", "one", "-o", "one", "--force").code == 0


def test_an_earlier_output_among_the_code_may_be_replaced(desk):
    shutil.copy("fix.exf", "shop/exhibit")
    assert was_allowed(write_file("pack", "shop/exhibit"))
    for _ in range(2):
        assert was_allowed(write_file("drift", "shop/delta.json"))


def test_an_input_that_is_found_during_the_work_is_protected(desk):
    with protected_files.reading(protected_files.Inputs()):
        protected_files.protect(Path("needs.txt"))
        with pytest.raises(UsageError, match="this command reads"):
            outputs.check_file(Path("needs.txt"), overwrite=True)
    outputs.check_file(Path("needs.txt"), overwrite=True)


def test_a_key_is_never_replaced(desk):
    Path("new.pub").write_text("mine")
    before = contents(desk)
    for taken in ("my-key", "new", "."):
        assert call("keygen", "-o", taken, "--json").result == (2, "usage", "output-exists")
    assert contents(desk) == before


@pytest.mark.parametrize("name", REPLACING_FOLDERS)
def test_force_replaces_no_folder_of_another_tool(desk, name):
    for mark in ("bagit.txt", "bag-info.txt", "manifest-sha256.txt", "index.dsse.json", "index.html", "exf/plan.json"):
        Path("theirs", mark).parent.mkdir(exist_ok=True)
        Path("theirs", mark).write_text("another tool's")
    before = contents(desk)
    assert "output-exists" in write_folder(name, "theirs", "--force").stderr
    assert contents(desk) == before


@pytest.mark.parametrize("name", REPLACING_FOLDERS)
def test_force_replaces_an_earlier_folder_and_loses_no_other_file(desk, name):
    assert write_folder(name, "out").code == 0
    assert "output-exists" in write_folder(name, "out").stderr
    assert write_folder(name, "out", "--force").code == 0
    Path("out/NOTES.txt").write_text("mine")
    assert write_folder(name, "out", "--force").code == (0 if name == "mirror pull" else 2)
    assert Path("out/NOTES.txt").read_text() == "mine"


def test_force_replaces_no_folder_that_holds_an_input(desk):
    assert write_folder("export bag", "out").code == 0
    done = write_folder("export bag", "out", "--force", "--signer", "out/data/keys/curator-1.pub")
    assert "which this command reads" in done.stderr


@pytest.mark.parametrize("name", FINISHED_FOLDERS)
@pytest.mark.parametrize("exists", [False, True], ids=["new", "empty"])
@pytest.mark.slow
def test_an_interrupted_folder_leaves_nothing(desk, name, exists, monkeypatch):
    """The interruption comes at the last moment, when all has been written and nothing is in place."""
    if exists:
        os.mkdir("out")
    rename = Path.rename

    def interrupt(source, target):
        if desk / "out" in (target, target.parent):
            raise KeyboardInterrupt
        return rename(source, target)

    before = set(desk.rglob("*"))
    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", interrupt)
        assert write_folder(name, "out").code == 130
    left = {path.relative_to(desk).parts[0] for path in set(desk.rglob("*")) - before}
    assert {each for each in left if each != "home" and not each.startswith(".exf-pull-")} == set()
    assert write_folder(name, "out").code == 0


@pytest.mark.parametrize("name", GROWING_COMMANDS)
def test_a_folder_that_grows_does_not_take_the_place_of_a_file(desk, name):
    before = contents(desk)
    for taken in ("needs.txt", "needs.txt/below"):
        assert call(*name.split(), *shlex.split(GROWING_COMMANDS[name].format(taken))).code == 2
    assert contents(desk) == before


def test_a_first_collect_that_fails_leaves_no_folder(desk):
    assert call("collect", "out", "fix.exf", "partial.exf", "--signer", "my-key.pub").code == 4
    assert not os.path.lexists("out")
