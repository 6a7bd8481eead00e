"""Guess which of a package's features its tests need."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from exhibit_format.git.trees import Tree
from exhibit_format.model.test_ids import file_of, selects
from exhibit_format.rules.rust.module_files import is_source
from verifier.ecosystems.layered.syntax import text_of
from verifier.ecosystems.rust.manifests import features_of
from verifier.ecosystems.rust.targets import manifest_of, modules_of, target_for
from verifier.ecosystems.rust.written_tests import written_items
from verifier.source.config_files import Table, strings, table

_NEGATION = re.compile(r"not\s*\([^()]*(\([^()]*\)[^()]*)*\)")
_FEATURE = re.compile(r'feature\s*=\s*"([^"]+)"')
_NEEDS_NIGHTLY = re.compile(r"nightly|unstable|rustc-dep-of-std|^(core|compiler_builtins)$")


class FeatureChoices(NamedTuple):
    """Sets of features beyond the default ones. Each holds the one before it."""

    required: set[str]  # without these, the tests are not compiled
    mentioned: set[str]  # with those that the modules or the changed files mention
    usable: set[str]  # with all that seem to suit a stable compiler


def features_to_try(
    tree: Tree, modules: Collection[str], tests: Collection[str], changed: Collection[str]
) -> FeatureChoices:
    """Return the features that may be needed for these tests of the modules, and for a fix of the `changed` files."""
    targets = filter(None, (target_for(tree, module) for module in modules))
    optional: set[str] = set()
    for package in {target.package for target in targets}:
        manifest = manifest_of(tree, package)
        optional |= features_of(manifest) - _default_features(manifest)
    required = optional & _features_around(tree, tests)
    usable = {name for name in optional if not _NEEDS_NIGHTLY.search(name)}
    sources = [_text(tree, path) for path in {*modules, *changed}]
    mentioned = {name for source in sources for name in _features_in(source)} | _features_around(tree, changed)
    return FeatureChoices(required, required | (usable & mentioned), required | usable)


def _default_features(manifest: Table) -> set[str]:
    names = ["default"]
    for name in names:  # the list grows meanwhile
        names += [each for each in strings(table(manifest, "features").get(name)) if each not in names]
    return set(names)


def _features_around(tree: Tree, selectors: Iterable[str]) -> set[str]:
    """Return the features in the conditions on these tests, and on the modules that hold them."""
    conditions = []
    for selector in selectors:
        file = file_of(selector)
        if not is_source(tree, file):
            continue
        conditions += _conditions_on_file(tree, file)
        for item in written_items(file, tree.read(file)):
            if selects(selector, item.selector):
                conditions += [text for text in map(text_of, item.attributes) if re.match(r"#!?\[cfg\(", text)]
    return {name for condition in conditions for name in _features_in(condition)}


def _conditions_on_file(tree: Tree, file: str) -> list[str]:
    """Return the attributes on the declarations of a file's module, and of the modules above it."""
    target = target_for(tree, file)
    modules = modules_of(tree, target) if target else []
    names = next((name for name, path in modules if path == file), "").split("::")
    files = dict(reversed(modules))
    conditions = []
    for depth, name in enumerate(names):
        declaration = rf"((?:#\[[^\]]*\]\s*|///.*\s*)+)(?:pub(?:\([^)]*\))?\s+)?mod\s+{re.escape(name)}\s*;"
        conditions += re.findall(declaration, _text(tree, files.get("::".join(names[:depth]), "")))
    return conditions


def _features_in(text: str) -> list[str]:
    return _FEATURE.findall(_NEGATION.sub("", text))


def _text(tree: Tree, path: str) -> str:
    return tree.read(path).decode(errors="replace") if is_source(tree, path) else ""
