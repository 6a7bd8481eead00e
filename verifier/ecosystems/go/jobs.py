"""Make the jobs of a `go-test` run: for each package one that builds its test binary, and one that runs them all."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

import msgspec

from exhibit_format.errors import Rejected
from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.go.runs import GoTestRun, is_named_as_test
from verifier.ecosystems.go.declarations import describe_test_file
from verifier.ecosystems.go.flags import UnknownFlag, split_flags
from verifier.ecosystems.go.precompiled import GUEST, Imports, Precompiler
from verifier.ecosystems.go.written_tests import suite_methods, tests_of_file
from verifier.ecosystems.interfaces import BuildError, RunRequest
from verifier.ecosystems.layered.installation import LayeredInstallation
from verifier.ecosystems.layered.jobs import DriverScript, build_job, guest_digest, side_job
from verifier.sandbox.base import LAYERS, MountedLayer
from verifier.sandbox.job import Job, native_path
from verifier.sandbox.job_output import JobOutput

_GOROOT = f"{LAYERS}/go"


class GoJobs:
    """The jobs for one request. Making a job runs whichever builds it needs that have not run yet."""

    def __init__(self, request: RunRequest) -> None:
        assert isinstance(request.settings, GoTestRun)
        assert isinstance(request.installation, LayeredInstallation)
        self._request = request
        self._run = request.settings
        self._installation = request.installation
        try:
            self._flags = split_flags(self._run.args)
        except UnknownFlag as error:
            raise Rejected("bad-statement", error.message) from None
        self._go_settings = {"goroot": _GOROOT, "cgo": self._run.cgo, "build_flags": self._flags.build}
        self._build_key = (self._flags.build, self._run.cgo, self._run.module_files, *sorted(self._run.env.items()))

    def test_job(self) -> Job:
        packages = []
        builds = {}
        for number, (folder, files) in enumerate(self._files_by_package.items()):
            name = f"build-{number}"
            builds[name] = self._build(folder).outputs
            packages.append(
                {
                    "folder": native_path(folder),
                    "files": list(map(native_path, files)),
                    "functions": self._functions(folder),
                    "build": name,
                }
            )
        # Filling Go's build cache takes longer than many a test. Without it, a test's own `go` would only be slower.
        can_start_go = any(self._imports(folder).can_start_go for folder in self._files_by_package)
        layers = self._layers_of_first_package() if can_start_go else []
        return self._job_on_side("run_tests", layers, {"packages": packages, "test_flags": self._flags.binary}, builds)

    def shell_job(self, command: Sequence[str]) -> Job:
        return self._job_on_side("shell", self._layers_of_first_package(), {"command": list(command)}, {})

    def builds(self) -> list[JobOutput]:
        """Return the output of each package's build."""
        return [self._build(folder) for folder in self._files_by_package]

    @cached_property
    def _files_by_package(self) -> dict[str, list[str]]:
        """The wanted test files that the side has, by their folder."""
        found: dict[str, list[str]] = {}
        for file in dict.fromkeys(map(file_of, self._request.tests)):
            if self._request.tree.is_file(file):
                found.setdefault(paths.parent(file), []).append(file)
        return found

    def _job_on_side(
        self, module: str, layers: Sequence[MountedLayer], fields: dict[str, object], inputs: dict[str, Tree]
    ) -> Job:
        """Return a job in which `go` finds what was compiled for `layers`."""
        script = replace(self._script(module, layers, fields), trees=inputs)
        return side_job(self._request, script, system=self._installation.system_with(*layers))

    def _build(self, folder: str) -> JobOutput:
        layers = self._layers(folder)
        test_files = {native_path(path): describe_test_file(source) for path, source in self._sources(folder).items()}
        script = self._script("build", layers, {"package": native_path(folder), "test_files": test_files})
        job = build_job(self._request, script, system=self._installation.system_with(*layers))
        is_traced = self._request.comparison is not None
        output = self._installation.build_once(("build", folder, self._build_key, is_traced), lambda: job)
        if "build.json" not in output.outputs.files:
            raise self._not_finished(folder, output)
        return output

    def _layers_of_first_package(self) -> list[MountedLayer]:
        return self._layers(next(iter(self._files_by_package))) if self._files_by_package else []

    def _layers(self, folder: str) -> list[MountedLayer]:
        """Return what is compiled already for a package."""
        return Precompiler(self._installation, self._go_settings).layers_for(self._imports(folder))

    def _imports(self, folder: str) -> Imports:
        """Return what a package's test binary imports. All sides share what the one with the tests needs."""
        *_, last_tree = self._request.sides.trees.values()
        request = replace(self._request, tree=last_tree, comparison=None)
        script = self._script("list_imports", [], {"package": native_path(folder)})
        key = ("list", folder, self._build_key, guest_digest(GUEST))
        answer = self._installation.ask_once(key, build_job(request, script), partial(self._listing_in, folder))
        return msgspec.json.decode(answer, type=Imports)

    def _listing_in(self, folder: str, listed: JobOutput) -> bytes:
        """Return what `list_imports` wrote. Raise BuildError unless it is a whole listing."""
        if "imports.json" not in listed.outputs.files:
            raise self._not_finished(folder, listed)
        listing = listed.outputs.read("imports.json")
        try:
            msgspec.json.decode(listing, type=Imports)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise self._not_finished(folder, listed) from None
        return listing

    def _script(self, module: str, layers: Sequence[MountedLayer], fields: dict[str, object]) -> DriverScript:
        request = {
            **self._go_settings,
            "compiled": [layer.mount for layer in layers],
            "module_folders": sorted({native_path(paths.parent(path)) for path in self._run.module_files}),
            **fields,
        }
        return DriverScript(folder=GUEST, module=module, request=request)

    def _sources(self, folder: str) -> dict[str, bytes]:
        """Return the content of each test file of a package."""
        tree = self._request.tree
        in_folder = [path for path in tree.files if is_named_as_test(path) and paths.parent(path) == folder]
        return {path: tree.read(path) for path in sorted(in_folder) if tree.is_file(path)}

    def _functions(self, folder: str) -> list[dict[str, object]]:
        files = {native_path(path): tests_of_file(source) for path, source in self._sources(folder).items()}
        described: list[dict[str, object]] = []
        for path, file in files.items():
            for function in file.functions:
                methods = [(method.name, its_file) for its_file, method in suite_methods(function, files)]
                described.append({"file": path, "name": function.name, "suite_methods": methods})
        return described

    def _not_finished(self, folder: str, output: JobOutput) -> BuildError:
        """Return the error for a build that was stopped, which says nothing about the code."""
        log = self._installation.context.cache.save_log("go-build", output.log)
        message = f"building the tests of ./{folder} did not finish: it {output.ending}"
        return BuildError("build-failed", message, f"its log is in {log}")
