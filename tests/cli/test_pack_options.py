"""Each option of `pack` is declared once, and is accepted in the places that it names and in no others."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import pytest
import typer
from typer.main import get_command

from exhibit_format.errors import UsageError
from tests.helpers.declared import tree_of
from tests.helpers.repos import git
from verifier.batch.manifest import read_manifest
from verifier.cli.main import build_app
from verifier.cli.mcp.calls import read_request
from verifier.cli.mcp.root import Root
from verifier.cli.options import spread_groups
from verifier.cli.pack_options import AllPackOptions, SharedPackOptions
from verifier.pack.request import PackRequest, options_for
from verifier.pack.settings import read_settings
from verifier.support.declared_options import Kind, Place

OPTIONS = options_for(Place.EVERYWHERE)


class Sample(NamedTuple):
    written: object
    value: object


def as_written(written):
    return Sample(written, tuple(written) if isinstance(written, list) else written)


SAMPLES = {
    Kind.FLAG: as_written(True),
    Kind.COUNT: as_written(3),
    Kind.WORD: as_written("word"),
    Kind.PROSE: as_written("Some words"),
    Kind.DATE: Sample("2025-01-31", datetime(2025, 1, 31, 23, 59, 59, tzinfo=UTC)),
    Kind.NAMES: as_written(["a", "b"]),
    Kind.VARIABLES: Sample(["A=b=c"], {"A": "b=c"}),
    Kind.ARGUMENTS: as_written(["-k", "a or b"]),
    Kind.COMMAND: Sample("make 'a b'", ("make", "a b")),
    Kind.COMMANDS: Sample(["cmake -B out", "make"], (("cmake", "-B", "out"), ("make",))),
    Kind.TESTS: as_written(["tests/test_a.py::test_b"]),
    Kind.TEST_FILES: as_written(["data", "!tests/tool.py"]),
    Kind.TREE_PATHS: as_written(["app"]),
    Kind.REPOSITORY: as_written("shop"),
    Kind.STATE: as_written("v1"),
    Kind.TOOLCHAIN: as_written("3.12"),
    Kind.REQUIREMENTS: as_written(["six<2"]),
    Kind.PROGRAMS: as_written(["git"]),
    Kind.SERVICES: as_written(["redis"]),
    Kind.FILES: Sample(["ci.txt"], (Path("ci.txt"),)),
    Kind.HOST_FOLDER: Sample("venv", Path("venv")),
    Kind.IMAGE: as_written("python:3.12"),
}
# These options take only a few words.
CHOICES = {"waivers": as_written(["new-name", "data-only"]), "rules": as_written("flip/1")}


def declared_for(place):
    return pytest.mark.parametrize("field", options_for(place))


def not_declared_for(place):
    return pytest.mark.parametrize("field", [field for field in OPTIONS if field not in options_for(place)])


def sample(field):
    return CHOICES.get(field) or SAMPLES[OPTIONS[field].kind]


def request_with(field):
    return PackRequest().with_options({field: sample(field).value})


def flags(field):
    flag, written = f"--{OPTIONS[field].name}", sample(field).written
    if written is True:
        return [flag]
    return [f"{flag}={each}" for each in (written if isinstance(written, list) else [written])]


def parse(argv, group=AllPackOptions):
    requests = []

    def command(*, given: group):
        requests.append(given.request())

    app = typer.Typer()
    app.command()(spread_groups(command))
    app(argv, standalone_mode=False)
    return requests[0]


def flags_of(command):
    parameters = get_command(build_app(command)).commands[command].params
    return {flag for parameter in parameters for flag in parameter.opts}


def settings_with(field):
    line = f"{OPTIONS[field].name} = {json.dumps(sample(field).written)}"
    return read_settings(tree_of({"pyproject.toml": f"[tool.exf]\n{line}\n"}))


def manifest_with(row, folder, defaults=None):
    path = folder / "fixes.json"
    path.write_text(json.dumps([row]))
    return read_manifest(path, defaults or PackRequest())


def row_with(field):
    return {"repo": "shop", OPTIONS[field].name: sample(field).written}


@declared_for(Place.PACK)
def test_a_flag_of_pack_fills_its_field(field):
    assert f"--{OPTIONS[field].name}" in flags_of("pack")
    assert parse(flags(field)) == request_with(field)


@declared_for(Place.OTHER_COMMANDS)
def test_a_flag_of_the_other_commands_fills_its_field(field):
    for command in ("batch", "import", "investigate"):
        assert f"--{OPTIONS[field].name}" in flags_of(command)
    assert parse(flags(field), SharedPackOptions) == request_with(field)


@declared_for(Place.SETTINGS)
def test_a_setting_fills_its_field(field):
    expected = request_with(field)
    if OPTIONS[field].kind is Kind.FILES:  # a Path would be a file on the host
        expected = expected.with_options({field: tuple(sample(field).written)})
    assert settings_with(field).complete(PackRequest()) == expected


@not_declared_for(Place.SETTINGS)
def test_no_other_option_is_a_setting(field):
    with pytest.raises(UsageError, match="has no setting"):
        settings_with(field)


@declared_for(Place.MANIFEST)
def test_a_column_fills_its_field(field, tmp_path):
    [fix] = manifest_with(row_with(field), tmp_path).fixes
    assert fix.request == request_with(field).with_options({"repo": "shop"})


@not_declared_for(Place.MANIFEST)
def test_no_other_option_is_a_column(field, tmp_path):
    manifest = manifest_with(row_with(field), tmp_path)
    assert manifest.fixes[0].request == PackRequest(repo="shop")
    assert "is ignored" in manifest.notes[0]


@declared_for(Place.MCP)
def test_an_mcp_argument_fills_its_field(field, tmp_path):
    git(tmp_path, "init", "-q")
    expected = request_with(field)
    if OPTIONS[field].kind is Kind.REPOSITORY:
        expected = expected.with_options({field: str(tmp_path / "shop")})
    call = read_request("pack", {field.rstrip("_"): sample(field).written})
    assert parse(call.arguments(Root(tmp_path))) == expected


@not_declared_for(Place.MCP)
def test_no_other_option_is_an_mcp_argument(field):
    with pytest.raises(UsageError, match="unknown field"):
        read_request("pack", {field.rstrip("_"): sample(field).written})


def test_a_count_has_a_maximum_and_nothing_else_does():
    for option in OPTIONS.values():
        assert (option.kind is Kind.COUNT) == bool(option.maximum), option.name


def test_no_option_has_a_value_unless_it_is_given():
    """One that did would override its setting, and change the digest of every row of a half-done batch."""
    assert not any(PackRequest().option_values().values())
    assert parse([]) == PackRequest()


def test_a_row_has_the_digest_that_the_first_release_gave_it(tmp_path):
    row = {"id": "a", "repo": "shop", "fixed": "v2", "test": "t.py::a", "env": "B=1;A=2", "with": "six", "reruns": "2"}
    row |= {"requirements": "ci.txt", "exclude_newer": "2025-01-31", "no_build": "yes", "from_venv": "venv"}
    [fix] = manifest_with(row, tmp_path, parse(["--timeout=9", "--extra=a", "--env=C=3"])).fixes
    assert fix.digest == "5b03b39a647bd4150eb4b501cbf12e03bf044e6e9331395a8150569994997a74"
