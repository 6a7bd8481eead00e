"""A maturin project with crates from a mirror and from a private registry, from packing to rebuilding."""

import shutil
import subprocess
from types import SimpleNamespace

import pytest

from exhibit_format.errors import CannotRun
from exhibit_format.model.environment import Project
from tests.helpers.cli import User
from tests.helpers.crates import TOKEN, make_crate, manifest, registry, tree_of
from tests.helpers.repos import commit_all, make_repo
from verifier.ecosystems.python.plan.resolve import Resolver
from verifier.ecosystems.python.wheels import build_states, hooks
from verifier.ecosystems.python.wheels.rust import rust_manifests
from verifier.sandbox.context import Context
from verifier.toolchains.cargo_builds import with_crates
from verifier.toolchains.crates import unpack_crates
from verifier.toolchains.rustup import find_toolchain

RUST = find_toolchain()
needs_rust = pytest.mark.skipif(not (RUST and shutil.which("cc")), reason="Rust or a linker is not installed")

CRATES = {"forty": make_crate("forty", "pub const N: u8 = 40;"), "unit": make_crate("unit", "pub const N: u8 = 1;")}
PYPROJECT = """\
[build-system]
requires = ["maturin>=1.9,<2"]
build-backend = "maturin"
[project]
name = "answer"
version = "1"
[tool.maturin]
bindings = "bin"
"""
MAIN = 'fn main() { print!("{}", forty::N + unit::N * %d); }\n'
BUGGY = {
    "pyproject.toml": PYPROJECT,
    "Cargo.toml": manifest("answer", '[dependencies]\nforty = "1"\nunit = { version = "1", registry = "own" }\n'),
    "src/main.rs": MAIN % 1,
}
TEST = 'import subprocess\n\n\ndef test_it():\n    assert subprocess.check_output(["answer"]) == b"42"\n'
SETTINGS = """\
registry.global-credential-providers = ["cargo:token"]
registries.own = {{ index = "{own}", token = "{token}" }}
registries.mirror = {{ index = "{mirror}", token = "{token}" }}
source.crates-io.replace-with = "mirror"
"""


@pytest.fixture(scope="module")
def answer(tmp_path_factory, cache):
    """An exhibit of a fix that also commits the first lock file. The registries are gone afterwards."""
    folder = tmp_path_factory.mktemp("rust")
    repo = folder / "repo"
    env = {"CARGO_HOME": str(folder / "cargo")}
    author = User(folder / "author", cache)
    # A project's own settings can name a program, which must not run on the host.
    hostile = {".cargo/config.toml": f'registries.own.credential-provider = "/usr/bin/touch {folder}/ran"\n'}
    with registry({"forty": CRATES["forty"]}) as mirror, registry({"unit": CRATES["unit"]}) as own:
        (folder / "cargo").mkdir()
        (folder / "cargo/config.toml").write_text(SETTINGS.format(own=own, mirror=mirror, token=TOKEN))
        make_repo(repo, BUGGY | hostile)
        locking = [RUST.cargo, "generate-lockfile", "--manifest-path", repo / "Cargo.toml"]
        subprocess.run(locking, env=author.environment(**env), cwd="/", check=True)
        (repo / "src/main.rs").write_text(MAIN % 2)
        (repo / "test_answer.py").write_text(TEST)
        commit_all(repo)
        done = author.pack(repo, env=env)
    assert done.code == 0, done
    return SimpleNamespace(folder=folder, repo=repo, file=repo.with_suffix(".exf"), packed=done)


@pytest.mark.slow
@needs_rust
def test_crates_come_by_the_authors_settings_and_not_the_projects(answer):
    assert answer.packed.data["verdict"] == "VERIFIED"
    assert any("no Cargo.lock pins" in warning for warning in answer.packed.data["warnings"])
    assert not (answer.folder / "ran").exists()
    assert TOKEN.encode() not in answer.file.read_bytes()


@pytest.mark.slow
@needs_rust
def test_the_buggy_side_compiles_only_the_projects_own_package(answer, cache):
    logs = [log.read_text() for log in (cache.folder / "builds").glob("*/log")]
    compiled_crates = {"Compiling forty" in log for log in logs if "Compiling answer" in log}
    assert compiled_crates == {True, False}


@pytest.mark.slow
@needs_rust
def test_other_code_is_built_with_the_exhibits_crates_alone(answer, exf, tmp_path):
    repo = shutil.copytree(answer.repo, tmp_path / "repo")
    lock = repo / "Cargo.lock"
    lock.write_text(lock.read_text().replace('"forty"\nversion = "1.0.0"', '"forty"\nversion = "1.0.9"'))
    (repo / "src/main.rs").write_text(MAIN % 3)
    commit_all(repo)
    env = {"CARGO_HOME": str(tmp_path / "no-downloads")}
    done = exf("retest", answer.file, "--any-signer", "--repo", repo, "--json", env=env)
    assert done.code == 1, done
    assert "b'43' == b'42'" in done.stdout


@pytest.fixture
def build(answer, runtime, sandbox, cache):
    """Build the fixed side with some crates."""
    tree = tree_of(BUGGY | {"Cargo.lock": (answer.repo / "Cargo.lock").read_text()})
    projects = [Project(path="")]
    context = Context(sandbox.name, cache=cache)
    system, _ = Resolver(runtime, context, exclude_newer=None, date_is_soft=True).build_system([(tree, projects[0])])

    def build(crates):
        unpacked = unpack_crates({f"{name}-1.0.0.crate": content for name, content in crates.items()}, cache)
        return build_states({"fixed": tree}, projects, with_crates(system, unpacked), context, is_test_file=bool)

    return build


@pytest.mark.slow
@needs_rust
def test_a_crate_with_another_checksum_than_the_locks_is_not_built(build):
    with pytest.raises(CannotRun, match="checksum for `forty") as failure:
        build(CRATES | {"forty": make_crate("forty", "pub const N: u8 = 41;")})
    assert failure.value.reason == "build-needs-crates"


@pytest.mark.slow
@needs_rust
def test_without_rust_the_error_says_how_to_install_it(build, monkeypatch):
    if RUST.sysroot.as_posix().startswith("/usr"):
        pytest.skip("every build sees this machine's Rust")
    monkeypatch.setattr(hooks, "find_toolchain", lambda _: None)
    with pytest.raises(CannotRun) as failure:
        build(CRATES)
    assert failure.value.reason == "build-needs-compiler"
    assert "rustup" in failure.value.hint


@pytest.mark.parametrize(
    ("files", "manifests"),
    [
        ({"pyproject.toml": PYPROJECT}, ["a/Cargo.toml"]),
        ({"pyproject.toml": PYPROJECT + 'manifest-path = "./a/b/Cargo.toml"'}, ["a/b/Cargo.toml"]),
        ({"setup.py": "from setuptools_rust import *\nRustExtension('x', 'a/b/Cargo.toml')"}, ["a/b/Cargo.toml"]),
        ({"setup.py": "from setuptools import setup"}, []),
    ],
)
def test_only_a_back_end_for_rust_is_given_manifests(files, manifests):
    tree = tree_of(files | {"a/Cargo.toml": "", "a/b/Cargo.toml": ""})
    assert rust_manifests(tree, [Project(path="")]) == manifests
