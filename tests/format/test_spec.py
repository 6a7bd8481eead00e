"""The specification says what the code does."""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import get_args

import pytest
from jsonschema import Draft202012Validator, ValidationError

from exhibit_format import limits
from exhibit_format.model.flip import Reason
from exhibit_format.model.flip2 import Reason2
from spec import generate_example, generate_schemas
from tests.helpers.exhibits import (
    BUGGY_FILES,
    FIXED_FILES,
    cosign,
    key,
    members_of,
    resign,
    small_exhibit,
    validate_against_schemas,
    write_members,
)
from tests.helpers.format import opened
from tests.helpers.repos import git

SPEC = generate_example.FOLDER
PAGES = {path.name: path.read_text(encoding="utf-8") for path in SPEC.glob("*.md")}


def test_the_schemas_have_not_drifted():
    committed = {path.name: path.read_text(encoding="utf-8") for path in generate_schemas.FOLDER.iterdir()}
    assert committed == generate_schemas.schemas(), "run python -m spec.generate_schemas"
    for text in committed.values():
        Draft202012Validator.check_schema(json.loads(text))


def test_the_schemas_tell_good_from_bad(exhibit, author):
    cosign(exhibit, key("witness"))
    validate_against_schemas(exhibit)
    resign(exhibit, author, lambda statement: statement["predicate"]["claim"].update(reruns=0))
    with pytest.raises(ValidationError):
        validate_against_schemas(exhibit)


def test_every_field_of_the_models_is_in_the_text():
    schemas = [json.loads(text) for text in generate_schemas.schemas().values()]
    parts = [part for schema in schemas for part in (schema, *schema.get("$defs", {}).values())]
    pages = (text for name, text in PAGES.items() if name not in ("example.md", "rationale.md", "recipe.md"))
    written = set(re.findall(r"[`.](\w+)(?=`)", "".join(pages)))
    assert {field for part in parts for field in part["properties"]} <= written


def test_the_example_has_not_drifted(tmp_path):
    generate_example.write_example(path := tmp_path / "example.exf")
    assert path.read_bytes() == (SPEC / "example.exf").read_bytes(), "run python -m spec.generate_example"
    assert generate_example.page(path) == PAGES["example.md"]


def test_the_limits_are_those_of_the_code():
    rows = re.findall(r"^\| `([A-Z_]+)` \| ([0-9,]+) \|", PAGES["codes.md"], re.MULTILINE)
    coded = {name: value for name, value in vars(limits).items() if name.isupper() and "_" in name}
    assert {name: int(value.replace(",", "")) for name, value in rows} == coded


def test_every_reason_of_the_code_is_listed_with_its_status():
    source = "".join(path.read_text(encoding="utf-8") for path in Path(limits.__file__).parent.rglob("*.py"))
    statuses = {"Rejected": "rejected", "Untrusted": "untrusted", "CannotRun": "cannot-run"}
    raised = {(code, statuses[kind]) for kind, code in re.findall(rf'({"|".join(statuses)})\(\s*"([a-z-]+)"', source)}
    assert raised == set(re.findall(r"^\| `([a-z-]+)` \| `([a-z-]+)` \|", PAGES["codes.md"], re.MULTILINE))
    judged = re.findall(r"^\| \*\*\[V\d+\]\*\* \| `([a-z-]+)`", PAGES["flip.md"], re.MULTILINE)
    assert tuple(judged) == get_args(Reason)
    judged_later = re.findall(r"^\| \*\*\[H\d+\]\*\* \| `([a-z-]+)`", PAGES["flip2.md"], re.MULTILINE)
    assert {*judged, *judged_later} == set(get_args(Reason2))


def test_every_tag_is_defined_once():
    text = "".join(PAGES.values())
    defined = re.findall(r"\*\*\[([A-Z]{1,2}\d+)\]\*\*", text)
    cited = set(re.findall(r"\[([A-Z]{1,2}\d+)\]", text))
    assert sorted(defined) == sorted(cited)


def follow_recipe(exhibit, signer):
    (folder := exhibit.parent / "work").mkdir()
    (public := exhibit.parent / "author.pub").write_text(f"{signer.public_key.openssh} a comment\n")
    script = "".join(re.findall(r"```sh\n(.*?)```", PAGES["recipe.md"], re.DOTALL))
    env = {"PATH": os.environ["PATH"], "EXHIBIT": str(exhibit), "AUTHOR": str(public)}
    return subprocess.run(["sh", "-c", script], cwd=folder, env=env, capture_output=True, text=True)


@pytest.mark.parametrize("hash_format", ["sha1", "sha256"])
@pytest.mark.slow
def test_the_recipe_recovers_both_commits(tmp_path, author, hash_format):
    exhibit_id = small_exhibit(path := tmp_path / "a.exf", author, hash_format=hash_format)
    done, repo = follow_recipe(path, author), tmp_path / "work" / "source"
    assert done.returncode == 0, done.stderr
    assert f"exhibit {exhibit_id}\n" in done.stdout
    git(repo, "fsck", "--strict")
    for state, files in (("buggy", BUGGY_FILES), ("fixed", FIXED_FILES)):
        git(repo, "checkout", "--quiet", state)
        assert git(repo, "rev-parse", "HEAD") == opened(path).states[state].commit
        assert {name: (repo / name).read_bytes() for name in git(repo, "ls-files").split()} == files


def test_the_recipe_stops_at_another_key(exhibit):
    done = follow_recipe(exhibit, key("stranger"))
    assert done.returncode != 0
    assert "Signature Verification Failure" in done.stdout


def test_the_recipe_stops_at_a_replaced_pack(exhibit, author, tmp_path):
    envelope, blobs, _ = members_of(exhibit)
    write_members(exhibit, envelope, dict.fromkeys(blobs, b"replaced"), {})
    assert follow_recipe(exhibit, author).returncode != 0
    assert not (tmp_path / "work" / "source").exists()


def test_the_sections_are_in_the_order_of_the_contents_table():
    listed = re.findall(r"^\| §.*\| (?:this one|\[(\S+\.md)\])", PAGES["exhibit.md"], re.MULTILINE)
    text = "".join(PAGES[name or "exhibit.md"] for name in listed)
    numbers = [int(number) for number in re.findall(r"^## (\d+)\. ", text, re.MULTILINE)]
    assert numbers == list(range(1, len(numbers) + 1))
    cited = set(re.findall(r"§(\d+(?:\.\d+)?)", text))
    assert cited - set(re.findall(r"^###? (\d+(?:\.\d+)?)", text, re.MULTILINE)) == set()
