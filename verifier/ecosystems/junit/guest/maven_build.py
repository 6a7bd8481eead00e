"""The driver that compiles a side's product and tests with Maven."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from verifier.ecosystems.junit.guest.builds import Build
    from verifier.ecosystems.junit.guest.maven import Maven
    from verifier.ecosystems.layered.guest.driver import Driver
else:
    from .builds import Build
    from .driver import Driver
    from .maven import Maven

LAST_PHASE = "process-test-classes"

_TEST_CLASS = re.compile(r".*(Test|Tests|TestCase|IT)\.java")
_ATTEMPTS = 4  # javac stops after the first of its passes that finds an error


def main(driver: Driver) -> None:
    build = Build(driver)
    if build.run_authors_steps():
        compile_modules(build, Maven(driver), driver.request["modules"])
    build.hand_back()


def compile_modules(build: Build, maven: Maven, modules: list[str]) -> None:
    """Compile the modules. Test files that do not compile are left out, so that they cost only their own tests."""
    for _ in range(_ATTEMPTS):
        uncompiled = [maven.class_of(file).replace(".", "/") + ".java" for file in build.faults]
        output = build.step(maven.command(LAST_PHASE, modules, {"exf.uncompiled": ",".join(uncompiled)}))
        if output is None:
            return
        faults = build.faults_of_test_files(output)
        # A helper may be loaded by its name, and a test would then fail only because it was left out.
        are_all_tests = bool(faults) and all(_TEST_CLASS.fullmatch(file) for file in faults)
        # javac compiles a file that was left out all the same if another uses it.
        if not are_all_tests or not faults.keys().isdisjoint(build.faults):
            break
        build.faults.update(faults)
    build.give_up(output or "")
