"""Read failures for what the tests missed, in the words that several languages share. This only ever shapes a hint."""

import re
from collections.abc import Collection

from exhibit_format.model.records import Failure
from verifier.ecosystems.missing_programs import PROGRAM_NAME, absent_programs, programs_in_skips, programs_not_on_path
from verifier.ecosystems.planning import MissingName, Symptoms

_NO_NETWORK = re.compile(
    r"network is unreachable|temporary failure in name resolution|no such host|UnknownHostException"
    r"|\b(ENOTFOUND|EAI_AGAIN|ENETUNREACH)\b|failed to lookup address|lookup \S+ on \S+:53",
    re.IGNORECASE,
)


class LayeredHints:
    """Implements `planning.Hints`. A language adds what only it can read."""

    # How the language says that a program could not be started, with `{name}` in place of the program.
    not_started: tuple[str, ...] = ()

    def missing_programs(self, symptoms: Symptoms) -> list[str]:
        named = list(programs_in_skips(symptoms.skips))
        if symptoms.failures or symptoms.load_errors:
            text = text_of(symptoms)
            named += programs_not_on_path(text.encode())
            for wording in (r"(?m)^{name}: cannot be started", *self.not_started):
                named += re.findall(wording.replace("{name}", PROGRAM_NAME), text)
        return absent_programs(named, symptoms)

    def missing_system_data(self, symptoms: Symptoms) -> str | None:
        return None

    def missing_surroundings(self, symptoms: Symptoms) -> str | None:
        if _NO_NETWORK.search("\n".join([*symptoms.failures, *symptoms.load_errors])):
            return "the tests seem to use the network, and an exhibit has none: name a test that works offline"
        return None

    def added_module(self, name: str, added_paths: Collection[str]) -> str | None:
        return None

    def missing_name(self, failure: Failure, added_paths: Collection[str]) -> MissingName | None:
        return None


def text_of(symptoms: Symptoms) -> str:
    """Return the failures, the load errors and the logs as one text."""
    logs = [log.decode(errors="replace") for log in symptoms.logs]
    return "\n".join([*symptoms.failures, *symptoms.load_errors, *logs])
