"""What every language with a `layers` environment can do besides running tests."""

from importlib import import_module
from typing import Any

from verifier.ecosystems.capabilities import Capabilities, PatchGuard, TrustedCode
from verifier.ecosystems.layered.guard import LayeredPatchGuard
from verifier.ecosystems.layered.language import Language
from verifier.ecosystems.review import Reviewer


class LayeredCapabilities(Capabilities):
    """Takes `REVIEWER` from review.py and `BUILD_FILES` from build_files.py, which lie beside the language's class."""

    def __init__(self, language: Language) -> None:
        self._package = type(language).__module__.rpartition(".")[0]

    def reviewer(self) -> Reviewer:
        reviewer: Reviewer = self._module("review").REVIEWER
        return reviewer

    def patch_guard(self, trusted: TrustedCode) -> PatchGuard:
        return LayeredPatchGuard(trusted, self._module("build_files").BUILD_FILES)

    def _module(self, name: str) -> Any:
        return import_module(f"{self._package}.{name}")
