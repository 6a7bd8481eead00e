"""Propose the settings of a `go-test` run."""

import re
from collections.abc import Iterable

from exhibit_format.errors import UsageError
from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.go.runs import GoTestRun, is_named_as_test
from verifier.ecosystems.go.flags import split_flags
from verifier.ecosystems.go.modules import nearest_file
from verifier.ecosystems.interfaces import RunSettings
from verifier.ecosystems.runner_choice import Evidence, RunnerChoice, RunnerRequest

_CONSTRAINT = re.compile(rb"(?m)^//go:build (.*)")
# Tags that Go sets by itself, or that keep a file out of every build.
_NOT_THE_PROJECTS_TAG = re.compile(
    r"go1\.\d+|goexperiment\..*|ignore|cgo|gc|gccgo|tinygo|race|msan|asan|unix"
    r"|aix|android|darwin|dragonfly|freebsd|illumos|ios|js|linux|netbsd|openbsd|plan9|solaris|wasip1|windows|zos"
    r"|386|amd64|arm|arm64|loong64|mips\w*|ppc64\w*|riscv64|s390x|wasm"
)


class GoTestSetup:
    """Implements `RunnerSetup`."""

    name = "go"
    record_versions = (2,)

    def answers_to(self, name: str) -> bool:
        return name in ("go", "go test", "go-test")

    def offer(self, request: RunnerRequest) -> RunnerChoice:
        run = self.as_named(request)
        reason = "it is Go's only runner"
        return RunnerChoice(title=self.title(run), reason=reason, evidence=Evidence.CONFIGURED, run=run, is_usual=True)

    def as_named(self, request: RunnerRequest) -> RunSettings:
        for module in map(file_of, (*request.selectors, *request.further_selectors)):
            _check_module(module, request.tree)
        args = list(request.args)
        tags = _tags_needed_by(request.modules, request.tree)
        if not split_flags(args).has_tags and tags:
            args.insert(0, f"-tags={','.join(tags)}")
        return GoTestRun(
            directory=request.directory,
            args=tuple(args),
            env=dict(request.env),
            timeout_seconds=request.timeout_seconds,
        )

    def title(self, run: RunSettings) -> str:
        return "go test"


def _check_module(module: str, tree: Tree) -> None:
    if not is_named_as_test(module):
        raise UsageError("missing-test", f"{module} is no Go test file", "name a file that ends in _test.go")
    if not nearest_file(tree, paths.parent(module), "go.mod"):
        message = f"there is no go.mod above {module}, and exf builds Go only in module mode"
        raise UsageError("unsupported-project", message, "run `go mod init` and `go mod tidy` in both states")


def _tags_needed_by(modules: Iterable[str], tree: Tree) -> list[str]:
    """Return the project's own build tags without which these files are left out, such as `integration`."""
    tags: set[str] = set()
    for module in filter(tree.is_file, modules):
        constraint = _CONSTRAINT.search(tree.read(module).partition(b"\npackage ")[0])
        expression = constraint[1].decode(errors="replace") if constraint else ""
        terms = [term.strip() for term in expression.split("&&")]
        tags.update(term for term in terms if re.fullmatch(r"\w+", term))
    return sorted(tag for tag in tags if not _NOT_THE_PROJECTS_TAG.fullmatch(tag))
