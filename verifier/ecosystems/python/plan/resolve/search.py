"""Run uv repeatedly, until it picks only real wheels of the right age.

uv may build nothing, so it cannot see releases that have only an sdist. Those are offered to it as empty placeholder
wheels. When it picks one, that release is built in the sandbox, and the real wheel takes the placeholder's place.
"""

import shutil
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path

from packaging.version import Version

from exhibit_format.errors import CannotRun
from verifier.ecosystems.python.index.client import PARALLEL_REQUESTS, IndexClient, IndexFile
from verifier.ecosystems.python.index.settings import local_path
from verifier.ecosystems.python.plan.resolve.cutoffs import Cutoffs
from verifier.ecosystems.python.plan.resolve.uv_compile import Pick, UvInput, UvOutput, compile_wheels
from verifier.ecosystems.python.plan.resolve.uv_failure import UvFailure
from verifier.ecosystems.python.plan.resolve.wheel_tags import best_wheel
from verifier.ecosystems.python.plan.target_python import TargetPython

DIRECT_FOLDER = "direct"  # in the scratch folder, for the wheels that were required by their address

# A wheel is preferred to a newer sdist, unless it is older by more than this.
_MAX_WHEEL_LAG = timedelta(days=365)
_MAX_BUILDS_PER_PACKAGE = 4


