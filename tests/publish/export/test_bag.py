import json
import re
import shlex
import subprocess

import bagit
import pytest
import yaml
from datacite import schema45
from markdown_it import MarkdownIt
from rocrate.rocrate import ROCrate

from tests.helpers.cli import call
from tests.helpers.collections import CURATOR
from tests.helpers.exhibits import cosign, key
from tests.helpers.exports import collect, trusting
from tests.publish.export.instance import real_instance
from verifier.publish.browser import PAGE

PERSON = "Carberry, Josiah <0000-0002-1825-0097>"  # ORCID's own fictitious example
CITED = ("--creator", PERSON, "--creator", "Example Lab", "--license", "cc-by-4.0", "--publisher", "Example Press")


def export(folder, bag, *options):
    return trusting("export", "bag", folder, "-o", bag, *options)


def typed_commands(bag):
    return [
        shlex.split(line)
        for line in re.search(r"```sh\n(.*?)```", (bag / "README.md").read_text(), re.S)[1].splitlines()
    ]


@pytest.mark.parametrize("options", [(), (*CITED, "--doi", "10.5072/example.1", "--title", "Fixes: “ü” #1")])
def test_each_format_is_valid(tmp_path, options):
    folder, bag = collect(collect(tmp_path / "set", one={}), two={}), tmp_path / "bag"
    assert export(folder, bag, *options).code == 0
    assert bagit.Bag(str(bag)).validate() and bagit.Bag(str(bag)).version_info == (1, 0)
    schema45.validator.validate(json.loads((bag / "data/datacite.json").read_bytes()))
    payload = {str(path.relative_to(bag / "data")) for path in (bag / "data").rglob("*") if path.is_file()}
    assert {each.id for each in ROCrate(bag / "data").data_entities} == payload - {"ro-crate-metadata.json"}
    assert (bag / "data/verify.html").read_bytes() == PAGE.read_bytes()
    authors = yaml.safe_load((bag / "data/CITATION.cff").read_bytes())["authors"]
    person = {"family-names": "Carberry", "given-names": "Josiah", "orcid": "https://orcid.org/0000-0002-1825-0097"}
    assert authors == ([person, {"name": "Example Lab"}] if options else [{"name": "anonymous"}])


def test_the_commands_in_the_readme_replay_the_bag(shared_folder, cache, exf, tmp_path):
    bag = tmp_path / "bag"
    assert export(real_instance(shared_folder, cache).collection, bag).code == 0
    checksums, judging, replaying, _ = typed_commands(bag)
    subprocess.run(checksums, cwd=bag, check=True)
    assert exf(*judging[1:], cwd=bag).code == 0
    assert exf(*replaying[1:], "--json", cwd=bag).lines[0]["replay"] == "reproduced"
    assert bagit.Bag(str(bag)).validate()
    [entry] = json.loads((bag / "data/exhibits.json").read_bytes())
    assert entry["seconds"] > 0 and re.fullmatch("swh:1:rev:[0-9a-f]{40}", entry["swhids"]["fixed"][0])


def test_only_what_is_signed_is_taken(tmp_path):
    folder, bag = collect(tmp_path / "set", one={}), tmp_path / "bag"
    cosign(next((folder / "members").glob("*.exf")), key("witness"))
    for name in ("batch.log", "members/stray.exf", f"blobs/{'0' * 64}", "indexes/old.json"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("private-remark")
    with (folder / "members.txt").open("a") as listing:
        listing.write("private-remark\n")
    assert export(folder, bag).code == 0
    assert not any(b"private-remark" in path.read_bytes() for path in bag.rglob("*") if path.is_file())
    keys = {path.name: path.read_text().strip() for path in (bag / "data/keys").glob("*.pub")}
    assert keys["witness-1.pub"] == key("witness").public_key.openssh
    assert keys["curator-1.pub"] == keys["author-1.pub"] == CURATOR.public_key.openssh


def test_a_claim_stays_text_and_a_partial_member_is_pointed_out(tmp_path, monkeypatch):
    claim = "<script>x</script> | ![a](http://example.org/a)\n# {title}"
    folder = collect(tmp_path / "set", one={"text": claim, "fixed": None, "expect": "AssertionError"})
    assert "1 PARTIAL" in export(folder, tmp_path / "bag").data["warnings"][-1]
    page = MarkdownIt().enable("table").render((tmp_path / "bag/README.md").read_text())
    assert "<td>&lt;script&gt;x&lt;/script&gt; | ![a](http://example.org/a) # {title}</td>" in page
    monkeypatch.chdir(tmp_path / "bag")
    assert call(*typed_commands(tmp_path / "bag")[1][1:]).code == 0


@pytest.mark.parametrize("command", [("export", "bag", "-o"), ("export", "swebench", "-o"), ("mirror", "push")])
def test_nothing_is_written_of_an_untrusted_or_damaged_collection(tmp_path, command):
    folder = collect(tmp_path / "set", one={})
    args = (*command[:2], folder, *command[2:], tmp_path / "out.jsonl")
    assert call(*args, "--json").data["status"] == "untrusted"
    next((folder / "blobs").iterdir()).write_bytes(b"other")
    assert trusting(*args).result == (3, "rejected", "digest-mismatch")
    assert list(tmp_path.iterdir()) == [folder]


def test_force_replaces_a_bag_and_nothing_else(tmp_path):
    folder, bag, other = collect(tmp_path / "set", one={}), tmp_path / "bag", tmp_path / "other"
    assert export(folder, bag).code == 0
    assert export(folder, bag).data["reason"] == "output-exists"
    assert export(collect(folder, two={}), bag, "--force").data["count"] == 2
    assert export(bag / "data/collection", bag, "--force").data["reason"] == "cannot-write"
    (other / "thesis").mkdir(parents=True)
    assert export(folder, other, "--force").data["reason"] == "output-exists"


@pytest.mark.parametrize(
    "option",
    [("--creator", "A, B <0000-0002-1825-0098>"), ("--creator", " "), ("--license", "free"), ("--doi", "1234")],
)
def test_bad_citations(tmp_path, option):
    assert export(tmp_path, tmp_path / "bag", *option).result == (2, "usage", "bad-option")


@pytest.mark.parametrize(
    ("given", "fields"),
    [
        ("cc-by-4.0", {"license": "CC-BY-4.0"}),
        ("GPL-3.0-or-later", {"license": "GPL-3.0-or-later"}),
        ("CDLA-Permissive-2.0", {"license-url": "https://spdx.org/licenses/CDLA-Permissive-2.0"}),
        ("CC-BY-3.0-DE", {"license-url": "https://spdx.org/licenses/CC-BY-3.0-DE"}),
        ("MIT AND Zlib", {}),
    ],
)
def test_the_citation_file_has_only_a_licence_id_that_its_schema_knows(tmp_path, given, fields):
    assert export(collect(tmp_path / "set", one={}), tmp_path / "bag", "--license", given).code == 0
    citation = yaml.safe_load((tmp_path / "bag/data/CITATION.cff").read_bytes())
    assert {name: value for name, value in citation.items() if name.startswith("license")} == fields
