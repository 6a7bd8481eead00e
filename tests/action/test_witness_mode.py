"""The action's mode `witness`, with its step run as a runner would."""

import os
import re
import shutil
from pathlib import Path

import pytest

from exhibit_format.envelope.private_keys import PrivateKey
from tests.action.steps import run_step
from tests.helpers.cli import BUGGY, FIXED, call
from tests.helpers.collections import files_of
from tests.helpers.repos import make_repo

KEY = PrivateKey.generate()
KEY_TEXT = KEY.to_file_bytes(None).decode()
WITNESS = KEY.public_key.fingerprint
MARKUP = "`x` <b>[a](b)\n::error::forged"

# Passes on the fix only if it finds nothing, so a leak ends the replay as a divergence.
SEARCHING_TEST = """\
import glob
import os

from shop import stock

SIGNS = (b"EXF_" + b"KEY=", b"GITHUB_" + b"OUTPUT=", {secret!r}[::-1].encode())


def has_a_sign(path):
    try:
        with open(path, "rb") as file:
            data = file.read(1 << 16)
    except OSError:
        return False
    return any(sign in data for sign in SIGNS)


def places():
    found = glob.glob("/proc/[0-9]*/environ") + glob.glob("/proc/[0-9]*/cmdline")
    assert len(found) >= 2
    found += glob.glob("/proc/[0-9]*/fd/*") + glob.glob("/tmp/*") + glob.glob(os.path.expanduser("~/*"))
    return [path for path in found if os.path.isfile(path) and has_a_sign(path)] + glob.glob({runner!r})


def test_it():
    assert places() == []
    assert stock(dict(), "x") == 0
"""


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "workspace").mkdir()
    return tmp_path / "workspace"


@pytest.fixture
def witness(new_user, tmp_path, workspace):
    """Runs the step, and checks that it changes nothing in the checkout and leaves the key nowhere."""
    user = new_user("runner")

    def run(variables={}, **inputs):  # noqa: B006
        given = {"mode": "witness", "key": KEY_TEXT, "exhibits": "*.exf", "arguments": "--reruns 1"}
        given |= {name.replace("_", "-"): str(value) for name, value in inputs.items()}
        before = files_of(workspace)
        done = run_step(user, tmp_path / "runner", workspace, given, **variables)
        assert files_of(workspace) == before
        left = [*files_of(tmp_path / "runner").values(), *files_of(user.home).values(), done.log.encode()]
        assert not any(KEY_TEXT.splitlines()[-2].encode() in data for data in left)
        done.commands = re.sub(r"::stop-commands::(\w+)\n.*?::\1::\n", "", done.log, flags=re.DOTALL).splitlines()
        return done

    return run


def verify_witnessed(path, author):
    trust = ("--signer", author, "--witness", WITNESS, "--min-witnesses", 1)
    return call("verify", path, "--no-replay", "--json", *trust)


def test_replayed_code_finds_no_key_and_is_cosigned(witness, workspace, exf, tmp_path):
    source = SEARCHING_TEST.format(secret=KEY_TEXT.splitlines()[3][::-1], runner=str(tmp_path / "runner"))
    make_repo(tmp_path / "repo", BUGGY, FIXED | {"tests/test_shop.py": source})
    assert exf.pack(tmp_path / "repo", "--claim", MARKUP).code == 0
    shutil.move(tmp_path / "repo.exf", workspace / "-a:b.exf")
    (workspace / f"{MARKUP}.exf").write_text("no exhibit")

    done = witness(signers=f"# the author\n{exf.public_key.read_text()}")
    assert (done.code, done.outputs["reproduced"], done.outputs["failed"]) == (1, "1", "1"), done.log
    [copy] = Path(done.outputs["folder"]).iterdir()
    assert (copy.name, done.outputs["signer"]) == ("-a%3Ab.exf", WITNESS)
    assert verify_witnessed(copy, exf.public_key).code == 0

    assert all(re.match("::(warning|error) title=exf::", line) for line in done.commands)
    assert done.commands[-1].startswith("::error title=exf::`x` <b>[a](b)\\n::error::forged.exf: ")
    outside_code = re.sub(r"(`+).+?\1(?!`)", "", done.summary)
    assert "**VERIFIED reproduced**" in outside_code and not re.search("<b>|forged|]", outside_code)


