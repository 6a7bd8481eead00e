import hashlib
import json
import subprocess
import tarfile

import pytest

from tests.helpers.cli import call
from tests.helpers.exports import collect, trusting
from tests.publish.mirror.helpers import contents, pull, push


@pytest.fixture
def mirror(folder, tmp_path):
    assert push(folder, tmp_path / "mirror").data["state"] == "copied"
    return tmp_path / "mirror"


def add_part(mirror, name, kind=tarfile.REGTYPE, size=0, part="exf-records-0000000000000000.tar"):
    header = tarfile.TarInfo(name)
    header.type, header.size, header.linkname = kind, size, "elsewhere"
    data = header.tobuf(tarfile.GNU_FORMAT)
    (mirror / part).write_bytes(data)
    manifest = json.loads((mirror / "exf-mirror.json").read_bytes())
    manifest["parts"].append({"name": part, "size": len(data), "sha256": hashlib.sha256(data).hexdigest()})
    (mirror / "exf-mirror.json").write_text(json.dumps(manifest))


def test_a_folder_is_updated_and_pulled(folder, mirror, tmp_path):
    copy = tmp_path / "copy"
    assert push(folder, mirror).data["state"] == "unchanged"
    seen = pull(copy, mirror).data["index_id"]
    assert push(collect(folder, three={}), mirror).data["uploaded"] == 3 and len(contents(mirror)) == 4
    assert push(copy, mirror).data["reason"] == "history-diverged"
    assert pull(copy, mirror).data["reason"] == "output-exists"
    assert pull(copy, mirror, "--force", "--since", seen).data["count"] == 3
    assert contents(copy) == contents(folder)


def test_a_forced_pull_drops_no_member(folder, mirror, tmp_path):
    for copy in (collect(folder, three={}), collect(tmp_path / "another", other={})):
        before = contents(copy)
        assert pull(copy, mirror, "--force").result == (4, "untrusted", "history-diverged")
        assert contents(copy) == before
    (folder / "index.dsse.json").write_text("damaged")
    assert "would lose 1 member" in pull(folder, mirror, "--force").data["message"]


def test_a_forced_pull_keeps_local_attestations_and_other_files(folder, mirror, tmp_path):
    copy = tmp_path / "copy"
    pull(copy, mirror)
    assert trusting("witness", copy, "--no-replay").code == 0
    (copy / "notes").mkdir()
    (copy / "notes/mine.txt").write_text("mine")
    witnessed = contents(copy / "members")
    push(collect(folder, three={}), mirror)
    assert pull(copy, mirror, "--force", "--since", copy).data["count"] == 3
    assert witnessed.items() < contents(copy / "members").items()
    assert (copy / "notes/mine.txt").read_text() == "mine"


def test_a_forced_pull_mends_a_damaged_copy(folder, mirror):
    sound = contents(folder)
    for path in (folder / "index.dsse.json", next((folder / "members").iterdir())):
        path.write_text("damaged")
    assert pull(folder, mirror, "--force").code == 0
    assert contents(folder) == sound


def test_stock_tar_unpacks_the_parts(folder, mirror, tmp_path):
    (tmp_path / "copy").mkdir()
    for part in mirror.glob("*.tar"):
        subprocess.run(["tar", "-xf", part], cwd=tmp_path / "copy", check=True)
    assert contents(tmp_path / "copy") == contents(folder)


def test_what_fails_a_check_is_not_put_in_place(mirror, tmp_path):
    copy = tmp_path / "copy"
    assert call("mirror", "pull", mirror, "-o", copy, "--json").data["status"] == "untrusted"
    assert pull(copy, mirror, "--since", "0" * 64).data["reason"] == "history-diverged"
    assert pull(copy, mirror, "--max-gb", "0.000001").data["reason"] == "mirror-too-large"
    assert pull(copy, tmp_path / "absent").data["reason"] == "not-a-mirror"
    with next(mirror.glob("exf-records*")).open("r+b") as part:
        part.write(b"damage")
    assert pull(tmp_path / "other", mirror).result == (3, "rejected", "digest-mismatch")
    assert not copy.exists() and not (tmp_path / "other").exists()


@pytest.mark.parametrize(
    "part",
    [
        {"name": "../outside"},
        {"name": "batch.log"},
        {"name": "members.txt"},
        {"name": f"blobs/{'0' * 64}"},
        {"name": f"blobs/{'0' * 64}", "kind": tarfile.SYMTYPE},
        {"name": f"blobs/{'0' * 64}", "kind": tarfile.GNUTYPE_SPARSE},
        {"name": f"blobs/{'0' * 64}", "size": 2**50},
        {"name": "members.txt", "part": "paper.tar"},
    ],
)
def test_a_part_holds_only_the_collections_own_files(folder, mirror, tmp_path, part):
    add_part(mirror, **part)
    assert pull(tmp_path / "copy", mirror).result == (3, "rejected", "bad-mirror")
    assert set(tmp_path.iterdir()) == {folder, mirror}


def test_options_for_servers_are_refused(folder, mirror):
    assert push(folder, mirror, "--publish").data["reason"] == "bad-option"
    assert push(folder, folder / "mirror").data["reason"] == "cannot-write"
