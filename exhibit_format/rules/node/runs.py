"""The kinds of run for JavaScript and TypeScript (spec §24.1)."""

from dataclasses import replace

from msgspec import Struct

from exhibit_format.model.environment import ToolRun
from exhibit_format.model.fields import Argument
from exhibit_format.rules.node.test_files import node_test_files
from exhibit_format.rules.run_kinds import RunKind


class Compiled(Struct, frozen=True, kw_only=True):
    """The build writes each test module below the folder `source` as JavaScript, at the same path below `output`."""

    source: str
    output: str


class NodeRun(ToolRun, frozen=True, kw_only=True, tag_field="kind", tag="node"):
    """What the four kinds share. `node_args` are options of Node.js itself, and `args` those of the runner."""

    node_args: tuple[Argument, ...] = ()
    compiled: Compiled | None = None


class NodeTestRun(NodeRun, frozen=True, kw_only=True, tag_field="kind", tag="node-test"):
    """A run of the tests that use the module `node:test`. Its `args` are options of Node.js too."""

    config: None = None


class VitestRun(NodeRun, frozen=True, kw_only=True, tag_field="kind", tag="vitest"):
    """A run of vitest. With no `config`, it reads none."""


class JestRun(NodeRun, frozen=True, kw_only=True, tag_field="kind", tag="jest"):
    """A run of jest. `config` may be a `package.json`. With none, it reads none."""


class MochaRun(NodeRun, frozen=True, kw_only=True, tag_field="kind", tag="mocha"):
    """A run of mocha. `config` is the `package.json` that it reads, besides its own files, which are test files."""


def _for_settings(kind: RunKind, run: NodeRun) -> RunKind:
    folders = (run.compiled.source, run.compiled.output) if run.compiled else ()
    rule = node_test_files(kind.test_file_rule.runner, run.config)
    return replace(kind, test_file_rule=rule, paths=tuple(filter(None, folders)))


def _kind(settings_type: type[NodeRun], runner: str) -> RunKind:
    rule = node_test_files(runner)
    return RunKind(settings_type, rule, record_version=2, ecosystem="node", for_settings=_for_settings)


NODE_RUN_KINDS = {
    "node-test": _kind(NodeTestRun, "node:test"),
    "vitest": _kind(VitestRun, "vitest"),
    "jest": _kind(JestRun, "jest"),
    "mocha": _kind(MochaRun, "mocha"),
}
