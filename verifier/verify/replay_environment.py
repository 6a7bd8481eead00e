"""Install an exhibit's environment: as it was packed (sealed), or with this machine's toolchain (independent)."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from exhibit_format.errors import CannotRun
from exhibit_format.git.trees import Tree
from exhibit_format.model.blobs import BlobFile
from exhibit_format.reader import Opened
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.interfaces import EnvironmentSummary, Installation
from verifier.ecosystems.registry import ecosystem_for, runner_for
from verifier.sandbox.context import Context
from verifier.support.systems import require_linux
from verifier.support.wording import some_of
from verifier.trial.harness import Harness
from verifier.verify.blobs import gather_blobs
from verifier.verify.options import ReplayOptions
from verifier.verify.supplying import differences, supply

_NO_SUITABLE_TOOLCHAIN = ("no-python", "wrong-python", "no-toolchain")
_WITHOUT_LINUX = (
    "ask the author for the exhibit with its runtime, or replay pure Python in the page that `exf page` writes"
)


class ReplayEnvironment:
    """An exhibit's toolchain and dependencies, installed for its own sides or for any other code."""

    def __init__(self, opened: Opened, options: ReplayOptions, context: Context) -> None:
        self._opened = opened
        self.options = supply(opened, options, context)
        if self.options.lacks_runtime:
            require_linux("replaying an exhibit without its runtime", _WITHOUT_LINUX)
        elif self.options.toolchain:
            require_linux("replaying with your own Python or toolchain", "leave out --python and --toolchain")
        self._context = context
        self._found_blobs: dict[str, BlobFile] = {}
        packed = opened.predicate.environment
        self._ecosystem = ecosystem_for(packed)
        self._packed_summary = self._ecosystem.describe(packed)
        with self._naming_what_to_install():
            toolchain = self.options.toolchain
            self.installation = self._ecosystem.install(packed, self._find_blobs, context, own_toolchain=toolchain)
        self._keep_found_blobs()

    @property
    def summary(self) -> EnvironmentSummary:
        """What is installed, which in an independent replay is this machine's toolchain."""
        return self._ecosystem.describe(self.installation.environment)

    @property
    def remark(self) -> str | None:
        """The words that say whose toolchain is used, if the verifier's had to stand in for the exhibit's."""
        if not self.options.lacks_runtime:
            return None
        own = self.summary
        names = ", ".join([f"{own.toolchain} {own.version}", *own.additions])
        return f"{self._absence}, so this replay is independent, with your {names}"

    @property
    def unasked_differences(self) -> list[str]:
        """The parts that stand in for the exhibit's without the verifier's asking, and may have other versions."""
        return differences(self._packed_summary, self.summary) if self.options.lacks_runtime else []

    def inconclusive(self, detail: str, log: Path | None) -> CannotRun:
        """Return the error for a replay that diverged, when `unasked_differences` could be the cause."""
        message = f"{self._absence}, and with your {some_of(self.unasked_differences)}, {detail}"
        hint = (
            f"other versions may be the cause, so this says nothing about the claim; {self._advice()}; "
            "with --toolchain local, this counts as a divergence"
        )
        if not log:
            return CannotRun("other-toolchain", message, hint)
        return CannotRun("other-toolchain", message, f"{hint}; the log of this run is {log}", {"log": str(log)})

    def harness(self) -> Harness:
        """Return the harness for the exhibit's own sides. An independent replay builds them afresh."""
        contents = self._opened.contents
        if self.options.toolchain:
            return self.rebuilt_harness(contents.case.sides)
        return self.harness_with_builds(contents.case.sides, contents.builds)

    def rebuilt_harness(self, sides: Sides) -> Harness:
        """Build any code, and return its harness. No build tree of the author's is used."""
        is_own_code = sides is self._opened.contents.case.sides
        with self._naming_what_to_install():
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

    @property
    def _absence(self) -> str:
        packed = self._packed_summary
        return f"the exhibit does not carry its {packed.toolchain} {packed.version}"

    def _advice(self) -> str:
        """Return the ways to get the versions that were packed."""
        whole = "ask the author for the exhibit with its runtime"
        return f"{self._ecosystem.install_advice(self._opened.predicate.environment)}, or {whole}"

    @contextmanager
    def _naming_what_to_install(self) -> Iterator[None]:
        """If no toolchain here can stand in for the exhibit's, say so in words that assume no option was given."""
        try:
            yield
        except CannotRun as error:
            if not self.options.lacks_runtime or error.reason not in _NO_SUITABLE_TOOLCHAIN:
                raise
            hint = self._advice()
            if error.reason == "no-toolchain":  # it may be about another tool, such as Maven or a C compiler
                hint = f"{error.hint}; or ask the author for the exhibit with its runtime"
            raise CannotRun(error.reason, f"{self._absence}, and {error.message}", hint, error.details) from None

    def _find_blobs(self, digests: Collection[str]) -> dict[str, BlobFile]:
        blobs = gather_blobs(self._opened, digests, self.options.blob_folders, self._context.cache)
        self._found_blobs |= blobs
        return blobs

    def _keep_found_blobs(self) -> None:
        """Cache the blobs that were installed, so that thin exhibits with the same environment can be replayed."""
        self._context.cache.keep_missing_blobs(self._found_blobs.values())
