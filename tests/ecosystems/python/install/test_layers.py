import os
import shutil
import zipfile

import msgspec
import pytest

from exhibit_format.errors import CannotRun, Rejected
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.packs import write_pack
from exhibit_format.git.trees import EXECUTABLE, FILE, SYMLINK, Entry, lay_over, write_tree
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.environment import Wheel
from exhibit_format.model.wheels import wheel_blob
from verifier.ecosystems.python.install.layers import importable_names, prepare_system
from verifier.ecosystems.python.install.likely_imports import wheel_modules
from verifier.support.cache import Cache
from verifier.support.progress import SILENT

LARGE = {"bulk.dat": "x" * (1 << 20)}
IMPORT = "import sys; sys.path.append('/wheels/site-packages')\n"


@pytest.fixture
def make_wheel(tmp_path):
    def make(name, files, *, inner=None):
        info = f"{inner or name}-1.0.dist-info"
        metadata = {
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
            f"{info}/METADATA": f"Name: {name}\nVersion: 1.0\n",
            f"{info}/RECORD": "gone.py,sha256=stale\n",
        }
        path = tmp_path / f"{name}-1.0-py3-none-any.whl"
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for member, text in (metadata | files).items():
                if text is not None:
                    archive.writestr(member, text)
        return wheel_blob(path)

    return make


@pytest.fixture
def prepare(runtime, sandbox, cache):
    def prepare(*files):
        wheels = [Wheel(filename=file.path.name, sha256=file.blob.sha256) for file in files]
        blobs = {file.blob.sha256: file for file in (runtime.blob, *files)}
        return prepare_system(runtime.runtime, wheels, blobs, sandbox, cache, SILENT)

    return prepare


@pytest.fixture
def prepare_tree(runtime, runtime_tree, sandbox, tmp_path):
    """Prepare a runtime that is a program and the given entries."""

    def prepare(entries, program=b""):
        objects = ObjectStore()
        files = {path: Entry(mode, objects.add("blob", data)) for path, (mode, data) in entries.items()}
        python = {runtime.runtime.python: Entry(EXECUTABLE, objects.add("blob", program))}
        shell = {
            path: Entry(entry.mode, objects.add("blob", runtime_tree.read(path)))
            for path, entry in runtime_tree.files.items()
            if program and (path == "bin/sh" or any(name in path for name in ("/ld-", "/libc.", "/libtinfo")))
        }
        tree = write_tree(objects, lay_over(shell | python, files))
        pack = write_pack(objects, tmp_path / "pack")
        described = msgspec.structs.replace(runtime.runtime, pack=pack.blob.sha256, tree=tree)
        return prepare_system(described, [], {pack.blob.sha256: pack}, sandbox, Cache(tmp_path / "cache"), SILENT)

    return prepare


def refusal(kind, call, *arguments):
    with pytest.raises(kind) as caught:
        call(*arguments)
    return caught.value.reason


def test_each_part_of_a_wheel_goes_to_its_folder(prepare, make_wheel, run_python):
    files = {
        "tool/__init__.py": "",
        "My.Tool-1.0.data/platlib/fast.py": "",
        "My.Tool-1.0.data/scripts/go": "#!python\nprint('went')\n",
        "My.Tool-1.0.data/data/share/notes": "",
        "My.Tool-1.0.data/headers/tool.h": "",
        "My.Tool-1.0.dist-info/entry_points.txt": "[console_scripts]\ntool = not valid\n",
    }
    system = prepare(make_wheel("my_tool", files, inner="My.Tool"))
    assert (system.dependencies / "data/share/notes").is_file() and (
        system.dependencies / "include/my_tool/tool.h"
    ).is_file()
    assert os.listdir(system.dependencies / "bin") == ["go"]
    assert {"tool", "fast", "json", "os"} <= importable_names(system)
    code = "import importlib.metadata as m, os\nprint(all(f.locate().exists() for f in m.files('my-tool')), flush=True)"
    assert run_python(IMPORT + code + "\nos.system('/wheels/bin/go')", system=system) == "True\nwent"


