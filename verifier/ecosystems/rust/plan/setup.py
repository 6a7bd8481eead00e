"""Propose the settings of a `cargo test` run."""

from exhibit_format.errors import UsageError
from exhibit_format.git import paths
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.rust.runs import CargoTestRun
from verifier.ecosystems.interfaces import RunSettings
from verifier.ecosystems.runner_choice import Evidence, RunnerChoice, RunnerRequest
from verifier.ecosystems.rust.jobs import NO_HARNESS
from verifier.ecosystems.rust.targets import target_for, workspace_of
from verifier.source.config_files import syntax_error
from verifier.toolchains.cargo_files import MANIFEST

_TITLE = "cargo test"
# exf selects the package, the target and the tests itself.
_REFUSED_ARGUMENTS = (
    *("--", "--lib", "--bin", "--bins", "--test", "--tests", "--bench", "--benches", "--example", "--examples"),
    *("--all-targets", "--all", "--workspace", "-p", "--package"),
    *("--no-run", "--message-format", "--manifest-path", "--target-dir"),
)


class CargoSetup:
    """Implements `RunnerSetup` for the one runner that Rust has."""

    name = "cargo"
    record_versions = (2,)

    def answers_to(self, name: str) -> bool:
        return name in (self.name, "cargo-test")

    def offer(self, request: RunnerRequest) -> RunnerChoice:
        reason = f"the project has a {MANIFEST}"
        return RunnerChoice(
            title=_TITLE, reason=reason, evidence=Evidence.CONFIGURED, run=self.as_named(request), is_usual=True
        )

    def as_named(self, request: RunnerRequest) -> RunSettings:
        _check_arguments(request)
        return CargoTestRun(
            directory=request.directory,
            args=tuple(request.args),
            env=dict(request.env),
            timeout_seconds=request.timeout_seconds,
            manifests=_manifests(request),
        )

    def title(self, run: RunSettings) -> str:
        return _TITLE


def _check_arguments(request: RunnerRequest) -> None:
    for argument in request.args:
        if argument == "--doc":
            raise UsageError("bad-option", "exf cannot run Rust's doctests", "copy the example into a #[test] function")
        if argument.partition("=")[0] in _REFUSED_ARGUMENTS:
            raise UsageError("bad-option", f"exf cannot pass {argument} on to cargo", "choose the tests with --test")


def _manifests(request: RunnerRequest) -> tuple[str, ...]:
    """Return the manifests of the tests' packages and workspaces. Raise UsageError if no test can be run."""
    tree = request.tree
    for module in request.modules:
        for manifest in (paths.join(folder, MANIFEST) for folder in paths.folders_up_from(paths.parent(module))):
            error = syntax_error(tree, manifest) if tree.is_file(manifest) else None
            if error:
                raise UsageError("bad-option", f"{manifest} is malformed: {error}", "correct that file, and pack again")
    targets = {
        file_of(test): target_for(tree, file_of(test)) for test in (*request.selectors, *request.further_selectors)
    }
    own_targets = [targets[module] for module in request.modules]
    if own_targets and not any(target and target.has_harness for target in own_targets):
        why = NO_HARNESS if own_targets[0] else "it belongs to no target of a package"
        hint = "name a #[test] function with --test"
        raise UsageError("missing-test", f"exf cannot run {request.modules[0]}: {why}", hint)
    packages = {target.package for target in targets.values() if target} or {request.directory}
    folders = packages | {workspace_of(tree, package) for package in packages}
    return tuple(sorted(filter(tree.is_file, (paths.join(folder, MANIFEST) for folder in folders))))
