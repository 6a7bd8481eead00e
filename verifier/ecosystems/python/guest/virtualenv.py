"""Create the virtual environment of a job, which joins the project and the wheels for every Python that it starts.

The supervisor runs this module by itself, on its own CPython. So it imports no other module of this package, and all
that it knows of the Python under test comes from the plan.
"""

import os

TYPE_CHECKING = False  # importing `typing` would slow every run
if TYPE_CHECKING:
    from typing import Any

_CONSOLE_SCRIPT = """\
#!{python}
import sys
from {module} import {first}
if __name__ == "__main__":
    sys.exit({callable}())
"""


def create(plan: "dict[str, Any]") -> None:
    """Create the virtual environment at `plan["venv"]`."""
    venv = plan["venv"]
    major, minor = plan["version"].split(".")[:2]
    versioned_name = f"python{major}.{minor}"
    packages = f"{venv}/lib/{versioned_name}/site-packages"
    os.makedirs(packages)
    os.mkdir(f"{venv}/bin")
    _write(f"{venv}/pyvenv.cfg", f"home = {os.path.dirname(plan['python'])}\ninclude-system-site-packages = false\n")

    if plan["launcher"]:
        _write(f"{venv}/bin/python", plan["launcher"], 0o755)
    else:
        os.symlink(plan["python"], f"{venv}/bin/python")
    for name in ("python3", versioned_name):
        os.symlink("python", f"{venv}/bin/{name}")

    os.symlink(plan["guest"], f"{packages}/_exf")
    _write(f"{packages}/_exf.pth", "import _exf_site\n")
    _write(f"{packages}/_exf_site.py", _site_module(plan))
    _write(f"{packages}/sitecustomize.py", "")  # hides the tree's, which would run ahead of pytest and the probe

    for folder in [*plan["import_paths"], f"{plan['wheels']}/site-packages"]:
        _add_scripts_of_distributions(folder, venv)
    _link_scripts(f"{plan['wheels']}/bin", venv)


def _site_module(plan: "dict[str, Any]") -> str:
    """Return the source of the module that sets up the import path as each Python starts."""
    # Paths go in as literals: as lines of a .pth file, a name with a newline would be code.
    lines = ["import site, sys", f"sys.path += {plan['import_paths']!a}"]
    if plan["startup"]:
        lines.append(f"import _exf.{plan['startup']}; _exf.{plan['startup']}.start({plan['request']!a})")
    lines.append(f"site.addsitedir({plan['wheels'] + '/site-packages'!a})")
    return "\n".join(lines) + "\n"


def _add_scripts_of_distributions(folder: str, venv: str) -> None:
    """Add the commands of each distribution whose metadata is in `folder`. The first to take a name keeps it."""
    for distribution in _listing(folder):
        if distribution.endswith((".dist-info", ".egg-info")):
            _link_scripts(f"{folder}/{distribution}/scripts", venv)
            for name, target in _entry_points(f"{folder}/{distribution}/entry_points.txt"):
                _add_console_script(name, target, venv)


def _link_scripts(folder: str, venv: str) -> None:
    for name in _listing(folder):
        if not os.path.lexists(f"{venv}/bin/{name}"):
            os.symlink(f"{folder}/{name}", f"{venv}/bin/{name}")


def _add_console_script(name: str, target: str, venv: str) -> None:
    """Write the script for an entry point such as `package.module:function [extra]`, unless it is malformed."""
    without_extras = target.partition("[")[0]
    module, _, function = (part.strip() for part in without_extras.partition(":"))
    well_formed = all(word.isidentifier() for word in f"{module}.{function}".split("."))
    path = f"{venv}/bin/{name}"
    if well_formed and "/" not in name and not os.path.lexists(path):
        first = function.partition(".")[0]
        script = _CONSOLE_SCRIPT.format(python=f"{venv}/bin/python", module=module, first=first, callable=function)
        _write(path, script, 0o755)


def _entry_points(path: str) -> "list[tuple[str, str]]":
    """Return the name and the target of each script that an `entry_points.txt` declares."""
    if not os.path.isfile(path):
        return []
    found = []
    section = ""
    with open(path, encoding="utf-8", errors="replace") as file:
        for line in map(str.strip, file):
            name, equals, target = line.partition("=")
            if line.startswith("["):
                section = line
            elif equals and section in ("[console_scripts]", "[gui_scripts]"):
                found.append((name.strip(), target))
    return found


def _listing(folder: str) -> "list[str]":
    return sorted(os.listdir(folder)) if os.path.isdir(folder) else []


def _write(path: str, text: str, mode: int = 0o644) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    with open(descriptor, "w", encoding="utf-8") as file:
        file.write(text)
