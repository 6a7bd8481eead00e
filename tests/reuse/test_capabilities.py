"""A command that needs an optional capability says `cannot-run` where the ecosystem lacks it."""

import json

import pytest

from tests.helpers.exports import collect
from verifier.cli.main import run
from verifier.ecosystems import registry


@pytest.fixture
def without_capabilities(exf, monkeypatch, capsys):
    """Run a command in this process, in which Python has no optional capability."""
    monkeypatch.delitem(registry.CAPABILITIES, "cpython")

    def call(*args):
        code = run(list(map(str, args)))
        return code, capsys.readouterr().out

    return call


def assert_cannot_run(done, action):
    code, output = done
    fields = json.loads(output)
    assert (code, fields["status"], fields["reason"]) == (5, "cannot-run", "missing-capability")
    assert fields["message"] == f"exf cannot {action} for this kind of project"


@pytest.mark.parametrize(
    ("command", "action"),
    [("drift", "find drift"), ("retest", "run an exhibit's tests on other code")],
)
def test_a_command_on_other_code_cannot_run(without_capabilities, packed, command, action):
    done = without_capabilities(command, packed.file, "--repo", packed.repo, "--any-signer", "--json")
    assert_cannot_run(done, action)


def test_strength_cannot_run(without_capabilities, packed):
    assert_cannot_run(without_capabilities("strength", packed.file, "--any-signer", "--json"), "make mutants")


def test_minimizing_cannot_run(without_capabilities, packed, tmp_path):
    output = tmp_path / "small.exf"
    options = ["--key", packed.key, "--reruns", 1, "--minimize", "-o", output, "--json"]
    assert_cannot_run(without_capabilities("pack", "--repo", packed.repo, *options), "minimize tests")
    assert not output.exists()


def test_the_export_cannot_run(without_capabilities, tmp_path):
    collect(tmp_path / "collection", shop={})
    output = tmp_path / "rows.jsonl"
    done = without_capabilities("export", "swebench", tmp_path / "collection", "-o", output, "--any-signer", "--json")
    assert_cannot_run(done, "export SWE-bench instances")
    assert not output.exists()


def test_a_report_still_shows_the_test(without_capabilities, packed):
    code, page = without_capabilities("show", packed.file, "--html", "--any-signer")
    assert code == 0
    listing = page.partition('id="test"')[2].partition("<details")[0]  # the diff of the tests follows it
    assert "test_it" in listing and "stock" in listing
