"""Find a Rust project's tests, and those that a fix changes."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence

from exhibit_format.errors import UsageError
from exhibit_format.git import paths
from exhibit_format.git.trees import Tree, changed_paths
from exhibit_format.model.test_ids import TestId, file_of
from exhibit_format.rules.rust.module_files import is_source
from exhibit_format.rules.rust.runs import cargo_test_files
from verifier.ecosystems.interfaces import RunSettings
from verifier.ecosystems.layered.plan.discovery import LayeredDiscovery
from verifier.ecosystems.layered.syntax import meaning
from verifier.ecosystems.rust.syntax import SYNTAXES
from verifier.ecosystems.rust.targets import is_declared, package_folders, targets_of
from verifier.ecosystems.rust.written_tests import written_items, written_tests
from verifier.toolchains.cargo_files import MANIFEST

_DOC_LINE = re.compile(rb"^[ \t]*//[/!](.*)$", re.MULTILINE)
_PUBLIC_TESTS_MODULE = re.compile(rb"(?<!\]\n)^[ \t]*pub mod tests;", re.MULTILINE)


class RustDiscovery(LayeredDiscovery):
    """Reads test functions and test modules. Only a build can tell which tests a macro makes."""

    rule = cargo_test_files()
    manifest_names = (MANIFEST,)

    def is_test_module(self, tree: Tree, path: str) -> bool:
        if not is_source(tree, path):
            return False
        items = written_items(path, tree.read(path))
        if any(item.is_test for item in items):
            return True
        # A test folder can also hold programs that are only data, such as those that must fail to compile.
        return any(item.is_macro_call for item in items) and is_declared(tree, path)

    def definitions(self, path: str, source: bytes) -> Mapping[str, Hashable]:
        code: dict[str, list[Hashable]] = defaultdict(list)
        for item in written_items(path, source):
            code[item.selector] += [meaning(node, SYNTAXES[0]) for node in (*item.attributes, item.node)]
        return {selector: tuple(parts) for selector, parts in code.items()}

    def subject_of(self, module: str) -> str:
        stem = paths.name(module).removesuffix(".rs")
        if stem in ("tests", "mod"):
            return paths.name(paths.parent(module))
        return stem.removeprefix("test_").removesuffix("_tests").removesuffix("_test")

    def logged_names(self, test: TestId) -> list[str]:
        """Return the test's names after the modules that its file's path stands for, too."""
        if not test.name:
            return []
        modules = test.file.removesuffix(".rs").removesuffix("/mod").split("/")
        with_modules = [" ".join([*modules[start:], test.name]) for start in range(len(modules))]
        return [*super().logged_names(test), *with_modules]

    def changed_tests(self, module: str, before: Tree, after: Tree) -> list[str]:
        """Return the changed tests. A product file has none if only its product code differs."""
        if self.has_test_name(module) or self._changed_definitions(module, before, after):
            return super().changed_tests(module, before, after)
        return []

    def tests_written_in(self, module: str, tree: Tree, run: RunSettings) -> list[str]:
        return list(written_tests(module, tree.read(module))) if is_source(tree, module) else []

    def tests_in_documents(self, before: Tree, after: Tree, changed: Sequence[str]) -> list[str]:
        refuse_doctests(before, after, self.test_file_rule(after.files))
        return []

    def product_named_as_tests(self, run: RunSettings, trees: Sequence[Tree], selectors: Sequence[str]) -> list[str]:
        """Return each `tests.rs` that the module above it makes public without any condition."""
        tree = trees[-1]
        product = []
        for path in tree.files:
            if paths.name(path) != "tests.rs" or path in map(file_of, selectors):
                continue
            folder = paths.parent(path)
            owners = [paths.join(folder, "lib.rs"), paths.join(folder, "mod.rs"), f"{folder}.rs"]
            sources = [tree.read(owner).replace(b"\r\n", b"\n") for owner in owners if is_source(tree, owner)]
            if any(map(_PUBLIC_TESTS_MODULE.search, sources)):
                product.append(path)
        return product

    def runner_files(self, run: RunSettings, tree: Tree) -> list[str]:
        """Return the first files of the integration tests that a manifest places outside the test folders."""
        targets = [target for package in package_folders(tree) for target in targets_of(tree, package)]
        product = {target.root for target in targets if target.kind != "test"}
        tests = {target.root for target in targets if target.kind == "test"}
        return sorted(root for root in tests - product if not self.has_test_name(root))


def refuse_doctests(before: Tree, after: Tree, is_test_file: Callable[[str], bool]) -> None:
    """Raise UsageError if the only tests that a fix changes are examples in its documentation comments."""
    changed: Collection[str] = changed_paths(before.files, after.files)
    if any(map(is_test_file, changed)):
        return
    for path in sorted(changed):
        old = before.read(path) if is_source(before, path) else b""
        if is_source(after, path) and _examples(after.read(path)) - _examples(old):
            message = f"the fix changes no test but a doctest in {path}, and exf cannot run Rust's doctests"
            raise UsageError(
                "missing-test", message, "copy the example into a #[test] function, or name one with --test"
            )


def _examples(source: bytes) -> set[bytes]:
    """Return the text of each block of code in a file's documentation comments."""
    documentation = b"\n".join(line.strip() for line in _DOC_LINE.findall(source))
    return set(documentation.split(b"```")[1::2])
