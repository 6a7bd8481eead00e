"""Asks uv again and again, until its answer is all real wheels of the right age.

uv may build nothing, so it is blind to releases that have only an sdist. Those are offered to it as empty placeholder
wheels. When it picks one, that release is built in the sandbox, and the real wheel takes the placeholder's place.
"""

import shutil
import zipfile
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from packaging.version import Version

from exhibit_format.errors import CannotRun
from verifier.ecosystems.python.index.client import PARALLEL_REQUESTS, IndexClient, IndexFile
from verifier.ecosystems.python.index.settings import local_path
from verifier.ecosystems.python.plan.resolve.cutoffs import Cutoffs
from verifier.ecosystems.python.plan.resolve.failures import Failure
from verifier.ecosystems.python.plan.resolve.uv_compile import Answer, Pick, Question, UvFailed, compile_wheels
from verifier.ecosystems.python.plan.resolve.wheel_tags import best_wheel
from verifier.ecosystems.python.plan.target_python import TargetPython

# A wheel is preferred to a newer sdist, unless it is older by more than this.
_STALE_WHEEL = timedelta(days=365)
_MAX_BUILDS_PER_PACKAGE = 4


class Search:
    def __init__(
        self,
        target: TargetPython,
        client: IndexClient,
        cutoffs: Cutoffs,
        build: Callable[[str, IndexFile], Path],
        scratch: Path,
        uv_cache: Path,
    ) -> None:
        self._target, self._client, self._cutoffs, self._build = target, client, cutoffs, build
        self._scratch, self._uv_cache = scratch, uv_cache
        self._built, self._placeholders = scratch / "built", scratch / "placeholders"
        self._built.mkdir()
        self._placeholders.mkdir()
        self._sdists: dict[tuple[str, Version], IndexFile] = {}
        self._builds: Counter[str] = Counter()
        self._otherwise: dict[str, str] = {}  # for builds that may fail: what happens then
        self._too_new: dict[tuple[str, Version], datetime] = {}
        self.failed_builds: list[str] = []

    def run(
        self,
        requirements: Sequence[str],
        constraints: Sequence[str],
        leave_out: Sequence[str],
        overrides: Sequence[str],
    ) -> list[Pick]:
        """May raise UvFailed."""
        while True:
            banned = [f"{name}!={version}" for name, version in self._banned()]
            dates = self._cutoffs.date, self._cutoffs.by_package
            folders = self._built, self._placeholders
            question = Question(requirements, [*constraints, *banned], leave_out, overrides, *dates, folders)
            try:
                answer = compile_wheels(question, self._target, self._client.settings, self._scratch, self._uv_cache)
            except UvFailed as error:
                if not self._loosen(Failure(error.log)):
                    raise
                continue
            picks = self._with_dates(answer.picks)
            if not (
                self._ban_too_new([pick for pick in picks if pick not in answer.picks])
                or self._replace_placeholders(answer)
                or self._revive(answer.abandoned)
                or self._challenge_stale(picks)
            ):
                return picks

    def is_built(self, pick: Pick) -> bool:
        return _lies_in(pick, self._built)

    def _loosen(self, failure: Failure) -> bool:
        if not failure.is_conflict or failure.is_unreachable:
            return False
        for name in failure.not_found:
            self._client.releases(name)  # raises if the index refused the login, which uv takes for an absent package
        wheelless = failure.without_wheels
        held_back = failure.held_back_by_date + failure.mentioned({name for name, _ in self._banned()})
        return (
            self._cutoffs.relax(filter(self._gains_wheels_later, wheelless))
            or any([self._offer(name, self._unbuilt(name)) for name in wheelless])  # noqa: C419 (offer them all)
            or self._cutoffs.relax(held_back)
            or self._cutoffs.relax_all()
        )

    def _gains_wheels_later(self, name: str) -> bool:
        """Compiled code from before this Python seldom builds for it, so a later wheel is the better guess."""
        files = [file for files in self._client.releases(name).values() for file in files if file.is_wheel]
        later = [file for file in files if not self._cutoffs.allows(name, file.uploaded)]
        compiled = any(file.uploaded and self._is_usable(name, file) and "-any." not in file.filename for file in files)
        return compiled and best_wheel(self._target, later) is not None

    def _unbuilt(self, name: str) -> dict[Version, IndexFile]:
        """The sdist of each release that is old enough and has no wheel for the target."""
        sdists = {}
        for version, files in self._client.releases(name).items():
            usable = [file for file in files if self._is_usable(name, file)]
            sources = [file for file in usable if not file.is_wheel]
            if sources and best_wheel(self._target, usable) is None:
                sdists[version] = max(sources, key=lambda file: file.uploaded is not None)
        return sdists

    def _is_usable(self, name: str, file: IndexFile) -> bool:
        in_time = self._cutoffs.allows(name, file.uploaded)
        return in_time and not file.yanked and self._target.satisfies(file.requires_python)

    def _offer(self, name: str, sdists: dict[Version, IndexFile]) -> bool:
        new = {(name, version): file for version, file in sdists.items() if (name, version) not in self._sdists}
        self._sdists |= new
        for _, version in new:
            _write_placeholder(self._placeholders, name, version)
        return bool(new)

    def _with_dates(self, picks: list[Pick]) -> list[Pick]:
        """A file from find-links has no upload time, but an index may know when its version came out."""

        def dated(pick: Pick) -> Pick:
            if pick.file.uploaded or not self._cutoffs.date or _lies_in(pick, self._scratch / "direct"):
                return pick
            return replace(pick, file=replace(pick.file, uploaded=self._client.release_date(pick.name, pick.version)))

        with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
            return list(pool.map(dated, picks))

    def _ban_too_new(self, picks: list[Pick]) -> bool:
        """uv applies no date to find-links."""
        late = {
            (pick.name, pick.version): pick.file.uploaded
            for pick in picks
            if pick.file.uploaded and not self._cutoffs.allows(pick.name, pick.file.uploaded)
        }
        self._too_new |= late
        return bool(late)

    def _banned(self) -> list[tuple[str, Version]]:
        return [release for release, date in self._too_new.items() if not self._cutoffs.allows(release[0], date)]

    def _revive(self, abandoned: Sequence[str]) -> bool:
        """To avoid a package with no wheel, uv goes back to whatever ancient release did not need it."""
        lacking = [name for name in abandoned if name not in self._otherwise and self._newest_lacks_wheel(name)]
        if self._cutoffs.relax(filter(self._gains_wheels_later, lacking)):
            return True
        offered = [name for name in lacking if self._offer(name, self._unbuilt(name))]
        self._otherwise |= dict.fromkeys(offered, "whatever needs it is held at an older release")
        return bool(offered)

    def _newest_lacks_wheel(self, name: str) -> bool:
        usable = {
            version: fitting
            for version, files in self._client.releases(name).items()
            if not version.is_prerelease and (fitting := [file for file in files if self._is_usable(name, file)])
        }
        return bool(usable) and best_wheel(self._target, usable[max(usable)]) is None

    def _challenge_stale(self, picks: list[Pick]) -> bool:
        """Offer the newer sdists of each package whose newest wheel is far behind them."""
        now = datetime.now(UTC)
        old = [
            pick
            for pick in picks
            if pick.name not in self._otherwise
            and not _lies_in(pick, self._scratch)
            and _is_far_behind(pick.file.uploaded, min(self._cutoffs.of(pick.name) or now, now))
        ]
        with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
            unbuilt = list(pool.map(self._unbuilt, [pick.name for pick in old]))
        offered = False
        for pick, sdists in zip(old, unbuilt, strict=True):
            newer = {
                version: file
                for version, file in sdists.items()
                if version > pick.version and _is_far_behind(pick.file.uploaded, file.uploaded)
            }
            if self._offer(pick.name, newer):
                self._otherwise[pick.name], offered = f"the much older {pick.version} is used", True
        return offered

    def _replace_placeholders(self, answer: Answer) -> bool:
        chosen = [pick for pick in answer.picks if _lies_in(pick, self._placeholders)]
        for pick in chosen:
            (self._placeholders / pick.file.filename).unlink()
            self._builds[pick.name] += 1
            if self._builds[pick.name] == _MAX_BUILDS_PER_PACKAGE:
                self._withdraw(pick.name)
            try:
                wheel = self._build(pick.name, self._sdists[pick.name, pick.version])
            except CannotRun as error:
                if pick.name not in self._otherwise or error.reason == "index-unreachable":
                    error.details["packages"] = answer.with_dependants(pick.name)
                    raise
                self._withdraw(pick.name)
                self.failed_builds.append(
                    f"{pick.name} {pick.version} has no wheel and could not be built ({error.reason}), "
                    f"so {self._otherwise[pick.name]}"
                )
            else:
                shutil.copyfile(wheel, self._built / wheel.name)
        return bool(chosen)

    def _withdraw(self, name: str) -> None:
        for path in self._placeholders.glob(f"{name.replace('-', '_')}-*"):
            path.unlink()


def _is_far_behind(older: datetime | None, newer: datetime | None) -> bool:
    return older is None or newer is None or newer - older > _STALE_WHEEL


def _lies_in(pick: Pick, folder: Path) -> bool:
    path = local_path(pick.file.url)
    return path is not None and path.is_relative_to(folder)


def _write_placeholder(folder: Path, name: str, version: Version) -> None:
    stem = f"{name.replace('-', '_')}-{version}"
    with zipfile.ZipFile(folder / f"{stem}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{stem}.dist-info/RECORD", "")
