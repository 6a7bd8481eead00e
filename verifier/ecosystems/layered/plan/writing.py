"""Recognise a test that an agent wrote, in any language that has a grammar."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection

from exhibit_format.errors import UsageError
from verifier.ecosystems.planning import Surroundings


class LayeredWriting(ABC):
    """Implements `planning.TestWriting`. A language sets the attributes, and says what parses."""

    language: str
    suffix: str
    fence_labels: Collection[str]
    framework: str  # the one to write a test in, unless the author names a runner
    test_pattern: re.Pattern[bytes]  # occurs in a file that defines a test

    @abstractmethod
    def module_path(self, name: str, surroundings: Surroundings) -> str:
        """Return the path of a new test module that is named after this word."""

    def framework_for(self, runner: str | None) -> str:
        return runner or self.framework

    def defines_a_test(self, source: bytes) -> bool:
        return bool(self.test_pattern.search(source))

    @abstractmethod
    def is_source(self, data: bytes) -> bool:
        """Return whether the whole text parses as this language."""

    def calling_test(self, file: str, function: str, source: bytes) -> bytes:
        message = f"a mission in {self.language} cannot have a function as a check"
        raise UsageError("bad-mission", message, "write the check as a test")