def test_bytecode_is_made_from_the_source_without_running_it(prepare, make_wheel, run_python, runtime):
    cached = f"__pycache__/good.cpython-{runtime.runtime.minor_version.replace('.', '')}.pyc"
    files = {
        "good.py": "def f(): pass\nVALUE = 'source'",
        "exits.py": "raise SystemExit(1)",
        "old.py": "print 'python 2'",
        "start.pth": "import os; os._exit(1)",
        cached: "shipped",
        "sourceless.pyc": "shipped",
    }
    system = prepare(make_wheel("sample", files))
    site = system.dependencies / "site-packages"
    assert sorted(path.name.partition(".")[0] for path in site.rglob("*.pyc")) == ["exits", "good"]
    assert (site / cached).read_bytes()[4:8] == b"\1\0\0\0"
    code = (
        "from importlib.machinery import SourceFileLoader; SourceFileLoader.source_to_code = None\n"
        "import argparse, good; print(good.VALUE, good.f.__code__.co_filename)"
    )
    assert run_python(IMPORT + code, system=system) == "source /wheels/site-packages/good.py"


@pytest.mark.parametrize("bulk", [{}, LARGE], ids=["small", "large"])
def test_wheels_may_share_a_namespace(prepare, make_wheel, run_python, bulk):
    first = make_wheel("first", {"space/__init__.py": "WHO = 1", "space/a.py": "", **bulk})
    second = make_wheel("second", {"space/__init__.py": "WHO = 2", "space/b.py": ""})
    assert run_python(IMPORT + "import space.a, space.b; print(space.WHO)", system=prepare(first, second)) == "1"


def test_the_bytecode_of_a_file_that_lost_its_place_is_not_used(prepare, make_wheel):
    first = make_wheel("first", {"both.py": "not compilable", "x.py": "(", **LARGE})
    system = prepare(first, make_wheel("second", {"x.py": "", "y.py": ""}))
    assert sorted(path.name.partition(".")[0] for path in system.dependencies.rglob("*.pyc")) == ["both", "y"]


def test_environments_share_a_large_wheel_and_the_runtime(prepare, make_wheel):
    large = make_wheel("large", LARGE)
    one, other = (prepare(large, make_wheel(name, {})) for name in ("one", "other"))
    assert one.key != other.key and one.root == other.root
    assert (one.dependencies / "site-packages/bulk.dat").samefile(other.dependencies / "site-packages/bulk.dat")


def test_a_damaged_entry_is_made_again(prepare, make_wheel):
    wheel = make_wheel("damaged", {"damaged.py": "VALUE = 1"})
    (prepare(wheel).dependencies / "site-packages/damaged.py").write_text("VALUE = 22")
    assert (prepare(wheel).dependencies / "site-packages/damaged.py").read_text() == "VALUE = 1"


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"bad-1.0.dist-info/WHEEL": None}, "bad-wheel"),
        ({"bad-1.0.dist-info/WHEEL": "Wheel-Version: 2.0\n"}, "bad-wheel"),
        ({"bad-1.0.data/elsewhere/x": ""}, "bad-wheel"),
        ({"bad-1.0.data": ""}, "bad-wheel"),
        ({"x": "", "bad-1.0.data/purelib/x/y": ""}, "path-collision"),
    ],
)
def test_a_broken_wheel_is_refused(prepare, make_wheel, files, reason):
    assert refusal(Rejected, prepare, make_wheel("bad", files)) == reason


@pytest.mark.parametrize("paths", [("x", "x/y"), ("x/y", "x")])
def test_one_wheels_file_cannot_be_anothers_folder(prepare, make_wheel, paths):
    wheels = make_wheel("first", {paths[0]: "", **LARGE}), make_wheel("second", {paths[1]: ""})
    assert refusal(Rejected, prepare, *wheels) == "path-collision"


