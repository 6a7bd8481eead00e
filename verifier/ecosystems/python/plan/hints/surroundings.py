"""Name what the tests missed of their usual surroundings: a network, a variable, an option or another version."""

import re
import shlex
import sys

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.rules.python.test_files import PYTEST_TEST_FILES
from verifier.ecosystems.planning import Symptoms
from verifier.ecosystems.python.plan.projects.own_modules import OwnModules

_MAX_NAMES = 3
_MAX_FILE_BYTES = 1_000_000

_NO_NETWORK = re.compile(
    r"Temporary failure in name resolution|Name or service not known|Network is unreachable|Failed to resolve"
    r"|No address associated with hostname|Name does not resolve"
)
_VARIABLE_NAME = re.compile(r"\b[A-Z][A-Z0-9_]+\b")
_SPEAKS_OF_VARIABLES = re.compile(r"(?i)\benv(ironment)?[ -]?var")
_READS_VARIABLE = re.compile(rb"""\b(?:environ(?:\.get)?|getenv|env(?:\.\w+)?|config)\s*[\[(]\s*["'](\w+)["']""")
_OPTION = re.compile(r"(?<![\w-])--[a-z][\w-]+")
_SELECTS_BY_MARK = re.compile(rb"""(?s)\baddopts\b.{0,1000}?[\s"'=]-m""")
# A module that was imported, and lacks what was asked of it.
_LACKS_NAME = re.compile(
    r"cannot import name '\w+' from '(?P<source>\w+)|module '(?P<owner>\w+)[\w.]*' has no attribute"
)
_NO_MODULE = re.compile(r"No module named '(\w+)")
# Standard modules that some supported Pythons lack, and that may be unknown to the one that runs exf.
_IN_SOME_PYTHONS = frozenset(
    {"annotationlib", "binhex", "compression", "dummy_threading", "formatter", "imp", "parser"}
)


def missing_surroundings(symptoms: Symptoms) -> str | None:
    """Return a hint if the tests' own words show what they missed. It names an option only if that can supply it."""
    errors = "\n".join([*symptoms.load_errors, *symptoms.failures])
    skips = "\n".join(symptoms.skips)
    if _NO_NETWORK.search(errors):
        return (
            "the tests try to reach another machine, and no run has a network: name a test that needs none with --test"
        )
    return (
        _hint_on_variables(f"{errors}\n{skips}", symptoms.tree)
        or _hint_on_options(skips, symptoms.tree)
        or _hint_on_versions(errors, symptoms)
        or _hint_on_deselection(symptoms)
    )


def _hint_on_variables(text: str, tree: Tree) -> str | None:
    """Return a hint if the text names a variable: one that it calls so, or that the project's code reads."""
    named = list(dict.fromkeys(_VARIABLE_NAME.findall(text)))
    if not named:
        return None
    variables = _variables_read_in(tree)
    for line in filter(_SPEAKS_OF_VARIABLES.search, text.splitlines()):
        variables.update(name for name in _VARIABLE_NAME.findall(line) if "_" in name)
    wanted = [name for name in named if name in variables][:_MAX_NAMES]
    if not wanted:
        return None
    options = " ".join(f"--env {name}=VALUE" for name in wanted)
    return f"the tests get none of your variables: add {options}, but no secret, since the value is packed"


def _variables_read_in(tree: Tree) -> set[str]:
    names: set[str] = set()
    for path in tree.files:
        if path.endswith(".py") and tree.is_file(path) and tree.size(path) <= _MAX_FILE_BYTES:
            names.update(name.decode() for name in _READS_VARIABLE.findall(tree.read(path)))
    return names


def _hint_on_options(skips: str, tree: Tree) -> str | None:
    """Return a hint if the reason for a skip names an option that a `conftest.py` defines."""
    conftests = [path for path in tree.files if paths.name(path) == "conftest.py" and tree.is_file(path)]
    for option in _OPTION.findall(skips):
        definition = re.compile(rb"""addoption\([^)]*?["']%s["']""" % option.encode())
        if any(definition.search(tree.read(path)) for path in conftests):
            return f"the test is skipped without the project's option {option}: add --pytest-arg={shlex.quote(option)}"
    return None


def _hint_on_deselection(symptoms: Symptoms) -> str | None:
    """Return a hint if nothing failed, and the project's configuration has pytest leave tests out by their marks."""
    if symptoms.failures or symptoms.load_errors or not any(b" deselected" in log for log in symptoms.logs):
        return None
    tree = symptoms.tree
    for path in tree.files:
        is_config = paths.name(path) in PYTEST_TEST_FILES.config_names and tree.is_file(path)
        if is_config and _SELECTS_BY_MARK.search(tree.read(path)):
            return f"the -m option in {path} deselects tests: add --pytest-arg=-m= to run them whatever their marks"
    return None


def _hint_on_versions(errors: str, symptoms: Symptoms) -> str | None:
    """Return a hint if Python or a dependency lacks something that another version of it may have."""
    standard = sys.stdlib_module_names | _IN_SOME_PYTHONS
    own = OwnModules([symptoms.tree], {})
    incomplete = [found["source"] or found["owner"] for found in _LACKS_NAME.finditer(errors)]
    for module in [*incomplete, *_NO_MODULE.findall(errors)]:
        if own.top_level_place(module):
            continue
        if module in standard:
            return f"this Python lacks what the code uses of the standard module {module}: choose another with --python"
        if module in incomplete:
            return (
                f"the installed {module} lacks a name that the code uses: "
                "name the version that has it with --with NAME==VERSION"
            )
    if any("SyntaxError" in error for error in symptoms.load_errors):
        return "if the code is written for another version of Python, choose that with --python"
    return None