class WheelSearch:
    """One search for wheels. Between runs of uv, it relaxes dates, offers sdists and builds them."""

    def __init__(
        self,
        target: TargetPython,
        client: IndexClient,
        cutoffs: Cutoffs,
        build: Callable[[str, IndexFile], Path],
        scratch: Path,
        uv_cache: Path,
    ) -> None:
        """`build` turns the sdist of a named package into a wheel."""
        self.build_warnings: list[str] = []  # of the builds that failed, and that the search went on without
        self._target = target
        self._client = client
        self._cutoffs = cutoffs
        self._build = build
        self._scratch = scratch
        self._uv_cache = uv_cache
        self._built_folder = scratch / "built"
        self._built_folder.mkdir()
        self._placeholder_folder = scratch / "placeholders"
        self._placeholder_folder.mkdir()
        self._offered_sdists: dict[tuple[str, Version], IndexFile] = {}
        self._build_counts: Counter[str] = Counter()
        self._fallbacks: dict[str, str] = {}  # for each package whose build may fail, what happens then
        self._late_uploads: dict[tuple[str, Version], datetime] = {}  # of releases in find-links

    def run(
        self,
        requirements: Sequence[str],
        constraints: Sequence[str],
        leave_out: Sequence[str],
        overrides: Sequence[str],
    ) -> list[Pick]:
        """Return the wheels to install. Raises UvFailure if nothing that can be relaxed or offered helps."""
        while True:
            bans = [f"{name}!={version}" for name, version in self._banned_releases()]
            uv_input = UvInput(
                requirements=requirements,
                constraints=[*constraints, *bans],
                leave_out=leave_out,
                overrides=overrides,
                date=self._cutoffs.date,
                dates_by_package=self._cutoffs.by_package,
                wheel_folders=(self._built_folder, self._placeholder_folder),
            )
            try:
                output = compile_wheels(uv_input, self._target, self._client.settings, self._scratch, self._uv_cache)
            except UvFailure as failure:
                if not self._allow_more(failure):
                    raise
                continue
            picks = self._with_upload_dates(output.picks)
            newly_dated = [pick for pick in picks if pick not in output.picks]
            # The first step that changes something ends the round, because uv may then pick differently.
            changed = (
                self._cutoffs.advance_tools(pick.name for pick in picks)
                or self._ban_too_new(newly_dated)
                or self._build_picked_placeholders(output)
                or self._offer_abandoned(output.abandoned)
                or self._offer_much_newer_sdists(picks)
            )
            if not changed:
                return picks

    def is_built(self, pick: Pick) -> bool:
        """Return whether this search built the picked wheel."""
        return _lies_in(pick, self._built_folder)

    def _allow_more(self, failure: UvFailure) -> bool:
        """Give uv more to choose from after a conflict, by the smallest step. Return whether there was a step left."""
        if not failure.is_conflict or failure.is_unreachable:
            return False
        for name in failure.not_found:
            self._client.releases(name)  # raises if the index refused the login, which uv takes for an absent package
        if self._relax_for_later_wheels(failure.without_wheels):
            return True
        if self._offer_all_sdists(failure.without_wheels):
            return True
        banned_names = {name for name, _ in self._banned_releases()}
        held_back = failure.held_back_by_date + failure.mentioned(banned_names)
        return self._cutoffs.relax(held_back) or self._cutoffs.relax_all()

    def _relax_for_later_wheels(self, names: Iterable[str]) -> bool:
        """Relax the date of the compiled packages that have a fitting wheel after it. Return whether any changed.

        Compiled code from before this Python seldom builds for it, so a later wheel is the better guess.
        """
        return self._cutoffs.relax([name for name in names if self._gains_compiled_wheel_later(name)])

    def _gains_compiled_wheel_later(self, name: str) -> bool:
        files = chain.from_iterable(self._client.releases(name).values())
        wheels = [file for file in files if file.is_wheel]
        usable = [wheel for wheel in wheels if wheel.uploaded and self._is_usable(name, wheel)]
        is_compiled = any("-any." not in wheel.filename for wheel in usable)
        later = [wheel for wheel in wheels if not self._cutoffs.allows(name, wheel.uploaded)]
        return is_compiled and best_wheel(self._target, later) is not None

    def _is_usable(self, name: str, file: IndexFile) -> bool:
        is_old_enough = self._cutoffs.allows(name, file.uploaded)
        return is_old_enough and not file.yanked and self._target.satisfies(file.requires_python)

    def _sdists_without_wheel(self, name: str) -> dict[Version, IndexFile]:
        """Return the sdist of each usable release that has no wheel for the target, preferring a dated one."""
        sdists = {}
        for version, files in self._client.releases(name).items():
            usable = [file for file in files if self._is_usable(name, file)]
            sources = [file for file in usable if not file.is_wheel]
            if sources and best_wheel(self._target, usable) is None:
                sdists[version] = max(sources, key=lambda file: file.uploaded is not None)
        return sdists

    def _offer_all_sdists(self, names: Iterable[str]) -> list[str]:
        """Offer the sdists of these packages, and return the names for which that added something."""
        offered = []
        for name in names:
            if self._offer(name, self._sdists_without_wheel(name)):
                offered.append(name)
        return offered

    def _offer(self, name: str, sdists: dict[Version, IndexFile]) -> bool:
        """Write a placeholder for each sdist that was not offered before, and return whether there was one."""
        new_versions = [version for version in sdists if (name, version) not in self._offered_sdists]
        for version in new_versions:
            self._offered_sdists[name, version] = sdists[version]
            _write_placeholder(self._placeholder_folder, name, version)
        return bool(new_versions)

    def _with_upload_dates(self, picks: list[Pick]) -> list[Pick]:
        """Return the picks, giving each file from find-links the date on which an index got its version."""

        def dated(pick: Pick) -> Pick:
            if pick.file.uploaded or not self._cutoffs.date or _lies_in(pick, self._scratch / DIRECT_FOLDER):
                return pick
            uploaded = self._client.release_date(pick.name, pick.version)
            return replace(pick, file=replace(pick.file, uploaded=uploaded))

        with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
            return list(pool.map(dated, picks))

    def _ban_too_new(self, picks: list[Pick]) -> bool:
        """Ban the picks that are too new, and return whether there were any. uv applies no date to find-links."""
        late = {}
        for pick in picks:
            if pick.file.uploaded and not self._cutoffs.allows(pick.name, pick.file.uploaded):
                late[pick.name, pick.version] = pick.file.uploaded
        self._late_uploads |= late
        return bool(late)

    def _banned_releases(self) -> list[tuple[str, Version]]:
        """Return the releases that are still too new, now that some dates may have been relaxed."""
        return [
            (name, version)
            for (name, version), uploaded in self._late_uploads.items()
            if not self._cutoffs.allows(name, uploaded)
        ]

    def _offer_abandoned(self, abandoned: Sequence[str]) -> bool:
        """Make available the packages that uv gave up on for lack of a wheel, and return whether that changed anything.

        To avoid a package with no wheel, uv goes back to whatever ancient release did not need it.
        """
        names = [name for name in abandoned if name not in self._fallbacks and self._newest_lacks_wheel(name)]
        if self._relax_for_later_wheels(names):
            return True
        offered = self._offer_all_sdists(names)
        for name in offered:
            self._fallbacks[name] = "whatever needs it is held at an older release"
        return bool(offered)

    def _newest_lacks_wheel(self, name: str) -> bool:
        """Return whether a package's newest usable release has no wheel for the target."""
        releases = self._client.releases(name)
        for version in sorted(releases, reverse=True):
            usable = [file for file in releases[version] if self._is_usable(name, file)]
            if usable and not version.is_prerelease:
                return best_wheel(self._target, usable) is None
        return False

    def _offer_much_newer_sdists(self, picks: list[Pick]) -> bool:
        """Offer the sdists that are far newer than the picked wheels, and return whether there were any."""
        old_picks = [pick for pick in picks if self._may_be_outdated(pick)]
        with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
            sdists_of_picks = list(pool.map(self._sdists_without_wheel, [pick.name for pick in old_picks]))
        offered = False
        for pick, sdists in zip(old_picks, sdists_of_picks, strict=True):
            newer = {
                version: sdist
                for version, sdist in sdists.items()
                if version > pick.version and _is_far_behind(pick.file.uploaded, sdist.uploaded)
            }
            if self._offer(pick.name, newer):
                self._fallbacks[pick.name] = f"the much older {pick.version} is used"
                offered = True
        return offered

    def _may_be_outdated(self, pick: Pick) -> bool:
        """Return whether a wheel from an index is so old that far newer sdists could exist."""
        if pick.name in self._fallbacks or _lies_in(pick, self._scratch):
            return False
        now = datetime.now(UTC)
        cutoff = self._cutoffs.of(pick.name) or now
        return _is_far_behind(pick.file.uploaded, min(cutoff, now))

    def _build_picked_placeholders(self, output: UvOutput) -> bool:
        """Replace each placeholder that uv picked by a real wheel, and return whether it picked any."""
        picked = [pick for pick in output.picks if _lies_in(pick, self._placeholder_folder)]
        for pick in picked:
            (self._placeholder_folder / pick.file.filename).unlink()
            self._build_counts[pick.name] += 1
            if self._build_counts[pick.name] == _MAX_BUILDS_PER_PACKAGE:
                self._remove_placeholders(pick.name)
            try:
                wheel = self._build(pick.name, self._offered_sdists[pick.name, pick.version])
            except CannotRun as error:
                if pick.name not in self._fallbacks or error.reason == "index-unreachable":
                    error.details["packages"] = output.with_dependants(pick.name)
                    raise
                self._remove_placeholders(pick.name)
                self.build_warnings.append(
                    f"{pick.name} {pick.version} has no wheel and could not be built ({error.reason}), "
                    f"so {self._fallbacks[pick.name]}"
                )
            else:
                shutil.copyfile(wheel, self._built_folder / wheel.name)
        return bool(picked)

    def _remove_placeholders(self, name: str) -> None:
        for path in self._placeholder_folder.glob(f"{name.replace('-', '_')}-*"):
            path.unlink()


def _is_far_behind(older: datetime | None, newer: datetime | None) -> bool:
    """Return whether two uploads are far apart, or may be because a date is unknown."""
    return older is None or newer is None or newer - older > _MAX_WHEEL_LAG


def _lies_in(pick: Pick, folder: Path) -> bool:
    path = local_path(pick.file.url)
    return path is not None and path.is_relative_to(folder)


def _write_placeholder(folder: Path, name: str, version: Version) -> None:
    """Write a wheel that has no files and no dependencies, and fits every platform."""
    stem = f"{name.replace('-', '_')}-{version}"
    with zipfile.ZipFile(folder / f"{stem}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{stem}.dist-info/RECORD", "")
