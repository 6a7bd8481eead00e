"""Read a virtual environment on the host from its files. Nothing in it is run."""

import re
from dataclasses import dataclass
from email.parser import HeaderParser
from pathlib import Path

from exhibit_format.errors import UsageError
from verifier.ecosystems.python.plan.declared.model import is_version, normal
from verifier.source.config_files import decode


@dataclass(frozen=True)
class Venv:
    """The Python and the distributions of a virtual environment."""

    python: str | None  # the base interpreter's path or, if that is gone, its version
    versions: dict[str, str]
    providers: dict[str, set[str]]  # by top-level module
    unpublished: tuple[str, ...]  # installed from a folder or an address, so that no index need have them


def read_venv(folder: Path) -> Venv:
    """Return what is installed in a virtual environment. Raises UsageError if the folder is not one."""
    sites = sorted(folder.glob("lib/python3*/site-packages")) or list(folder.glob("Lib/site-packages"))
    if not sites:
        hint = "give the folder that holds pyvenv.cfg, such as .venv"
        raise UsageError("bad-venv", f"{folder} is not a virtual environment", hint)
    versions = {}
    unpublished = []
    providers: dict[str, set[str]] = {}
    for info in sorted(sites[0].glob("*.dist-info")):
        headers = HeaderParser().parsestr(_text(info / "METADATA"))
        name = normal(headers.get("Name", ""))
        version = headers.get("Version", "")
        if not name or not is_version(version):
            continue
        if _is_direct(info):
            unpublished.append(name)
            continue
        versions[name] = version
        for line in _text(info / "RECORD").splitlines():
            module = re.split(r"[,/.]", line)[0]  # the start of the file's path
            if module.isidentifier():
                providers.setdefault(module, set()).add(name)
    return Venv(_base_python(folder), versions, providers, tuple(unpublished))


def _is_direct(info: Path) -> bool:
    """Return whether a distribution was installed from a folder or an address.

    conda builds its packages from a folder too, but they are releases.
    """
    return (info / "direct_url.json").exists() and _text(info / "INSTALLER").strip() != "conda"


def _base_python(folder: Path) -> str | None:
    """Return the path of the interpreter that the environment was made from, or else its version, such as `3.12`."""
    config = {}
    for line in _text(folder / "pyvenv.cfg").splitlines():
        key, _, value = line.partition("=")
        config[key.strip()] = value.strip()
    link = folder / "bin" / "python"
    if link.is_file() and (link.is_symlink() or not config):
        return str(link.resolve())
    version = config.get("version") or config.get("version_info", "")
    major_minor = ".".join(version.split(".")[:2])
    base = Path(config.get("home", ""), f"python{major_minor}")
    if base.is_absolute() and base.is_file():
        return str(base)
    return major_minor or None


def _text(path: Path) -> str:
    """Return a file's text, or the empty string if it cannot be read."""
    try:
        return decode(path.read_bytes())
    except OSError:
        return ""
