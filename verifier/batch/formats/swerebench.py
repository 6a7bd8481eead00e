"""The rows of SWE-rebench and SWE-rebench V2: SWE-bench's, with a recipe for the environment in `install_config`.

Most of a recipe is shell text, which is never run. Only its plain values are used.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from verifier.batch import cells
from verifier.batch.rows import Row
from verifier.ecosystems.registry import installed_python_versions
from verifier.pack.request import PackRequest

# Its `requirements` is the output of `pip freeze`, whereas exf's column of that name holds paths.
_UNUSED_COLUMNS = frozenset(
    {"install_config", "requirements", "environment", "meta", "license", "license_name", "docker_image", "image_name"}
    | {"FAIL_TO_FAIL", "PASS_TO_FAIL", "pr_description", "interface", "language"}
)
_PYTHON_VERSION = re.compile(r"3\.\d+")
_ARCHIVE_ENDINGS = (".whl", ".zip", ".tar.gz", ".tgz", ".txt")


@dataclass(frozen=True)
class Recipe:
    """What a row says of a Python project's environment: a minor version, and packages from the index."""

    python: str | None
    packages: tuple[str, ...]


def is_swerebench(row: Row) -> bool:
    """Return whether a row is of SWE-rebench. In a table that mixes formats, every row has its headers."""
    return "install_config" in dict(row.cells) and bool(row.filled().keys() & {"install_config", "base_commit"})


def from_swerebench(row: Row, path: Path) -> Row:
    """Return the row without the columns that only SWE-rebench's harness uses, and with its recipe."""
    kept = [cell for cell in row.cells if cell[0] not in _UNUSED_COLUMNS]
    if "install_config" not in row.filled():
        return Row(row.place, kept, row.implied)
    return Row(row.place, kept, {**row.implied, "recipe": row.read("install_config", _recipe, path)})


def with_recipe(request: PackRequest, recipe: Recipe) -> tuple[PackRequest, list[str]]:
    """Return the request for a Python project with the recipe where the user chose nothing, and any warnings."""
    chosen = request.environment
    if chosen.image or chosen.from_venv:
        return request, []
    request = request.with_options({"with_": chosen.with_ or recipe.packages})
    if chosen.python or chosen.toolchain or not recipe.python:
        return request, []
    if any(version.startswith(f"{recipe.python}.") for version in installed_python_versions()):
        return request.with_options({"python": recipe.python}), []
    return request, [f"install_config names Python {recipe.python}, which is not installed, so exf chose another"]


def _recipe(value: object) -> Recipe:
    config: Mapping[str, object] = cells.mapping(value)
    version = _PYTHON_VERSION.match(str(config.get("python")))
    # The harness puts these on a command line, so they may be quoted, or be options or addresses.
    words = [word.strip("'\"") for word in cells.arguments(config.get("pip_packages") or [])]
    if any(word.startswith("-") for word in words):  # the word after an option may look like a package
        words = []
    return Recipe(version[0] if version else None, tuple(filter(_is_from_the_index, words)))


def _is_from_the_index(word: str) -> bool:
    try:
        return not Requirement(word).url and not word.endswith(_ARCHIVE_ENDINGS)
    except InvalidRequirement:
        return False
