"""Read Go's failures for what the tests missed. This only ever shapes a hint."""

import re

from verifier.ecosystems.layered.plan.hints import LayeredHints, text_of
from verifier.ecosystems.planning import Symptoms

# What Go says, and what the author can do about it.
_HINTS = {
    r"missing go\.sum entry|updates to go\.mod needed|no required module provides": (
        "go.mod or go.sum is incomplete: run `go mod tidy`, and commit the result"
    ),
    r"inconsistent vendoring": "vendor/ does not fit go.mod: run `go mod vendor`, and commit the result",
    r"replacement directory \S+ does not exist|which is not listed in go\.work|cannot load module \S+ listed in": (
        "go.mod or go.work names a folder outside the repository, and an exhibit holds only the repository"
    ),
    r"pattern \S+: no matching files found": "an embedded file is not committed, and exf does not run `go generate`",
    r"build constraints exclude": "name the tags that the tests need, as in --runner-arg=-tags=integration",
    r"fatal error: \S+\.h: No such file|pkg-config": "cgo needs a C library that an exhibit cannot carry",
}


class GoHints(LayeredHints):
    """Implements `planning.Hints`."""

    not_started = (r'exec: "{name}": executable file not found', r"fork/exec {name}: no such file")

    def missing_surroundings(self, symptoms: Symptoms) -> str | None:
        text = "\n".join([text_of(symptoms), *symptoms.skips])
        for words, hint in _HINTS.items():
            if re.search(words, text):
                return hint
        return super().missing_surroundings(symptoms)
