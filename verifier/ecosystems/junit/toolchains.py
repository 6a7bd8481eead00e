"""Find this machine's JDKs, Maven and CMake, and capture them as layers."""

import glob
import os
import re
import shutil
import zipfile
from dataclasses import dataclass
from pathlib import Path

from exhibit_format.errors import CannotRun
from exhibit_format.model.layers import Origin
from verifier.rootfs.layers.capturing import CapturedLayer
from verifier.rootfs.layers.folders import Folder, capture_folders
from verifier.sandbox.context import Context

JDK_RECIPE = "jdk"
MAVEN_RECIPE = "maven"
CMAKE_RECIPE = "cmake"

_JDK_PATTERNS = ("/usr/lib/jvm/*", "/usr/java/*", "~/.sdkman/candidates/java/*", "~/.jdks/*")
_NOT_NEEDED_OF_A_JDK = (
    r"jmods|man|docs|demo|sample|include|(lib/)?src\.zip|lib/server/classes_.*\.jsa"
    r"|.*/(net\.properties|jmxremote\..*)"  # these may hold a proxy's address or a password
)
# The trust store of a distribution's JDK is the machine's own, and an exhibit has no network to use it on.
_LINKED_JDK_SETTINGS = r"(?!.*cacerts)(jre/)?(conf|lib)/.*"
# Maven's own `conf` may hold the user's credentials, so the layer gets these two files in its place.
_MAVEN_FILES = {
    "bin/m2.conf": (
        b"main is org.apache.maven.cli.MavenCli from plexus.core\n"
        b"set maven.conf default ${maven.home}/conf\n"
        b"[plexus.core]\n"
        b"load ${maven.conf}/logging\n"
        b"load ${maven.home}/lib/*.jar\n"
    ),
    "conf/logging/simplelogger.properties": (
        b"org.slf4j.simpleLogger.showThreadName=false\n"
        b"org.slf4j.simpleLogger.showLogName=false\n"
        b"org.slf4j.simpleLogger.logFile=System.out\n"
        b"org.slf4j.simpleLogger.levelInBrackets=true\n"
        b"org.slf4j.simpleLogger.log.Sisu=info\n"
    ),
}


@dataclass(frozen=True)
class Jdk:
    """An installed JDK. `version` is as its file `release` gives it, such as 17.0.15 or 1.8.0_412."""

    home: Path
    version: str

    @property
    def release(self) -> int:
        """The release of Java, such as 17 or 8."""
        return release_of(self.version) or 0

    def __str__(self) -> str:
        return f"{self.version} ({self.home})"


def release_of(version: str) -> int | None:
    """Return the release of Java that a version such as 1.8 or 21.0.2 belongs to, or None if it is no version."""
    found = re.match(r"(?:1\.)?(\d{1,4})", version)
    return int(found[1]) if found else None


def installed_jdks() -> list[Jdk]:
    """Return this machine's JDKs: first the one that Maven would use, and then the others from the oldest."""
    compiler = shutil.which("javac")
    usual_homes = [os.environ.get("JAVA_HOME"), Path(compiler).resolve().parent.parent if compiler else None]
    other_homes = [home for pattern in _JDK_PATTERNS for home in glob.glob(os.path.expanduser(pattern))]
    usual = [_jdk_at(Path(home)) for home in usual_homes if home]
    others = filter(None, [_jdk_at(Path(home)) for home in sorted(other_homes)])
    return list(dict.fromkeys([*filter(None, usual), *sorted(others, key=lambda jdk: jdk.release)]))


def find_jdks(wanted: str | None) -> list[Jdk]:
    """Return the JDKs that have the wanted version or path, or all of them. Raise CannotRun if there is none."""
    if wanted and os.sep in wanted:
        path = Path(wanted).expanduser().resolve()
        found = [jdk for jdk in (_jdk_at(path), _jdk_at(path.parent.parent)) if jdk]
    else:
        found = [jdk for jdk in installed_jdks() if not wanted or _has_version(jdk, wanted)]
    if not found:
        message = f"there is no JDK {wanted} on this machine" if wanted else "there is no JDK on this machine"
        raise CannotRun("no-toolchain", message, "install one, as with `apt install default-jdk-headless`")
    return found