def test_the_search_would_find_a_key_in_reach(tmp_path):
    source = SEARCHING_TEST.format(secret=KEY_TEXT.splitlines()[3][::-1], runner=str(tmp_path))
    names = {}
    exec(source.replace("from shop import stock", ""), names)
    (tmp_path / "key").write_text(KEY_TEXT)
    (tmp_path / "environ").write_text("A=b\0EXF_KEY=c")
    assert names["has_a_sign"](tmp_path / "key") and names["has_a_sign"](tmp_path / "environ")


def test_a_collection_is_cosigned_member_by_member(witness, workspace, packed):
    assert call("collect", workspace / "study", packed.file, "--key", packed.key).code == 0
    done = witness(exhibits="study\nstudy/members/*", any_signer="true")
    assert (done.code, done.outputs["reproduced"], done.outputs["failed"]) == (0, "1", "0"), done.log
    assert verify_witnessed(Path(done.outputs["folder"], "study"), packed.signer).code == 0
    assert "`study: repo`" in done.summary and "An unknown SKU has no stock" in done.summary


def test_a_strangers_exhibit_and_a_link_are_not_replayed(witness, workspace, packed):
    shutil.copy(packed.file, workspace / "a.exf")
    (workspace / "b.exf").symlink_to(packed.file)
    assert call("collect", workspace / "study", packed.file, "--key", packed.key).code == 0
    (workspace / "study/notes").symlink_to(packed.key)
    done = witness(exhibits="*", signers=PrivateKey.generate().public_key.fingerprint)
    assert (done.code, done.outputs["reason"], done.outputs["failed"]) == (1, "unknown-signer", "3"), done.log
    assert "folder" not in done.outputs and "`signers`" in done.commands[0]
    assert ["symbolic link" in line for line in done.commands] == [False, True, True]


def test_without_a_sandbox_nothing_is_replayed(witness, workspace, packed, tmp_path):
    shutil.copy(packed.file, workspace)
    (tmp_path / "bin").mkdir()
    os.symlink(shutil.which("bash"), tmp_path / "bin/bash")
    done = witness({"PATH": str(tmp_path / "bin"), "DOCKER_HOST": f"unix://{tmp_path}/absent"}, signers=packed.signer)
    assert (done.code, done.outputs["reason"], done.outputs["reproduced"]) == (1, "no-sandbox", "0"), done.log
    assert "folder" not in done.outputs and "--sandbox none" not in done.commands[0]


@pytest.mark.parametrize(
    ("inputs", "said"),
    [
        ({"key": ""}, "`key` is empty"),
        ({"any_signer": "false"}, "name the authors"),
        ({"signers": WITNESS}, "contradict"),
        ({"sandbox": "none"}, "auto, bwrap or docker"),
        ({"arguments": "--sandbox=none"}, "cannot hold --sandbox"),
        ({"arguments": "--no-replay"}, "cannot hold --no-replay"),
        ({"exhibits": "*.exf"}, "matches '*.exf'"),
        ({"exhibits": ".."}, "is outside"),
        ({"mode": "pack"}, "goes with `mode: witness`"),
        ({"mode": "cosign"}, "pack or witness"),
    ],
)
def test_a_broken_set_up_fails_the_step(witness, inputs, said):
    done = witness(**{"any_signer": "true"} | inputs)
    assert (done.code, done.summary, done.outputs) == (1, "", {})
    [error] = done.commands
    assert error.startswith("::error title=exf::") and said in error
