"""The driver that says which packages a test binary needs from the standard library and from modules."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from .go_command import run_go
from .packages import LIST_ARGUMENTS, listed_packages
from .side import package_folder, prepare_side

if TYPE_CHECKING:
    from verifier.ecosystems.layered.guest.driver import Driver
else:
    from .driver import Driver

_CAN_START_GO = {"os/exec", "go/build", "go/importer"}


def main(driver: Driver) -> None:
    """Write `imports.json` to the outputs."""
    prepare_side(driver)
    arguments = [*LIST_ARGUMENTS, _json_option(Path(driver.request["goroot"])), *driver.request["build_flags"], "."]
    listed = run_go(driver, arguments, package_folder(driver))
    standard = set()
    from_modules = set()
    versions = {}
    can_start_go = False
    for package in listed_packages(listed.stdout):
        if not package.get("Standard") and not _CAN_START_GO.isdisjoint(package.get("Imports", ())):
            can_start_go = True
        if package.get("ForTest") or package.get("Error"):
            continue
        module = package.get("Module", {})
        if package.get("Standard"):
            standard.add(package["ImportPath"])
        elif package.get("Dir", "").startswith(f"{driver.request['dependencies']}/") and not module.get("Replace"):
            from_modules.add(package["ImportPath"])
            versions[module["Path"]] = module["Version"]
    imports = {
        "standard": sorted(standard),
        "from_modules": sorted(from_modules),
        "versions": versions,
        "can_start_go": can_start_go,
    }
    Path(driver.request["outputs"], "imports.json").write_text(json.dumps(imports))


def _json_option(goroot: Path) -> str:
    """Return the option that asks for the fields that are read here. For all fields, Go hashes every source file."""
    if (goroot / "VERSION").read_text().startswith("go1.18"):  # it cannot be told which
        return "-json"
    return "-json=ImportPath,Dir,Standard,Module,ForTest,Error,Imports"
