"""What an author asks `pack` for. Whatever is left out comes from the project's settings, or has a default.

To add an option, add one annotated field here or to `EnvironmentOptions`. Every place that it names then accepts it.
Never rename a field or change the type of its value: a batch's checkpoints hold a digest of both.
"""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, get_args

from exhibit_format import limits
from exhibit_format.errors import UsageError
from exhibit_format.model.flip import FLIP_RULES
from exhibit_format.model.flip2 import DEFAULT_NEIGHBOUR_SECONDS, FLIP2_RULES, Waiver
from verifier.ecosystems.options import EnvironmentOptions
from verifier.support.declared_options import Kind, Option, Place, declared_options

DEFAULT_RERUNS = 5
DEFAULT_TIMEOUT = 120
DEFAULT_MINIMIZE_SECONDS = 60
WAIVERS: tuple[Waiver, ...] = get_args(Waiver)
_MAX_SECONDS = 86_400

TESTS_PANEL = "Which tests"
_code_option = partial(Option, panel="Which code")
_test_option = partial(Option, panel=TESTS_PANEL)

# These options describe one fix. The other commands find the fix by other means, or give the option another meaning.
_FOR_ONE_FIX = Place.PACK | Place.MANIFEST | Place.MCP


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """The options of `pack` that say how tests run. A project can give defaults for them in its settings."""

    reruns: Annotated[
        int | None,
        _test_option(
            "reruns",
            Kind.COUNT,
            Place.EVERYWHERE,
            f"Runs on each side. By default {DEFAULT_RERUNS}.",
            placeholder="N",
            maximum=limits.MAX_RERUNS,
        ),
    ] = None
    timeout: Annotated[
        int | None,
        _test_option(
            "timeout",
            Kind.COUNT,
            Place.EVERYWHERE,
            f"Seconds for each phase of a test. By default {DEFAULT_TIMEOUT}.",
            placeholder="SECONDS",
            maximum=_MAX_SECONDS,
        ),
    ] = None
    env: Annotated[
        Mapping[str, str],
        _test_option(
            "env",
            Kind.VARIABLES,
            Place.EVERYWHERE,
            "Variables for the tests, as NAME=VALUE. The values are packed.",
            placeholder="NAME=VALUE",
            setting_alias="environment",
            adds_to_setting=True,
        ),
    ] = field(default_factory=dict)
    runner: Annotated[
        str | None,
        _test_option(
            "runner",
            Kind.WORD,
            Place.EVERYWHERE,
            "What runs the tests: pytest, unittest, django, runtests, the path of a Python script, node, vitest, jest, "
            "mocha, go, cargo, maven or junit. By default, the one that the project uses.",
            placeholder="NAME",
        ),
    ] = None
    runner_args: Annotated[
        tuple[str, ...],
        _test_option(
            "runner-arg",
            Kind.ARGUMENTS,
            Place.EVERYWHERE,
            "More arguments for the runner.",
            placeholder="ARG",
            setting_alias="runner-argument",
            adds_to_setting=True,
        ),
    ] = ()
    pytest_args: Annotated[
        tuple[str, ...],
        _test_option(
            "pytest-arg",
            Kind.ARGUMENTS,
            Place.EVERYWHERE,
            "More arguments for pytest, which then runs the tests.",
            placeholder="ARG",
            setting_alias="pytest-argument",
            adds_to_setting=True,
            only_for=("python",),
            instead="use --runner-arg",
            implies_runner="pytest",
        ),
    ] = ()
    build: Annotated[
        tuple[tuple[str, ...], ...],
        _test_option(
            "build",
            Kind.COMMANDS,
            Place.EVERYWHERE,
            "Run this in the sandbox on each side, before the tests. No shell reads it, so repeat it for each step.",
            placeholder="COMMAND",
            only_for=("node", "command"),
        ),
    ] = ()
    command: Annotated[
        tuple[str, ...],
        _test_option(
            "command",
            Kind.COMMAND,
            Place.EVERYWHERE,
            "Run the tests with this command, in any language. It must write JUnit XML.",
            placeholder="COMMAND",
            only_for=("command",),
            implies_runner="junit",
        ),
    ] = ()
    reports: Annotated[
        tuple[str, ...],
        _test_option(
            "junit-xml",
            Kind.NAMES,
            Place.EVERYWHERE,
            "The reports that --command writes, from the top of the repository.",
            placeholder="GLOB",
            only_for=("command",),
            implies_runner="junit",
        ),
    ] = ()
    test_files: Annotated[
        tuple[str, ...],
        _test_option(
            "test-file",
            Kind.TEST_FILES,
            Place.OPERATOR | Place.SETTINGS,
            "Count this as a test file, or with '!PATH' as product.",
            placeholder="PATH",
        ),
    ] = ()
    also: Annotated[
        tuple[str, ...],
        _test_option(
            "also",
            Kind.TESTS,
            Place.OPERATOR | Place.SETTINGS,
            "More tests that the fix must not break.",
            placeholder="PATH",
        ),
    ] = ()
    neighbour_seconds: Annotated[
        int | None,
        _test_option(
            "neighbour-budget",
            Kind.COUNT,
            Place.OPERATOR,
            f"Seconds for each round of the neighbouring tests. By default {DEFAULT_NEIGHBOUR_SECONDS}.",
            placeholder="SECONDS",
            maximum=_MAX_SECONDS,
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class PackRequest(RunOptions):
    """Everything that an author can ask of `pack`. Each annotated field is the one declaration of its option."""

    repo: Annotated[
        str | None,
        _code_option(
            "repo",
            Kind.REPOSITORY,
            _FOR_ONE_FIX,
            "The repository, if not the one you are in.",
            placeholder="PATH|URL",
            mcp_help="A git repository in the root. By default, the root itself.",
        ),
    ] = None
    buggy: Annotated[
        str | None,
        _code_option(
            "buggy",
            Kind.STATE,
            _FOR_ONE_FIX,
            "The code with the bug: a revision, folder or sdist. By default, the fix's first parent.",
            placeholder="STATE",
        ),
    ] = None
    fixed: Annotated[
        str | None,
        _code_option(
            "fixed",
            Kind.STATE,
            _FOR_ONE_FIX,
            "The code with the fix. By default HEAD. If you name only the buggy state, only a failure is packed.",
            placeholder="STATE",
        ),
    ] = None
    base: Annotated[
        str | None,
        _code_option(
            "base",
            Kind.STATE,
            _FOR_ONE_FIX,
            "Pack the whole branch, from where it left this revision.",
            placeholder="REV",
        ),
    ] = None
    worktree: Annotated[
        bool,
        _code_option("worktree", Kind.FLAG, _FOR_ONE_FIX, "The fix is what you have not committed."),
    ] = False
    withhold: Annotated[
        tuple[str, ...],
        _code_option(
            "withhold",
            Kind.TREE_PATHS,
            Place.OPERATOR | Place.MCP,
            "Leave out the bytes of this file or folder. The commits are still proven, and neither side has it.",
            placeholder="PATH",
        ),
    ] = ()
    tests: Annotated[
        tuple[str, ...],
        _test_option(
            "test",
            Kind.TESTS,
            _FOR_ONE_FIX,
            "Tests, modules or folders. By default, the tests that flip in the modules that the fix changed.",
            placeholder="NODE_ID",
        ),
    ] = ()
    claim: Annotated[
        str | None,
        Option(
            "claim",
            Kind.PROSE,
            _FOR_ONE_FIX,
            "What the bug is. By default, the commit's subject.",
            placeholder="TEXT",
        ),
    ] = None
    expect: Annotated[
        str | None,
        _test_option(
            "expect",
            Kind.WORD,
            Place.OPERATOR | Place.MCP,
            "How the buggy side fails: an exception class, `timeout` or `crash`.",
            placeholder="EXCEPTION",
        ),
    ] = None
    waivers: Annotated[
        tuple[str, ...],
        _test_option(
            "waive",
            Kind.NAMES,
            Place.OPERATOR,
            f"Set a rule aside, which makes the verdict QUALIFIED: {', '.join(WAIVERS)}.",
            placeholder="WAIVER",
        ),
    ] = ()
    rules: Annotated[
        str | None,
        _test_option(
            "rules",
            Kind.WORD,
            Place.OPERATOR,
            f"The rules of the claim. By default {FLIP2_RULES}. Older versions of exf can verify only {FLIP_RULES}.",
            placeholder="RULES",
        ),
    ] = None
    minimize_seconds: Annotated[
        int | None,
        _test_option(
            "minimize-budget",
            Kind.COUNT,
            Place.PACK,
            f"Seconds to spend on shrinking. By default {DEFAULT_MINIMIZE_SECONDS}.",
            placeholder="SECONDS",
            maximum=_MAX_SECONDS,
            only_for=("python",),
            instead="exf shrinks no tests in this language, so leave out --minimize and its budget",
        ),
    ] = None
    environment: EnvironmentOptions = field(default_factory=EnvironmentOptions)
    cites: tuple[str, ...] = ()

    def option_values(self) -> dict[str, Any]:
        """Return the value of every field by its name, with the environment's fields in place of `environment`."""
        values = vars(self) | vars(self.environment)
        del values["environment"]
        return values

    def with_options(self, values: Mapping[str, Any]) -> "PackRequest":
        """Return a copy with these values, which are by the names of its own fields or of the environment's."""
        of_environment = {name: value for name, value in values.items() if name in vars(self.environment)}
        own = {name: value for name, value in values.items() if name not in of_environment}
        environment = dataclasses.replace(self.environment, **of_environment)
        return dataclasses.replace(self, **own, environment=environment)


def check_rules(request: PackRequest) -> None:
    """Raise UsageError if the request names rules or waivers that do not exist, or options that do not go together."""
    if request.environment.python and request.environment.toolchain:
        raise UsageError("bad-option", "--python and --toolchain both name the toolchain", "leave one out")
    if request.rules not in (None, FLIP_RULES, FLIP2_RULES):
        raise UsageError("bad-option", f"--rules takes {FLIP2_RULES} or {FLIP_RULES}, not {request.rules!r}")
    for waiver in request.waivers:
        if waiver not in WAIVERS:
            raise UsageError("bad-option", f"there is no waiver {waiver!r}", f"the waivers are: {', '.join(WAIVERS)}")
    if request.rules == FLIP_RULES and request.waivers:
        raise UsageError("bad-option", f"the rules {FLIP_RULES} have no waivers", "leave out --waive or --rules")
    if request.rules == FLIP_RULES and request.withhold:
        raise UsageError("bad-option", f"the rules {FLIP_RULES} withhold no files", "leave out --withhold or --rules")
    if request.rules == FLIP_RULES and request.neighbour_seconds:
        hint = "leave out --neighbour-budget or --rules"
        raise UsageError("bad-option", f"the rules {FLIP_RULES} run no neighbouring tests", hint)


def options_for(place: Place) -> dict[str, Option]:
    """Return the options that may be given in a place, by the names of their fields."""
    of_request = declared_options(PackRequest)
    of_runs = declared_options(RunOptions)
    # A dataclass lists inherited fields first, but help reads better if it starts with the code and the tests.
    of_the_fix = {name: option for name, option in of_request.items() if name not in of_runs}
    options = of_the_fix | of_runs | declared_options(EnvironmentOptions)
    return {name: option for name, option in options.items() if option.places & place}