def capture_jdk(jdk: Jdk, context: Context) -> CapturedLayer:
    """Return the layer at /opt/jdk."""
    folder = Folder(str(jdk.home), leave_out=_NOT_NEEDED_OF_A_JDK, follow=_LINKED_JDK_SETTINGS)
    return capture_folders("jdk", Origin(recipe=JDK_RECIPE, version=jdk.version), [folder], context)


def maven_home() -> Path:
    """Return the folder of the Maven that `mvn` starts. Raise CannotRun if there is none."""
    program = shutil.which("mvn")
    homes = [Path(program).resolve().parent.parent] if program else []
    homes += [Path(os.environ[name]) for name in ("MAVEN_HOME", "M2_HOME") if os.environ.get(name)]
    for home in homes:
        if any(home.glob("lib/maven-core*.jar")):
            return home
    raise CannotRun("no-toolchain", "Maven is not installed", "install Maven 3, as with `apt install maven`")


def maven_resource(jar_name: str, path: str) -> bytes | None:
    """Return a file from that one of Maven's own jars whose name starts with `jar_name`, if it has the file."""
    for jar in sorted(maven_home().glob(f"lib/{jar_name}*.jar")):
        with zipfile.ZipFile(jar) as archive:
            if path in archive.namelist():
                return archive.read(path)
    return None


def capture_maven(context: Context) -> CapturedLayer:
    """Return the layer at /opt/maven, which has Maven's jars and none of its settings."""
    home = maven_home()
    properties = maven_resource("maven-core", "org/apache/maven/messages/build.properties") or b""
    found = re.search(r"(?m)^version=(\S+)", properties.decode("latin-1"))
    version = found[1] if found else "unknown"
    if not version.startswith("3."):
        raise CannotRun("no-toolchain", f"exf works with Maven 3, and this is {version}", "put a Maven 3 first on PATH")
    folders = [Folder(str(home / "boot"), "boot"), Folder(str(home / "lib"), "lib", leave_out=r"ext|jansi-native")]
    return capture_folders("maven", Origin(recipe=MAVEN_RECIPE, version=version), folders, context, files=_MAVEN_FILES)


def capture_cmake(context: Context) -> CapturedLayer:
    """Return the layer at /opt/cmake, with cmake, ctest, and the modules that they look for beside themselves."""
    program = shutil.which("cmake")
    prefix = Path(program or "/").resolve().parent.parent
    data_folders = sorted(modules.parent for modules in prefix.glob("share/cmake*/Modules/"))
    data_folders = [folder for folder in data_folders if (folder / "Modules" / "CMake.cmake").is_file()]
    if not program or not data_folders:
        raise CannotRun("no-toolchain", "CMake is not installed", "install it, as with `apt install cmake`")
    data = data_folders[-1]
    folders = [Folder(str(prefix / "bin" / name), f"bin/{name}", strip=True) for name in ("cmake", "ctest")]
    folders.append(Folder(str(data), f"share/{data.name}", leave_out="Help"))
    version = data.name.partition("-")[2] or None
    return capture_folders("cmake", Origin(recipe=CMAKE_RECIPE, version=version), folders, context)


def _jdk_at(home: Path) -> Jdk | None:
    release_file = home / "release"
    if not (home / "bin" / "javac").is_file() or not release_file.is_file():
        return None
    version = re.search(r'(?m)^JAVA_VERSION="(\d[\w.+-]*)"', release_file.read_text(errors="replace"))
    return Jdk(home.resolve(), version[1]) if version else None


def _has_version(jdk: Jdk, wanted: str) -> bool:
    return wanted == str(jdk.release) or bool(re.match(rf"{re.escape(wanted)}(?!\d)", jdk.version))
