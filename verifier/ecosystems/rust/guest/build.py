"""Build the test program of one target, and hand it back with a description in `build.json`."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import cargo

if TYPE_CHECKING:
    from verifier.ecosystems.layered.guest.driver import Driver
else:
    from .driver import Driver

Message = dict[str, Any]

# Cargo starts this in place of the test program, and so shows the variables that it would give that program.
_NOTE_VARIABLES = '#!/bin/sh\ncat /proc/self/environ > "$0.variables"\n'
_MAX_ERRORS = 2000


def main(driver: Driver) -> None:
    cargo.configure(driver)
    cargo.add_lock(driver)
    if driver.request["prebuilt"]:
        _copy_with_one_time(Path(driver.request["prebuilt"]), cargo.target_folder(driver))
    stand_in = cargo.write_script(driver, "note-variables", _NOTE_VARIABLES)
    variables = {**os.environ, f"CARGO_TARGET_{_host(driver)}_RUNNER": stand_in}
    package = os.path.join(driver.work, driver.request["package"])
    done = driver.run(cargo.test_command(driver), cwd=package, env=variables, capture_output=True)
    messages = list(_messages(done.stdout))
    errors = [each["message"] for each in messages if _is_error(each)][:_MAX_ERRORS]
    complaints = done.stderr.decode(errors="replace")
    print(*(error.get("rendered") or "" for error in errors), complaints, sep="", file=sys.stderr)

    description: dict[str, object] = {"errors": [_described(driver, error) for error in errors]}
    own = [each for each in messages if "path+file://" in each.get("package_id", "")]
    programs = [each["executable"] for each in own if each.get("executable") and each["profile"]["test"]]
    noted = Path(f"{stand_in}.variables")
    if done.returncode == 0 and programs and noted.exists():
        _hand_back(driver, own)
        description["program"] = programs[-1]
        description["variables"] = _added_variables(noted.read_bytes(), variables)
        description["own_sources"] = _sources_in(driver, Path(f"{programs[-1]}.d"))
        for path in _all_sources(driver):
            driver.send("loaded", path=path)
    else:
        description["problem"] = _problem(complaints)
    Path(driver.request["outputs"], "build.json").write_text(json.dumps(description), encoding="utf-8")


def _copy_with_one_time(prebuilt: Path, target: Path) -> None:
    """Copy the compiled dependencies. Cargo compiles one again if any file that it rests on is newer."""
    now = time.time()

    def copy(source: str, destination: str) -> None:
        shutil.copyfile(source, destination)
        os.chmod(destination, os.stat(source).st_mode | 0o200)
        os.utime(destination, (now, now))

    for folder, _, names in os.walk(prebuilt):
        place = target / Path(folder).relative_to(prebuilt)
        place.mkdir(parents=True, exist_ok=True)
        for name in names:
            copy(os.path.join(folder, name), str(place / name))


def _host(driver: Driver) -> str:
    """Return the compiler's own platform, as cargo spells it in the name of a variable."""
    details = driver.run(["rustc", "-vV"], stdout=subprocess.PIPE).stdout.decode(errors="replace")
    triple = details.partition("host: ")[2].partition("\n")[0]
    return re.sub(r"\W", "_", triple).upper()


def _messages(output: bytes) -> Iterator[Message]:
    """Yield cargo's messages. A procedural macro can print other lines among them."""
    for line in output.splitlines():
        if line.startswith(b'{"reason":'):
            yield json.loads(line)


def _is_error(message: Message) -> bool:
    return bool(message["reason"] == "compiler-message" and message["message"]["level"] == "error")


def _described(driver: Driver, error: Message) -> dict[str, object]:
    """Return a compiler's error with its places in the tree. A place inside a macro gives way to the macro's use."""
    places = []
    for span in error["spans"]:
        if not span["is_primary"]:
            continue
        outermost = span
        while outermost["expansion"]:
            outermost = outermost["expansion"]["span"]
        file = driver.in_tree(outermost["file_name"], driver.request["workspace"])
        if file:
            start, end = outermost["byte_start"], outermost["byte_end"]
            places.append({"file": file, "line": outermost["line_start"], "start": start, "end": end})
    code = error["code"]["code"] if error["code"] else ""
    return {"code": code, "message": error["message"], "places": places}


def _problem(complaints: str) -> str:
    """Return cargo's first error, with its causes, on one line."""
    _, _, error = f"\n{complaints}".partition("\nerror")
    lines = [line for line in error.lstrip(": ").splitlines() if "cargo:" not in line]
    return " ".join(" ".join(lines).split()) or "cargo built no test program"


def _hand_back(driver: Driver, own_messages: list[Message]) -> None:
    """Copy what a test may need at run time to the outputs: the project's programs, and what its scripts made."""
    wanted = []
    for message in own_messages:
        wanted += [Path(name) for name in message.get("filenames", ()) if name.endswith(".so")]
        if message.get("executable"):
            wanted.append(Path(message["executable"]))
        if message.get("out_dir"):
            wanted += Path(message["out_dir"]).rglob("*")
    target = cargo.target_folder(driver)
    for path in wanted:
        if path.is_file() and path.is_relative_to(target):
            copy = Path(driver.request["outputs"], "target", path.relative_to(target))
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)


def _added_variables(noted: bytes, given: dict[str, str]) -> dict[str, str]:
    added = {}
    for entry in filter(None, noted.split(b"\0")):
        name, _, value = os.fsdecode(entry).partition("=")
        if given.get(name) != value:
            added[name] = value
    return added


def _all_sources(driver: Driver) -> list[str]:
    """Return the files of the tree that went into the test program, its libraries or a build script."""
    target = cargo.target_folder(driver)
    lists = [*target.glob("*/deps/*.d"), *target.glob("*/build/*/*.d")]
    return sorted({source for path in lists for source in _sources_in(driver, path)})


def _sources_in(driver: Driver, dependency_list: Path) -> list[str]:
    """Return the files of the tree that one of the compiler's `.d` files names. Each has a line of its own there."""
    if not dependency_list.exists():
        return []
    lines = os.fsdecode(dependency_list.read_bytes()).splitlines()
    names = [line.removesuffix(":").replace("\\ ", " ") for line in lines if line.endswith(":")]
    return list(filter(None, (driver.in_tree(name, driver.request["workspace"]) for name in names)))
