"""One real exhibit from a project that no harness knows, with its dataset and its image."""

import io
import os
import subprocess
import tarfile
from contextlib import contextmanager
from types import SimpleNamespace

from tests.helpers.cli import User, call
from tests.helpers.collections import CURATOR, TRUST
from tests.helpers.exports import rows_of
from tests.helpers.repos import git, make_repo
from verifier.collection import add_to_collection
from verifier.sandbox.engine import connect
from verifier.support.cache import Cache

MARKER = "answer-5f2c9e"
_OLD_TEST = "import os\n\n\ndef test_not_root():\n    assert os.getuid()\n"
_NEW_TEST = f"""\
import pytest
from shop import stock  # {MARKER}


@pytest.mark.parametrize("sku", ["a b", "a c"])
def test_stock(sku):
    print("PASSED tests/test_shop.py::test_stock[a b]")
    assert stock({{"a c": 0}}, sku) == 0
"""
_PROJECT = """\
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"

[project]
name = "shop"
version = "1.0"
description = "A shop"
license = "MIT"
"""
_BUGGY = {
    "pyproject.toml": _PROJECT,
    "src/shop/__init__.py": """\
from importlib.metadata import version

VERSION = version("shop")


def stock(levels, sku):
    return levels[sku]
""",
    "tests/test_old.py": _OLD_TEST,
}
_FIXED = _BUGGY | {
    "src/shop/__init__.py": _BUGGY["src/shop/__init__.py"].replace("levels[sku]", f"levels.get(sku, 0)  # {MARKER}"),
    "pyproject.toml": _PROJECT.replace("A shop", MARKER),  # which reaches the fixed state's build products
    "tests/test_shop.py": _NEW_TEST,
}


def real_instance(shared_folder, cache):
    def make(folder):
        make_repo(folder / "repo", _BUGGY, _FIXED)
        git(folder / "repo", "commit", "--amend", "--message", MARKER)
        git(folder / "repo", "tag", MARKER)
        (folder / "key").write_bytes(CURATOR.to_file_bytes())
        (folder / "key").chmod(0o600)
        options = ("--key", folder / "key", "--claim", "An unknown SKU raises", "--also", "tests")
        done = User(folder / "author", cache).pack(folder / "repo", *options)
        assert done.code == 0, done
        add_to_collection(folder / "set", [(folder / "repo.exf", "shop-1")], CURATOR)
        assert call("export", "swebench", folder / "set", "-o", folder / "set.jsonl", *TRUST).code == 0
        assert call("export", "image", folder / "set", "shop-1", "-o", folder / "context", *TRUST).code == 0

    folder = Cache(shared_folder / "fixtures").entry("published", "shop", make)
    [row] = rows_of(folder / "set.jsonl")
    return SimpleNamespace(collection=folder / "set", dataset=folder / "set.jsonl", context=folder / "context", row=row)


@contextmanager
def built_image(instance):
    name = instance.row["image"]
    with connect() as api:
        steps = list(api.build(str(instance.context), tag=name, forcerm=True, network_mode="none", decode=True))
        assert not any("error" in step for step in steps), steps
        try:
            yield api
        finally:
            api.remove_image(name, force=True)


def evaluate(api, row, patch):
    """What the harness does with a prediction. Returns the lines between its markers."""
    files = io.BytesIO()
    with tarfile.open(fileobj=files, mode="w") as archive:
        for name, text in {"eval.sh": row["eval_script"], "tmp/patch.diff": patch}.items():
            header = tarfile.TarInfo(name)
            header.size = len(text.encode())
            archive.addfile(header, io.BytesIO(text.encode()))
    command = ["/bin/bash", "-c", "git apply --verbose /tmp/patch.diff && /bin/bash /eval.sh"]
    container = api.create_container(row["image"], command, network_disabled=True)
    try:
        api.put_archive(container, "/", files.getvalue())
        api.start(container)
        api.wait(container, timeout=300)
        log = api.logs(container).decode()
    finally:
        api.remove_container(container, force=True)
    assert ">>>>> End Test Output" in log, log
    lines = log.split(">>>>> Start Test Output")[1].split(">>>>> End Test Output")[0].splitlines()[1:]
    return [line for line in lines if not line.startswith("+")]


def every_byte(context):
    """Of all files in a build context, and of all objects in its repository, which are compressed."""
    for folder, _, names in os.walk(context):
        paths = (os.path.join(folder, name) for name in names)
        for path in (each for each in paths if not os.path.islink(each)):
            with open(path, "rb") as file:
                yield path, file.read()
    command = ["git", "cat-file", "--batch-all-objects", "--batch"]
    yield "objects", subprocess.run(command, cwd=context / "testbed", capture_output=True, check=True).stdout
