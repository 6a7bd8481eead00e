"""The virtual environment of a job, which joins the project and the wheels for every Python that it starts."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # importing `typing` would slow every run
if TYPE_CHECKING:
    from typing import Any

_SCRIPT = """\
#!{python}
import sys
from {module} import {first}
if __name__ == "__main__":
    sys.exit({callable}())
"""


def create(plan: dict[str, Any]) -> None:
    venv = plan["venv"]
    packages = "{}/lib/python{}.{}/site-packages".format(venv, *sys.version_info[:2])
    os.makedirs(packages)
    os.mkdir(f"{venv}/bin")
    _write(f"{venv}/pyvenv.cfg", f"home = {os.path.dirname(plan['python'])}\ninclude-system-site-packages = false\n")
    if plan["launcher"]:
        _write(f"{venv}/bin/python", plan["launcher"], 0o755)
    else:
        os.symlink(plan["python"], f"{venv}/bin/python")
    for name in ("python3", "python{}.{}".format(*sys.version_info[:2])):
        os.symlink("python", f"{venv}/bin/{name}")
    os.symlink(plan["guest"], f"{packages}/_exf")
    _write(f"{packages}/_exf.pth", "import _exf_site\n")
    _write(f"{packages}/_exf_site.py", _site_module(plan))
    _write(f"{packages}/sitecustomize.py", "")  # hides the tree's, which would run ahead of pytest and the probe
    for folder in [*plan["import_paths"], f"{plan['wheels']}/site-packages"]:
        _add_console_scripts(folder, venv)
    _link_scripts(f"{plan['wheels']}/bin", venv)


def _link_scripts(folder: str, venv: str) -> None:
    for name in _listing(folder):
        if not os.path.lexists(f"{venv}/bin/{name}"):
            os.symlink(f"{folder}/{name}", f"{venv}/bin/{name}")


def _site_module(plan: dict[str, Any]) -> str:
    # Paths go in as literals: as lines of a .pth file, a name with a newline would be code.
    lines = ["import site, sys", f"sys.path += {plan['import_paths']!a}"]
    if plan["startup"]:
        lines.append(f"import _exf.{plan['startup']}; _exf.{plan['startup']}.start({plan['request']!a})")
    lines.append(f"site.addsitedir({plan['wheels'] + '/site-packages'!a})")
    return "\n".join(lines) + "\n"


def _add_console_scripts(folder: str, venv: str) -> None:
    for distribution in _listing(folder):
        if distribution.endswith((".dist-info", ".egg-info")):
            _link_scripts(f"{folder}/{distribution}/scripts", venv)
            for name, target in _console_scripts(f"{folder}/{distribution}/entry_points.txt"):
                module, _, function = (part.strip() for part in target.partition("[")[0].partition(":"))
                plain = all(word.isidentifier() for word in f"{module}.{function}".split("."))
                if plain and "/" not in name and not os.path.lexists(f"{venv}/bin/{name}"):
                    first, python = function.partition(".")[0], f"{venv}/bin/python"
                    script = _SCRIPT.format(python=python, module=module, first=first, callable=function)
                    _write(f"{venv}/bin/{name}", script, 0o755)


def _console_scripts(path: str) -> list[tuple[str, str]]:
    found, section = [], ""
    if os.path.isfile(path):
        with open(path, encoding="utf-8", errors="replace") as file:
            for line in map(str.strip, file):
                name, equals, target = line.partition("=")
                if line.startswith("["):
                    section = line
                elif equals and section in ("[console_scripts]", "[gui_scripts]"):
                    found.append((name.strip(), target))
    return found


def _listing(folder: str) -> list[str]:
    return sorted(os.listdir(folder)) if os.path.isdir(folder) else []


def _write(path: str, text: str, mode: int = 0o644) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "w", encoding="utf-8") as file:
        file.write(text)
