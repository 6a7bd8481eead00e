"""Checking a record should take no longer than its peers, and most of its time is imports."""

from importlib.util import find_spec

import pytest

SLOW_LIBRARIES = {
    *("pydantic", "rich", "docker", "jsonschema", "cryptography", "jinja2", "requests", "yaml", "packaging"),
    *("ctypes", "concurrent", "pickle"),
}
OUR_UNUSED_MODULES = {
    "verifier.agents",
    "verifier.cli.pack_options",
    "verifier.collection",
    "verifier.ecosystems.drift",
    "verifier.ecosystems.python.install",
    "verifier.ecosystems.python.plan",
    "verifier.pack",
    "verifier.publish.export",
    "verifier.publish.inspection",
    "verifier.publish.mirror",
    "verifier.publish.reports",
    "verifier.reuse",
    "verifier.sandbox.base",
    "verifier.sandbox.bubblewrap",
    "verifier.sandbox.job",
    "verifier.trial.harness",
    "verifier.verify.replay",
}


@pytest.mark.parametrize("name", sorted(OUR_UNUSED_MODULES))
def test_each_forbidden_module_exists(name):
    """After a move, the old name would match nothing, and the next test would pass whatever was loaded."""
    spec = find_spec(name)
    assert spec and spec.origin  # a folder with only stale bytecode is found too, but has no origin


def test_verifying_a_record_loads_nothing_that_it_does_not_use(exf, packed):
    done = exf("verify", packed.file, "--signer", packed.signer, "--no-replay", env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.code == 0
    assert "exhibit_format.git.packs" in loaded
    assert loaded & (SLOW_LIBRARIES | OUR_UNUSED_MODULES) == set()
