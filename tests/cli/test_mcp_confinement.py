"""What a request may name, and how large a reply may be."""

import json
import shutil

import pytest

from exhibit_format.envelope.private_keys import PrivateKey
from exhibit_format.errors import ExhibitError
from tests.helpers.cli import BUGGY
from tests.helpers.exhibits import small_exhibit
from tests.helpers.repos import git, make_repo, write_files
from verifier.cli.mcp.calls import read_request
from verifier.cli.mcp.replies import MAX_REPLY_BYTES, reply_of
from verifier.cli.mcp.root import Root


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    make_repo(folder := tmp_path_factory.mktemp("template"), BUGGY)
    return folder


@pytest.fixture
def root(tmp_path, template):
    """Beside it lies a repository whose name starts with the root's."""
    shutil.copytree(template, tmp_path / "root-beside")
    folder = write_files(shutil.copytree(template, tmp_path / "root"), {"a.exf": "", "blobs/x": ""})
    (folder / "out").symlink_to("../root-beside")
    (folder / "dangling.exf").symlink_to("absent.exf")
    (folder / "blobs/y").symlink_to("../../root-beside/shop.py")
    return folder


def refusal(root, tool, **arguments):
    try:
        read_request(tool, arguments).arguments(Root(root))
    except ExhibitError as error:
        return error.reason
    return None


PLACES = {
    "pack": ("repo", "buggy", "fixed", "base", "output"),
    "verify": ("file", "signer", "blobs"),
    "show": ("file",),
    "retest": ("file", "repo", "at", "patch", "blobs", "output"),
    "drift": ("file", "repo", "at"),
}


@pytest.mark.parametrize(("tool", "name"), [(tool, name) for tool, names in PLACES.items() for name in names])
@pytest.mark.slow
def test_no_parameter_leads_outside(root, tool, name):
    for place in ("../root-beside", f"{root}-beside/shop.py", "out/new.exf", "out/..", "~", "file:///absent"):
        arguments = ({} if tool == "pack" else {"file": "a.exf"}) | {name: [place] if name == "blobs" else place}
        assert refusal(root, tool, **arguments) == "outside-root", place


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"fixed": "HEAD~0", "buggy": "./blobs", "with": ["pytest<9"], "python": "3.12", "output": "b.exf"}, None),
        ({"fixed": "--output=x"}, "bad-option"),
        ({"claim": "a\0b"}, "bad-option"),
        ({"python": "/usr/bin/python3"}, "bad-option"),
        ({"python": "python3"}, "bad-option"),
        ({"programs": ["git"]}, None),
        ({"programs": ["./git"]}, "bad-option"),
        ({"with": ["x @ file:///absent/x-1-py3-none-any.whl"]}, "bad-requirement"),
        ({"with": ["x-1-py3-none-any.whl"]}, "bad-requirement"),
        ({"with": ["./x"]}, "bad-requirement"),
        ({"with": ["-r other.txt"]}, "bad-requirement"),
        ({"output": "a.exf"}, "output-exists"),
        ({"output": "dangling.exf"}, "output-exists"),
        ({"output": "conftest.py"}, "cannot-write"),
        ({"output": ".git/refs/heads/a.exf"}, "cannot-write"),
    ],
)
def test_what_pack_takes(root, arguments, reason):
    assert refusal(root, "pack", **arguments) == reason


def test_links_among_blobs_stay_inside(root):
    assert refusal(root, "verify", file="a.exf", blobs=["blobs"]) == "outside-root"
    write_files(root, {"members/a.exf": ""})
    assert refusal(root, "verify", file="members/a.exf") == "outside-root"


def test_naming_a_signer_narrows(root):
    author = PrivateKey.generate()
    small_exhibit(root / "a.exf", author)
    write_files(root, {"author.pub": author.public_key.openssh, "other.pub": PrivateKey.generate().public_key.openssh})
    assert refusal(root, "verify", file="a.exf", signer="author.pub") is None
    assert refusal(root, "verify", file="a.exf", signer="other.pub") == "unknown-signer"


def test_a_repository_above_the_root_is_refused(root):
    assert refusal(root / "blobs", "pack") == "outside-root"


@pytest.mark.parametrize(
    "files",
    [
        {"vendor/.git": "gitdir: ../../root-beside/.git\n"},
        {".git/commondir": "../../root-beside/.git\n"},
        {".git/objects/info/alternates": "../../../root-beside/.git/objects\n"},
        {".git/objects/info/alternates": '"../../../root-beside/.git/objects"\n'},
        {".git/objects/info/alternates": "../../hop\n", "hop/info/alternates": "../../root-beside/.git/objects"},
        {".git/config": "[core]\nrepositoryformatversion = 0\nworktree = ../../root-beside\n"},
        {".git/config": "[include]\npath = ../../root-beside/.git/config\n"},
    ],
)
def test_a_repository_cannot_point_outside(root, files):
    write_files(root, files)
    assert refusal(root, "pack") == "outside-root"


@pytest.mark.parametrize("part", [".git", ".git/objects"])
def test_a_repository_cannot_link_outside(root, part):
    shutil.rmtree(root / part)
    (root / part).symlink_to(root.with_name("root-beside") / part)
    assert refusal(root, "pack") == "outside-root"


def test_repositories_may_share_within_the_root(root):
    git(root, "worktree", "add", "--quiet", "linked")
    git(root, "clone", "--quiet", "--shared", ".", "shared")
    git(root, "config", "include.path", "../.gitconfig")
    write_files(root / ".git/hooks", {})
    (root / ".git/hooks/pre-commit").symlink_to("/usr/bin/true")
    assert [refusal(root, "pack", repo=name) for name in (".", "linked", "shared")] == [None] * 3


@pytest.mark.parametrize(
    "value", ["\udcff\u202e" * 50_000, ["x"] * 50_000, {f"{n}" * 999: [["y" * 999] * 9] for n in range(50)}], ids=type
)
def test_a_reply_of_any_shape_fits_and_says_so(value):
    text = reply_of({"status": "ok", "claim": "short", "large": value}).text
    reply = json.loads(text)
    assert text.isascii() and len(text) <= MAX_REPLY_BYTES
    assert (reply["status"], reply["truncated"], reply["untrusted"]["claim"]) == ("ok", ["large"], "short")
