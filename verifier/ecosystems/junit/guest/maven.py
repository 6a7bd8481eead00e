"""Start Maven with exf's extension, on a repository of its own and with none of a user's settings.

`BuildAdjuster.java` reads these properties:

- `exf.skip`: the plugins to leave out of a build.
- `exf.uncompiled`: patterns for the test files not to compile.
- `exf.tests`: surefire's filter. With it, only the tests of the folder `exf.module` run, and report to `exf.reports`.
- `exf.ending`: the file in which to say how Maven ended.
"""

import glob
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from verifier.ecosystems.layered.guest.driver import Driver
else:
    from .driver import Driver

JDK = "/opt/jdk"
MAVEN = "/opt/maven"
EXTENSION = "/opt/maven-extension"
# Each JVM lives for seconds, so compiling its code well would cost more than it saves.
QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:-UsePerfData")

_SETTINGS = """\
<settings><mirrors><mirror><id>exf</id><mirrorOf>*</mirrorOf><url>http://127.0.0.1:{port}/</url></mirror></mirrors>
</settings>
"""
_UNUSED_PORT = 9
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_PACKAGE = re.compile(r"\bpackage\s+([\w$.\s]+);|[{]")


@dataclass(frozen=True)
class Ending:
    """What the extension said when Maven ended: the plugins that it left out, and the classes of any exceptions."""

    skipped_plugins: list[str]
    exceptions: list[str]


class Maven:
    """Makes Maven's commands for one job. It is offline unless it is given the port of a relay."""

    def __init__(self, driver: Driver, relay_port: int | None = None) -> None:
        self._driver = driver
        self._is_offline = relay_port is None
        self.folder = Path(driver.request["guest"]).parent / "maven"
        self.folder.mkdir()
        (self.folder / "settings.xml").write_text(_SETTINGS.format(port=relay_port or _UNUSED_PORT))
        os.environ["JAVA_HOME"] = JDK

    def launcher(self) -> list[str]:
        """Return what stands for `mvn`. Maven's own script needs programs that the base may lack."""
        repository = self._driver.request["dependencies"] if self._is_offline else self.folder / "repository"
        settings = str(self.folder / "settings.xml")
        top = self._top_folder()
        return [
            f"{JDK}/bin/java",
            *QUICK_START,
            "-Xss16m",  # javac recurses through a long expression, and less compiled code needs more stack
            *_words_in(top / ".mvn" / "jvm.config"),
            *("-classpath", ":".join(glob.glob(f"{MAVEN}/boot/*.jar"))),
            f"-Dclassworlds.conf={MAVEN}/bin/m2.conf",
            f"-Dmaven.home={MAVEN}",
            f"-Dmaven.multiModuleProjectDirectory={top}",
            f"-Dmaven.ext.class.path={EXTENSION}",
            "org.codehaus.plexus.classworlds.launcher.Launcher",
            *("--batch-mode", "--settings", settings, "--global-settings", settings),
            *(["--offline"] if self._is_offline else []),
            f"-Dmaven.repo.local={repository}",
            "-Daether.syncContext.named.factory=rwlock-local",  # other locks are files in the read-only repository
            "-Daether.syncContext.named.nameMapper=gav",
            "-Dstyle.color=never",
            f"-Dexf.skip={','.join(self._driver.request['skipped_plugins'])}",
            *self._driver.request["args"],
        ]

    def command(self, phase: str, modules: Sequence[str], properties: Mapping[str, str]) -> list[str]:
        """Return the command that takes these modules, and those that they need, up to a phase."""
        self._ending_file.unlink(missing_ok=True)
        folders = [os.path.relpath(os.path.join(self._driver.work, module)) for module in modules]
        selection = ["--also-make", "--projects", ",".join(folders)]
        defined = [f"-D{name}={value}" for name, value in {**properties, "exf.ending": self._ending_file}.items()]
        return [*self.launcher(), "--quiet", *selection, *defined, phase]

    def ending(self) -> Ending | None:
        """Return how the last command ended, or None if Maven did not get to its end."""
        if not self._ending_file.is_file():
            return None
        lines = [line.partition(" ") for line in self._ending_file.read_text(errors="replace").splitlines()]
        return Ending(
            skipped_plugins=[name for kind, _, name in lines if kind == "skipped"],
            exceptions=[name for kind, _, name in lines if kind == "exception"],
        )

    def class_of(self, file: str) -> str:
        """Return the full name of the class that a test file of the tree is named for."""
        path = Path(self._driver.work, file)
        source = path.read_text(errors="replace") if path.is_file() else ""
        found = _PACKAGE.search(_COMMENT.sub(" ", source))
        package = "".join(found[1].split()) if found and found[1] else ""
        return f"{package}.{path.stem}" if package else path.stem

    @property
    def _ending_file(self) -> Path:
        return self.folder / "ending"

    def _top_folder(self) -> Path:
        """Return the nearest folder with a `.mvn` at or above the present one, as Maven's script does."""
        start = Path.cwd()
        return next((folder for folder in (start, *start.parents) if (folder / ".mvn").is_dir()), start)


def _words_in(config: Path) -> list[str]:
    if not config.is_file():
        return []
    lines = config.read_text(errors="replace").splitlines()
    return [word for line in lines for word in line.partition("#")[0].split()]