def test_a_wheel_that_is_not_the_signed_one_is_refused(prepare, make_wheel):
    signed = make_wheel("swapped", {"a.py": "1"})
    assert (
        refusal(Rejected, prepare, BlobFile(signed.blob, make_wheel("swapped", {"a.py": "2"}).path))
        == "digest-mismatch"
    )


@pytest.mark.parametrize("path", ["tmp", "home", "home/user", "wheels", "proc", "usr", "etc", "work/planted"])
@pytest.mark.parametrize("mode", [SYMLINK, FILE])
def test_a_mount_point_must_be_an_empty_folder(prepare_tree, tmp_path, path, mode):
    (outside := tmp_path / "outside").mkdir()
    assert refusal(Rejected, prepare_tree, {path: (mode, bytes(outside))}) == "bad-runtime"
    assert not os.listdir(outside)


def test_the_interpreter_must_be_a_file(prepare_tree, runtime):
    assert refusal(Rejected, prepare_tree, {runtime.runtime.python: (SYMLINK, b"/bin/sh")}) == "bad-runtime"


def test_links_and_names_are_written_as_they_are_and_never_followed(prepare_tree, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "secret.py").touch()
    names = ("caf\u00e9", "cafe\u0301", "a%0Ab")
    entries = {"loop": (SYMLINK, b"loop"), "opt/python/lib": (SYMLINK, bytes(outside)), "x.pyc": (FILE, b"")}
    system = prepare_tree(entries | {f"usr/{name}": (FILE, b"") for name in names})
    assert os.readlink(system.root / "loop") == "loop" and not (system.root / "x.pyc").exists()
    assert sorted(os.listdir(bytes(system.root / "usr"))) == sorted(name.encode() for name in names)
    assert not importable_names(system) and os.listdir(outside) == ["secret.py"]


@pytest.mark.parametrize("script", ["exit 0", "exit 3", "while :; do echo flood; done"])
def test_an_interpreter_that_does_not_answer_with_bytecode_is_stopped(prepare_tree, runtime, script):
    source = {f"opt/python/lib/python{runtime.runtime.minor_version}/os.py": (FILE, b"")}
    assert refusal(CannotRun, prepare_tree, source, f"#!/bin/sh\n{script}\n".encode()) == "runtime-failed"


def test_another_platform_is_named_before_any_work(runtime, sandbox, tmp_path):
    foreign = msgspec.structs.replace(runtime.runtime, platform="linux-sparc64")
    with pytest.raises(CannotRun, match=f"wrong-platform.*linux-sparc64.*{sandbox.platform}"):
        prepare_system(foreign, [], {}, sandbox, Cache(tmp_path), SILENT)
    assert not os.listdir(tmp_path)


def test_a_full_disk_is_named_before_anything_is_unpacked(runtime, sandbox, tmp_path, monkeypatch):
    nearly_full = shutil.disk_usage(tmp_path)._replace(free=20 << 20)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: nearly_full)
    with pytest.raises(CannotRun, match=r"no-space.*needs \d+ MB.*20 MB are free"):
        prepare_system(runtime.runtime, [], {runtime.runtime.pack: runtime.blob}, sandbox, Cache(tmp_path), SILENT)
    assert [path.suffix for path in (tmp_path / "roots").iterdir()] == [".lock"]


def test_tests_and_unused_catalogues_are_not_compiled_ahead():
    sources = {f"site/pkg/many/m{number}.py": b"" for number in range(200)} | {
        "site/pkg/__init__.py": b"from pkg.many.m1 import x\nfrom .many import m2",
        "site/pkg/many/m2.py": b"def f():\n    from .m3 import y",
        "site/pkg/tests/helpers.py": b"import pkg.many.m4",
    }
    expected = ["site/pkg/__init__.py", *(f"site/pkg/many/m{number}.py" for number in (1, 2, 3))]
    assert wheel_modules(sources, "site", sources.__getitem__) == expected
