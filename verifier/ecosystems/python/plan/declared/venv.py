"""A virtual environment on the host, read from its files. Nothing in it is run."""

from dataclasses import dataclass
from email.parser import HeaderParser
from pathlib import Path

from exhibit_format.errors import UsageError
from verifier.ecosystems.python.plan.declared.model import is_version, normal
from verifier.source.config_files import decode


@dataclass(frozen=True)
class Venv:
    """`python` is the base interpreter's path or, if that is gone, its version."""

    python: str | None
    versions: dict[str, str]
    providers: dict[str, set[str]]  # by top-level module
    unpublished: tuple[str, ...]  # installed from a folder or an address, so that no index need have them


def read_venv(folder: Path) -> Venv:
    sites = sorted(folder.glob("lib/python3*/site-packages")) or list(folder.glob("Lib/site-packages"))
    if not sites:
        hint = "give the folder that holds pyvenv.cfg, such as .venv"
        raise UsageError("bad-venv", f"{folder} is not a virtual environment", hint)
    versions, unpublished = {}, []
    providers: dict[str, set[str]] = {}
    for info in sorted(sites[0].glob("*.dist-info")):
        headers = HeaderParser().parsestr(_text(info / "METADATA"))
        name, version = normal(headers.get("Name", "")), headers.get("Version", "")
        if not name or not is_version(version):
            continue
        if _is_direct(info):
            unpublished.append(name)
            continue
        versions[name] = version
        for line in _text(info / "RECORD").splitlines():
            module = line.split(",")[0].split("/")[0].split(".")[0]
            if module.isidentifier():
                providers.setdefault(module, set()).add(name)
    return Venv(_base_python(folder), versions, providers, tuple(unpublished))


def _is_direct(info: Path) -> bool:
    """conda builds its packages from a folder too, but they are releases."""
    return (info / "direct_url.json").exists() and _text(info / "INSTALLER").strip() != "conda"


def _base_python(folder: Path) -> str | None:
    pairs = (line.partition("=") for line in _text(folder / "pyvenv.cfg").splitlines())
    config = {key.strip(): value.strip() for key, _, value in pairs}
    minor = ".".join((config.get("version") or config.get("version_info", "")).split(".")[:2])
    link = folder / "bin" / "python"
    if link.is_file() and (link.is_symlink() or not config):
        return str(link.resolve())
    base = Path(config.get("home", ""), f"python{minor}")
    return str(base) if base.is_absolute() and base.is_file() else minor or None


def _text(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except OSError:
        return ""
