"""The driver that compiles exf's Maven extension, once for each toolchain."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from verifier.ecosystems.junit.guest.maven import JDK, MAVEN, QUICK_START
    from verifier.ecosystems.layered.guest.driver import Driver
else:
    from .driver import Driver
    from .maven import JDK, MAVEN, QUICK_START


def main(driver: Driver) -> None:
    outputs = Path(driver.request["outputs"])
    index = outputs / "META-INF" / "sisu" / "javax.inject.Named"  # where Maven looks for components
    index.parent.mkdir(parents=True)
    index.write_text("BuildAdjuster\n")
    libraries = ":".join(map(str, Path(MAVEN, "lib").glob("*.jar")))
    jvm_options = [f"-J{option}" for option in QUICK_START]
    source = f"{driver.request['guest']}/BuildAdjuster.java"
    # Maven passes over a component whose class file is of a later format than it knows.
    options = ["-source", "8", "-target", "8", "-Xlint:-options", "-proc:none", "-cp", libraries, "-d", str(outputs)]
    done = driver.run([f"{JDK}/bin/javac", *jvm_options, *options, source])
    driver.exit(done.returncode)
