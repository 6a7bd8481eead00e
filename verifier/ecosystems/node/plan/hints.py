"""Read failures in the words of Node.js, to tell an author what to try."""

import re

from verifier.ecosystems.layered.plan.hints import LayeredHints, text_of
from verifier.ecosystems.planning import Symptoms

_NEWER_NODE = re.compile(r"node: bad option|ERR_UNKNOWN_BUILTIN_MODULE|No such built-in module|requires Node\.js")
_TYPESCRIPT_NOT_LOADED = re.compile(r'Unknown file extension "\.[cm]?tsx?"')
_UNKNOWN_GLOBAL = re.compile(r"^(ReferenceError: )?(describe|it|test|suite) is not defined", re.MULTILINE)
_FILE_NOT_COVERED = re.compile(r"No test files found|No tests found")


class NodeHints(LayeredHints):
    """Implements `planning.Hints`."""

    not_started = (r"spawn(?:Sync)? {name} ENOENT",)

    def missing_surroundings(self, symptoms: Symptoms) -> str | None:
        text = text_of(symptoms)
        if _NEWER_NODE.search(text):
            return "the project seems to need a later Node.js: install one, and name it with --toolchain"
        if _TYPESCRIPT_NOT_LOADED.search(text):
            return "this Node.js cannot load TypeScript: name a later one with --toolchain"
        if _UNKNOWN_GLOBAL.search(text):
            return "the tests seem to be written for another runner: name it with --runner"
        if _FILE_NOT_COVERED.search(text):
            return "the runner's configuration does not take in this file: name another test with --test"
        return super().missing_surroundings(symptoms)
