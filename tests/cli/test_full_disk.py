"""A small tmpfs stands for the full disk. It lives in a mount namespace that bubblewrap makes for any user."""

import os
import shlex
import subprocess

import pytest

from exhibit_format.errors import CannotRun
from tests.ecosystems.contract import needs
from tests.ecosystems.go.projects import Proxy, go_file, plan_for
from tests.ecosystems.shops import GO
from tests.helpers.cli import COMMAND, Done, User
from tests.helpers.exhibits import key, small_exhibit
from tests.helpers.exports import collect
from tests.helpers.repos import make_repo
from verifier.keys.signing import generate_key
from verifier.support.errors import refuse_full_disk

KIB, MIB = 1 << 10, 1 << 20

# The command runs with only so many bytes free. What it leaves is copied out, since the tmpfs goes with the namespace.
SCRIPT = """
cp -a "$disk.before/." "$disk" || exit 99
head -c $(($(df -B1 --output=avail "$disk" | tail -1) - free)) /dev/zero > "$disk/filler"
{command}
code=$?
rm "$disk/filler" && cp -a "$disk" "$disk.after" || exit 99
exit $code
"""


class Disk:
    def __init__(self, folder):
        self.path = folder
        folder.mkdir()

    def run(self, user, free, *args, **variables):
        """Afterwards `path` holds what the command left there, on an ordinary disk."""
        before = self.path.rename(f"{self.path}.before")
        self.path.mkdir()
        script = SCRIPT.format(command=shlex.join([*COMMAND, *map(str, args), "--json"]))
        mounts = ["--dev-bind", "/", "/", "--size", str(128 * MIB), "--tmpfs", self.path]
        env = user.environment(disk=str(self.path), free=str(free), **variables)
        done = subprocess.run(["bwrap", *mounts, "sh", "-c", script], env=env, capture_output=True, text=True)
        before.rename(f"{self.path}.{free}")
        os.replace(f"{self.path}.after", self.path)
        assert "Traceback" not in done.stderr, done.stderr
        return Done(done.returncode, done.stdout, done.stderr)

    def files(self):
        return {path: path.read_bytes() for path in self.path.rglob("*") if path.is_file()}


@pytest.fixture
def disk(tmp_path):
    return Disk(tmp_path / "disk")


def assert_no_space(done):
    assert done.result == (5, "cannot-run", "no-space"), done.stderr
    assert done.stderr.count("no-space") == 1


def test_under_the_output_of_pack(exf, disk, shop):
    (disk.path / "fix.exf").write_bytes(b"the old file")
    before = disk.files()
    assert_no_space(disk.run(exf, MIB, "pack", "--repo", shop, "--reruns", 1, "-o", disk.path / "fix.exf", "--force"))
    assert disk.files() == before


def test_under_an_exhibit_that_is_witnessed(exf, disk):
    small_exhibit(disk.path / "fix.exf", key("author"))
    before, trusting = disk.files(), ["--signer", key("author").public_key.fingerprint]
    assert_no_space(disk.run(exf, 4 * KIB, "witness", disk.path / "fix.exf", "--no-replay", *trusting))
    assert disk.files() == before


def test_under_a_collection(exf, disk, tmp_path):
    curator, files = generate_key(exf.home / "key"), [tmp_path / "a.exf", tmp_path / "b.exf"]
    for file in files:
        small_exhibit(file, curator, name=file.stem)
    assert exf("collect", disk.path / "all", files[0]).code == 0
    for free in range(0, 64 * KIB, 8 * KIB):
        before = disk.files()
        if (done := disk.run(exf, free, "collect", disk.path / "all", files[1])).code == 0:
            break
        assert_no_space(done)
        assert before.items() <= disk.files().items()
    assert (free > 0, done.data["count"]) == (True, 2)
    assert exf("verify", disk.path / "all", "--no-replay").code == 0


