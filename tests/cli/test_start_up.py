"""Checking a record should take no longer than its peers, and most of its time is imports."""

HEAVY = {
    *("pydantic", "rich", "docker", "jsonschema", "cryptography", "jinja2", "requests", "yaml", "packaging"),
    *("ctypes", "concurrent", "pickle"),
    *(
        "verifier.pack",
        "verifier.sandbox.job",
        "verifier.ecosystems.python.install",
        "verifier.collection",
        "verifier.sandbox.bubblewrap",
    ),
}


def test_verifying_a_record_loads_nothing_that_it_does_not_use(exf, packed):
    done = exf("verify", packed.file, "--signer", packed.signer, "--no-replay", env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.code == 0
    assert "exhibit_format.git.packs" in loaded
    assert loaded & HEAVY == set()
