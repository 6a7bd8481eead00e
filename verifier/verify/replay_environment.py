"""Install an exhibit's environment: as it was packed (sealed), or with this machine's toolchain (independent)."""

from collections.abc import Collection, Mapping

from exhibit_format.git.trees import Tree
from exhibit_format.model.blobs import BlobFile
from exhibit_format.reader import Opened
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.interfaces import EnvironmentSummary, Installation
from verifier.ecosystems.registry import ecosystem_for, runner_for
from verifier.sandbox.context import Context
from verifier.trial.harness import Harness
from verifier.verify.blobs import gather_blobs
from verifier.verify.options import ReplayOptions


class ReplayEnvironment:
    """An exhibit's toolchain and dependencies, installed for its own sides or for any other code."""

    def __init__(self, opened: Opened, options: ReplayOptions, context: Context) -> None:
        self._opened = opened
        self._options = options
        self._context = context
        self._found_blobs: dict[str, BlobFile] = {}
        packed = opened.predicate.environment
        self._ecosystem = ecosystem_for(packed)
        self.installation = self._ecosystem.install(packed, self._find_blobs, context, own_toolchain=options.toolchain)
        self._keep_found_blobs()

    @property
    def summary(self) -> EnvironmentSummary:
        """What is installed, which in an independent replay is this machine's toolchain."""
        return self._ecosystem.describe(self.installation.environment)

    def harness(self) -> Harness:
        """Return the harness for the exhibit's own sides. An independent replay builds them afresh."""
        contents = self._opened.contents
        if self._options.toolchain:
            return self.rebuilt_harness(contents.case.sides)
        return self.harness_with_builds(contents.case.sides, contents.builds)

    def rebuilt_harness(self, sides: Sides) -> Harness:
        """Build any code, and return its harness. No build tree of the author's is used."""
        is_own_code = sides is self._opened.contents.case.sides
        rebuilt = self.installation.build(sides, exact_pins=is_own_code)
        self._keep_found_blobs()
        return self._harness(rebuilt.installation, sides, rebuilt.builds)

    def harness_with_builds(self, sides: Sides, builds: Mapping[str, Tree]) -> Harness:
        """Return the harness for any code, with build trees that were made before."""
        is_own_code = sides is self._opened.contents.case.sides
        installation = self.installation if is_own_code else self.installation.for_other_code()
        return self._harness(installation, sides, builds)

    def _harness(self, installation: Installation, sides: Sides, builds: Mapping[str, Tree]) -> Harness:
        settings = self._opened.predicate.run
        return Harness(self._context.sandbox, installation, runner_for(settings), settings, sides, builds)

    def _find_blobs(self, digests: Collection[str]) -> dict[str, BlobFile]:
        blobs = gather_blobs(self._opened, digests, self._options.blob_folders, self._context.cache)
        self._found_blobs |= blobs
        return blobs

    def _keep_found_blobs(self) -> None:
        """Cache the blobs that were installed, so that thin exhibits with the same environment can be replayed."""
        self._context.cache.keep_missing_blobs(self._found_blobs.values())
