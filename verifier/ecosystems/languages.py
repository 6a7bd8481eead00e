"""Tell which language a fix is in from the names of its files, so that no other language has to be imported."""

import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

from exhibit_format.errors import UsageError
from exhibit_format.git import paths

_TEST_FOLDER = re.compile(r"(^|/)_*(\w+[-_])?(tests?|specs?|testing)_*/", re.IGNORECASE)
# What lies here is input for tests, in whichever language it is written.
_DATA_FOLDER = re.compile(r"(^|/)_*(fixtures?|test_?data|data|resources|snapshots|node_modules)_*/", re.IGNORECASE)


class KnownLanguage(Struct, frozen=True, kw_only=True):
    """One entry of the registry's `LANGUAGES`: how to recognise a language, and where its author's half is."""

    name: str  # as `Option.only_for` names it
    title: str
    planner: str  # MODULE:CLASS, below `verifier.ecosystems`
    runners: tuple[str, ...]  # the values of `--runner` that choose this language
    endings: tuple[str, ...] = ()  # of source files; an entry with none is chosen by its runners alone
    manifests: tuple[str, ...] = ()  # a folder with one of these files is a project
    test_names: tuple[str, ...] = ()  # patterns for the names of test modules
    needs_manifest: bool = True  # whether a source file outside every project is probably only data
    needs_sandbox: bool = True  # as every language does whose toolchain is a layer

    def is_in_project(self, path: str, files: Collection[str]) -> bool:
        """Return whether one of the language's manifests lies in a folder above this path."""
        folders = paths.folders_up_from(paths.parent(path))
        return any(paths.join(folder, name) in files for folder in folders for name in self.manifests)

    def sources_among(self, candidates: Collection[str], files: Collection[str]) -> list[str]:
        """Return those of the candidates that are code of a project in this language."""
        sources = [path for path in candidates if path.endswith(self.endings) and not _DATA_FOLDER.search(path)]
        return [path for path in sources if not self.needs_manifest or self.is_in_project(path, files)]

    def has_test_name(self, path: str) -> bool:
        return any(fnmatchcase(paths.name(path), pattern) for pattern in self.test_names)


# Languages and build tools that have no ecosystem, with the endings of their source files.
_OTHER_LANGUAGES = {
    "C or C++": (".c", ".cc", ".cpp", ".cxx", ".h", ".hpp"),
    "C#": (".cs",),
    "Dart": (".dart",),
    "Elixir": (".ex", ".exs"),
    "Haskell": (".hs",),
    "Java without Maven": (".java",),
    "Kotlin": (".kt",),
    "Lua": (".lua",),
    "Perl": (".pl", ".pm", ".t"),
    "PHP": (".php",),
    "Ruby": (".rb",),
    "Scala": (".scala",),
    "Swift": (".swift",),
    "Zig": (".zig",),
}
_THROUGH_JUNIT = (
    "if its tests can write JUnit XML, name how: --command COMMAND --junit-xml GLOB --test FILE, "
    "with --build COMMAND and --program NAME for what they need"
)


def choose_language(
    languages: Sequence[KnownLanguage],
    files: Collection[str],
    changed: Collection[str] = (),
    named: Collection[str] = (),
    runner: str | None = None,
) -> KnownLanguage:
    """Return the language of the runner, or else of the `named` tests, the changed tests or the changed sources.

    `files` are all paths of the tree. The earlier of two languages wins a tie. Raises UsageError for a project in
    none of the languages.
    """
    for language in languages:
        if runner in language.runners:
            return language
    named_files = [file for file in files if any(paths.is_within(file, place) for place in named)]
    best = max(languages, key=lambda language: _signs_of(language, files, changed, named_files))
    if any(_signs_of(best, files, changed, named_files)):
        return best
    return _language_of_project(languages, files, [*changed, *named_files])


def _signs_of(
    language: KnownLanguage, files: Collection[str], changed: Collection[str], named: Collection[str]
) -> tuple[bool, ...]:
    """Return what speaks for a language, the strongest sign first."""
    named_sources = language.sources_among(named, files)
    changed_sources = language.sources_among(changed, files)
    in_test_folders = [path for path in changed_sources if _TEST_FOLDER.search(path)]
    changes_product = len(in_test_folders) < len(changed_sources)
    return (
        any(map(language.has_test_name, named_sources)),
        bool(named_sources),
        any(map(language.has_test_name, changed_sources)),
        bool(in_test_folders) and changes_product,
        changes_product,
        bool(changed_sources),
        any(language.is_in_project(path, files) for path in changed_sources),
    )


def _language_of_project(
    languages: Sequence[KnownLanguage], files: Collection[str], touched: Collection[str]
) -> KnownLanguage:
    """Return the language of the project, where none of the `touched` files tells it."""
    with_sources = [language for language in languages if any(path.endswith(language.endings) for path in files)]
    for folder in paths.folders_up_from(paths.parent(min(touched, default=""))):
        for language in with_sources:
            if any(paths.join(folder, name) in files for name in language.manifests):
                _refuse_other_language([path for path in touched if _is_test_code(path)], touched)
                return language
    _refuse_other_language(touched, touched)
    for candidates in (touched, files):
        for language in with_sources:
            if any(path.endswith(language.endings) for path in candidates):
                return language
    _refuse_other_language(files, files)
    return languages[0]


def _is_test_code(path: str) -> bool:
    return "test" in path.lower() or "spec" in path.lower()


def _refuse_other_language(tests: Collection[str], touched: Collection[str]) -> None:
    """Raise UsageError if both the tests and the product among these files are in a language with no ecosystem."""
    product = [path for path in touched if not _TEST_FOLDER.search(path)]
    for title, endings in _OTHER_LANGUAGES.items():
        if any(path.endswith(endings) for path in tests) and any(path.endswith(endings) for path in product):
            raise UsageError("unknown-language", f"exf has no runner of its own for {title}", _THROUGH_JUNIT)
