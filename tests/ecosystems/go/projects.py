"""Small Go projects for the tests, and a module proxy in a folder."""

import json
import os
import subprocess
import zipfile

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import FILE, Entry, Tree
from exhibit_format.rules.go.runs import GoTestRun
from exhibit_format.rules.kinds import run_kind
from exhibit_format.rules.sides import derive_sides
from verifier.ecosystems.go.plan.author import GoPlanner
from verifier.ecosystems.options import EnvironmentOptions
from verifier.ecosystems.planning import PlanRequest
from verifier.pack.environment_search import harness_for
from verifier.sandbox.context import Context

GO_MOD = "module example.org/shop\n\ngo 1.18\n"


def go_file(body, *imports, package="shop"):
    lines = [f"package {package}", *(f'import "{path}"' for path in imports), body]
    return "\n".join(lines) + "\n"


def trees_of(*states):
    objects = ObjectStore()
    trees = []
    for files in states:
        entries = {path: Entry(FILE, objects.add("blob", text.encode())) for path, text in sorted(files.items())}
        trees.append(Tree(objects, entries))
    return trees


def plan_for(cache, modules, *states, seconds=60, args=()):
    """Return the plan for a buggy state, and for a fixed one if that is given."""
    trees = dict(zip(("buggy", "fixed"), trees_of(*states), strict=False))
    last = list(trees)[-1]
    request = PlanRequest(
        tree=trees[last],
        run=GoTestRun(timeout_seconds=seconds, args=args),
        sides_for=lambda run: derive_sides(trees, last, modules, None, rule=run_kind(run).test_file_rule),
        named_modules=modules,
        modules=modules,
        options=EnvironmentOptions(),
        date=None,
        version=None,
    )
    return next(GoPlanner().plans(request, Context("bwrap", cache=cache)))


def harness_of(cache, modules, *states, **settings):
    return harness_for(plan_for(cache, modules, *states, **settings), Context("bwrap", cache=cache))


class Proxy:
    """A module proxy in a folder, which is the only place where `go` looks for modules."""

    def __init__(self, folder, monkeypatch):
        self.folder = folder / "proxy"
        self.folder.mkdir()
        self._scratch = folder
        monkeypatch.setenv("GOPROXY", self.folder.as_uri())
        monkeypatch.setenv("GOMODCACHE", str(folder / "module-cache"))
        monkeypatch.setenv("GOFLAGS", "-modcacherw")
        monkeypatch.setenv("GOSUMDB", "off")
        monkeypatch.setenv("GOENV", "off")
        for name in ("GOPRIVATE", "GONOPROXY"):
            monkeypatch.delenv(name, raising=False)

    def publish(self, module, version, files):
        """Add a version of a module, and return its lines for a go.sum, as Go itself works them out."""
        escaped = "".join(f"!{letter.lower()}" if letter.isupper() else letter for letter in module)
        versions = self.folder / escaped / "@v"
        versions.mkdir(parents=True, exist_ok=True)
        files = {"go.mod": f"module {module}\n\ngo 1.18\n", **files}
        (versions / f"{version}.mod").write_text(files["go.mod"])
        (versions / f"{version}.info").write_text(json.dumps({"Version": version}))
        with zipfile.ZipFile(versions / f"{version}.zip", "w") as archive:
            for path, text in files.items():
                archive.writestr(zipfile.ZipInfo(f"{module}@{version}/{path}"), text)
        own_cache = self._scratch / f"cache-{len(list(self._scratch.iterdir()))}"
        done = subprocess.run(
            ["go", "mod", "download", "-json", f"{module}@{version}"],
            cwd=self._scratch,
            env={**os.environ, "GOMODCACHE": str(own_cache)},
            capture_output=True,
            check=True,
        )
        found = json.loads(done.stdout)
        return f"{module} {version} {found['Sum']}\n{module} {version}/go.mod {found['GoModSum']}\n"
