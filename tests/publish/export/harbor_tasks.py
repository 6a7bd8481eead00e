"""Real Harbor tasks in Python and JavaScript, and the steps by which Harbor runs one under Docker."""

import io
import json
import shutil
import tarfile
import tomllib
from contextlib import contextmanager
from types import SimpleNamespace

from tests.helpers.cli import User
from tests.helpers.collections import CURATOR, TRUST
from tests.helpers.repos import git, make_repo
from tests.publish.export.instance import MARKER, real_instance
from verifier.collection import add_to_collection
from verifier.sandbox.engine import connect
from verifier.support.cache import Cache

_NODE_TEST = """\
import assert from "node:assert/strict";
import { test } from "node:test";
import { stock } from "./shop.js";

test("a known SKU has its stock", () => assert.equal(stock({ chair: 2 }, "chair"), 2));
"""
_NODE_BUGGY = {
    "package.json": '{"name": "shop", "type": "module", "scripts": {"test": "node --test"}}',
    "shop.js": "export const stock = (levels, sku) => levels[sku];\n",
    "shop.test.js": _NODE_TEST,
}
_NODE_FIXED = _NODE_BUGGY | {
    "shop.js": f"export const stock = (levels, sku) => levels[sku] ?? 0; // {MARKER}\n",
    "shop.test.js": _NODE_TEST + f'test("{MARKER}", () => assert.equal(stock({{}}, "chair"), 0));\n',
}


def real_tasks(shared_folder, cache):
    """The task `shop-1` is in Python. With Node.js there is also `shop-js`, whose claim is its commit's subject."""
    python = real_instance(shared_folder, cache)

    def make(folder):
        user = User(folder / "author", cache)
        shutil.copytree(python.collection, folder / "set")
        if shutil.which("node"):
            make_repo(folder / "repo", _NODE_BUGGY, _NODE_FIXED)
            git(folder / "repo", "commit", "--amend", "--message", f"Default to zero, {MARKER}")
            done = user.pack(folder / "repo", "--key", python.collection.parent / "key")
            assert done.code == 0, done
            add_to_collection(folder / "set", [(folder / "repo.exf", "shop-js")], CURATOR)
        done = user("export", "harbor", folder / "set", "-o", folder / "tasks", *TRUST, "--json")
        assert done.code == 0, done
        (folder / "result.json").write_text(json.dumps(done.data))

    folder = Cache(shared_folder / "fixtures").entry("published", "harbor", make)
    result = json.loads((folder / "result.json").read_text())
    return SimpleNamespace(folder=folder / "tasks", collection=folder / "set", result=result)


def settings_of(task):
    return tomllib.loads((task / "task.toml").read_text())


class Container:
    """A running container with no network, in which commands run as Harbor runs them."""

    def __init__(self, api, name):
        self.api = api
        self.name = name

    def run(self, command, *, check=True):
        execution = self.api.exec_create(self.name, ["bash", "-c", command], user="root")
        output = self.api.exec_start(execution).decode()
        status = self.api.exec_inspect(execution)["ExitCode"]
        assert status == 0 or not check, output
        return output

    def put(self, files):
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as tar:
            for path, content in files.items():
                header = tarfile.TarInfo(path.lstrip("/"))
                header.size = len(content)
                header.mode = 0o755
                tar.addfile(header, io.BytesIO(content))
        self.api.put_archive(self.name, "/", archive.getvalue())


@contextmanager
def running(context):
    """Build an image with no network, and yield a container of it."""
    with connect() as api:
        steps = list(api.build(str(context), forcerm=True, network_mode="none", decode=True))
        assert not any("error" in step for step in steps), steps
        [image] = [step["aux"]["ID"] for step in steps if "aux" in step]
        name = api.create_container(image, ["sh", "-c", "sleep infinity"], network_disabled=True)
        try:
            api.start(name)
            container = Container(api, name)
            container.run("mkdir -p /logs/artifacts /logs/verifier && chmod 777 /logs/artifacts /logs/verifier")
            yield container
        finally:
            api.remove_container(name, force=True)
            api.remove_image(image, force=True)


class Trial:
    """The two containers of a task. They are used again for each attempt, since building them is costly."""

    def __init__(self, task, solver, grader):
        self.task = task
        self.solver = solver
        self.grader = grader
        self._start = solver.run("git rev-parse HEAD").strip()

    def attempt(self, command):
        """Run a solver's command on the buggy state, and return the grader's result."""
        self.solver.run(f"git reset -q --hard {self._start} && git clean -qfd && {command}")
        [hook] = settings_of(self.task)["verifier"]["collect"]
        self.solver.run(hook["command"])
        self.grader.put({"/logs/artifacts/change.patch": self.solver.run("cat /logs/artifacts/change.patch").encode()})
        self.grader.run("rm -f /logs/verifier/* && /tests/test.sh")
        result = json.loads(self.grader.run("cat /logs/verifier/result.json"))
        assert self.grader.run("cat /logs/verifier/reward.*") == f"{result['reward']}\n"
        return result

    def solve(self):
        """Attempt the reference solution."""
        self.solver.put({f"/solution/{path.name}": path.read_bytes() for path in (self.task / "solution").iterdir()})
        return self.attempt("/solution/solve.sh")


@contextmanager
def trial_of(task):
    with running(task / "environment") as solver, running(task / "tests") as grader:
        yield Trial(task, solver, grader)