@pytest.mark.parametrize(
    ("line", "free"),
    [
        ("unpack fix.exf", 0),
        ("unpack fix.exf", 24 * KIB),  # git is the one that fails
        ("export bag set -o", 24 * KIB),
        ("extract set one -o", 0),
    ],
)
def test_the_output_is_named_and_nothing_of_it_is_left(exf, disk, tmp_path, monkeypatch, line, free):
    monkeypatch.chdir(tmp_path)
    small_exhibit(tmp_path / "fix.exf", key("author"))
    collect(tmp_path / "set", one={})
    done = disk.run(exf, free, *line.split(), disk.path / "out", "--any-signer")
    assert_no_space(done)
    assert done.data["message"] == f"the disk that holds {disk.path / 'out'} is full"
    assert "cache" not in done.data["hint"]
    assert os.listdir(disk.path) == []


def test_under_a_manifest_that_has_room_only_for_its_rule(exf, disk, shop):
    argv = ["mine", shop, "-o", disk.path / "fixes.csv", "--force"]
    for name in ("fixes.csv", "fixes.csv.rule.json"):
        (disk.path / name).write_text("the old file")
    before = disk.files()
    assert_no_space(disk.run(exf, os.sysconf("SC_PAGE_SIZE"), *argv))
    assert disk.files() == before


def test_under_a_batch(exf, disk, shop):
    (manifest := shop.with_name("fixes.csv")).write_text("id,repo,fixed\nfix,shop,HEAD\n")
    argv = ["batch", manifest, "-o", disk.path / "all", "--reruns", 1]
    assert_no_space(disk.run(exf, MIB, *argv))
    assert exf(*argv).code == 0
    assert exf("verify", disk.path / "all", "--no-replay").code == 0


@pytest.mark.slow
def test_under_the_cache(private_home, disk, shop):
    author = User(private_home)
    (author.home / "cache").symlink_to(disk.path)
    for free in (0, 24 * MIB):
        assert_no_space(disk.run(author, free, "pack", "--repo", shop, "--reruns", 1, "-o", shop / "fix.exf"))
    assert author.pack(shop).data["verdict"] == "VERIFIED"


def test_under_the_live_page(private_home, disk, shop):
    (private_home / "cache").symlink_to(disk.path)
    (manifest := shop.with_name("fixes.csv")).write_text("id,repo,fixed\nfix,shop,HEAD\n")
    argv = ["batch", manifest, "-o", shop.with_name("all"), "--watch"]
    assert_no_space(disk.run(User(private_home), 4 * KIB, *argv))


def test_under_the_temporary_folder(exf, disk, shop):
    """With no room at all, Python would pass over TMPDIR for the next place on its list."""
    argv = ["pack", "--repo", shop, "--reruns", 1, "-o", shop / "fix.exf"]
    assert_no_space(disk.run(exf, 4 * KIB, *argv, TMPDIR=str(disk.path)))
    assert not disk.files()


@needs("go")
def test_under_the_modules_that_go_downloads(exf, cache, disk, tmp_path, monkeypatch):
    """Go reports this as an error of one package, as it does a fault in the project's code."""
    module = "example.org/tax"
    sums = Proxy(tmp_path, monkeypatch).publish(module, "v1.0.0", {"tax.go": "package tax\n" + "\n" * MIB})
    files = {"go.mod": f"{GO.files['go.mod']}require {module} v1.0.0\n", "go.sum": sums, "tax.go": go_file("", module)}
    make_repo(tmp_path / "shop", GO.buggy | files, GO.fixed | files)
    plan_for(cache, [GO.test_path], GO.fixed)  # capturing the toolchain would fill the disk first
    argv = ["pack", "--repo", tmp_path / "shop", "-o", tmp_path / "fix.exf"]
    done = disk.run(exf, 512 * KIB, *argv, TMPDIR=str(disk.path))
    assert_no_space(done)
    assert done.data["message"].startswith("go found a disk full")


@pytest.mark.parametrize(
    "line",
    [
        "npm error nospc ENOSPC: no space left on device, write",
        "error: No space left on device (os error 28)",
        "fatal: write error: Disk quota exceeded",
    ],
)
def test_another_programs_full_disk_is_named_unless_it_is_a_servers(line):
    with pytest.raises(CannotRun, match="no-space") as caught:
        refuse_full_disk("it", f"warning: something else\n{line}\n")
    assert caught.value.message == f"it found a disk full: {line}"
    refuse_full_disk("it", f"remote: {line}\n")
