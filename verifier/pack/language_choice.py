"""Choose the language that a request is about, and hold the request's options to what that language can use."""

import dataclasses
import posixpath
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TypeVar

from exhibit_format.errors import UsageError
from exhibit_format.git import paths
from exhibit_format.git.trees import Tree, changed_paths
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.test_ids import file_of
from verifier.ecosystems.languages import KnownLanguage
from verifier.ecosystems.registry import LANGUAGES, language_for
from verifier.pack.discovery import readings_of
from verifier.pack.request import PackRequest, RunOptions, options_for
from verifier.pack.runner_options import named_runner
from verifier.pack.settings import nearest_settings
from verifier.support.declared_options import Place

_OPTIONS = options_for(Place.EVERYWHERE)
_Options = TypeVar("_Options", bound=RunOptions)


def language_of_request(request: PackRequest, states: Mapping[str, Tree], root: Path | None = None) -> KnownLanguage:
    """Return the language of a fix, or of a buggy state alone. Raise UsageError for an option that it cannot use."""
    tree = states.get(FIXED, states[BUGGY])
    named = [reading for test in request.tests for reading in readings_of(file_of(test), root)]
    language = language_of_files(tree, changed_paths(states[BUGGY].files, tree.files), named, request)
    refuse_unusable_options(request.option_values(), language)
    return language


def language_of_files(tree: Tree, changed: Collection[str], named: Collection[str], given: RunOptions) -> KnownLanguage:
    """Return the language of these changed files and named tests, unless the `given` options name a runner.

    A runner that is only implied, or is in the settings, decides only if it serves any language. A repository may hold
    several.
    """
    if given.runner:
        return language_for(tree, changed, named, given.runner)
    folders = [paths.parent(path) for path in named or changed if path in tree.files]
    runner = named_runner(given) or named_runner(nearest_settings(tree, posixpath.commonpath(folders or [""])))
    serves_any = any(runner in language.runners and not language.endings for language in LANGUAGES)
    return language_for(tree, changed, named, runner if serves_any else None)


def refuse_unusable_options(values: Mapping[str, object], language: KnownLanguage) -> None:
    """Raise UsageError if one of these values, by the name of its field, is for other languages only."""
    for field, option in _OPTIONS.items():
        if values.get(field) and not option.suits(language.name):
            titles = " and ".join(each.title for each in LANGUAGES if option.suits(each.name))
            message = f"--{option.name} is for {titles}, not for {language.title}"
            raise UsageError("bad-option", message, option.instead or "leave it out, or name the runner with --runner")


def settings_for(settings: _Options, language: KnownLanguage) -> _Options:
    """Return the settings without those that are meant for the repository's other languages."""
    defaults = vars(type(settings)())
    unusable = {field: defaults[field] for field in defaults if not _OPTIONS[field].suits(language.name)}
    others = [each for each in LANGUAGES if each is not language]
    if any(settings.runner in other.runners for other in others):
        unusable |= {"runner": None, "runner_args": ()}
    return dataclasses.replace(settings, **unusable)
