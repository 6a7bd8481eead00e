"""The rows that SWE-bench 5 keeps as folders: one task, or a repository with `sweb.yaml` and `tasks/`."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from exhibit_format.text import decode_text
from verifier.batch import cells
from verifier.batch.rows import Row, bad_manifest
from verifier.support.wording import some_of

_TASK = "task.yaml"
_CONFIGURATION = "sweb.yaml"
_PATCHES = {"patch": "gold.patch", "test_patch": "test.patch"}
_UNUSED_KEYS = ("datasets", "split", "image_assets")
_YAML_NULLS = ("null", "Null", "NULL", "~")


def task_rows(folder: Path, notes: list[str]) -> Iterator[Row]:
    """Yield a row for each task. Like SWE-bench, it leaves out those that the repository does not publish."""
    configuration = None
    if (folder / _CONFIGURATION).exists():
        configuration = _read_yaml(folder / _CONFIGURATION)
    unpublished = []
    for task in _task_folders(folder, notes):
        metadata = _read_yaml(task / _TASK)
        if configuration is None or _is_published(metadata, configuration, task):
            yield _row(task, metadata, str((task / _TASK).relative_to(folder)))
        else:
            unpublished.append(task.name)
    if unpublished:
        notes.append(
            f"left out, since {_CONFIGURATION} does not publish their split or dataset: {some_of(unpublished)}"
        )


def _task_folders(folder: Path, notes: list[str]) -> list[Path]:
    if (folder / _TASK).exists():
        return [folder]
    parent = folder / "tasks" if (folder / "tasks").is_dir() else folder
    children = sorted(child for child in parent.iterdir() if child.is_dir() and not child.name.startswith("."))
    tasks = [child for child in children if (child / _TASK).exists()]
    if not tasks:
        hint = "name a CSV, JSON, JSON Lines or Parquet file with one fix a row, or a folder of SWE-bench tasks"
        raise bad_manifest(folder, None, f"is a folder with no {_TASK} in it or in its tasks", hint)
    others = [child.name for child in children if not (child / _TASK).exists()]
    if others:
        notes.append(f"left out, since they have no {_TASK}: {some_of(others)}")
    return tasks


def _is_published(metadata: Mapping[str, Any], configuration: Mapping[str, Any], task: Path) -> bool:
    try:
        splits = cells.names(configuration.get("splits", "test"))
        datasets = set(cells.names(configuration.get("datasets", "")))
        return metadata.get("split") in splits and not datasets.isdisjoint(cells.names(metadata.get("datasets", "")))
    except ValueError as error:
        raise bad_manifest(task / _TASK, f"with splits and datasets of {_CONFIGURATION}", str(error)) from None


def _row(task: Path, metadata: Mapping[str, Any], place: str) -> Row:
    columns: dict[str, object] = {"instance_id": task.resolve().name}
    columns |= {key: value for key, value in metadata.items() if key not in _UNUSED_KEYS}
    columns["problem_statement"] = decode_text(_read(task / "problem_statement.md"))
    for column, name in _PATCHES.items():
        columns[column] = _read_patch(task / name)
    columns |= _read_tests(task / "tests.json")
    return Row(place, list(columns.items()), {"assets": _read_assets(task / "test_assets")})


def _read(file: Path) -> bytes:
    """Return a file of a task. A link is refused, since it could bring any file of this machine into an exhibit."""
    if file.is_symlink():
        raise bad_manifest(file, None, "is a symbolic link", "put the file itself there")
    if not file.is_file():
        raise bad_manifest(file, None, "is missing", "a task needs it; take the task out if it is not finished")
    return file.read_bytes()


def _read_patch(file: Path) -> str:
    """Return a patch with its bytes intact, unless a shell has saved it as UTF-16 or with a byte order mark."""
    data = _read(file)
    if json.detect_encoding(data) == "utf-8":
        return data.decode(errors="surrogateescape")
    return decode_text(data)


def _read_yaml(file: Path) -> dict[str, Any]:
    """Return a file's keys and values. Every scalar stays text, so that the commit 1234e56 is not a number."""
    try:
        found = yaml.load(decode_text(_read(file)), yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = f" in line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise bad_manifest(file, None, f"is not valid YAML{line}: {error.problem}") from None
    except (yaml.YAMLError, RecursionError):
        raise bad_manifest(
            file, None, "is not valid YAML: it has control characters, or is nested too deeply"
        ) from None
    if not isinstance(found, dict):
        raise bad_manifest(file, None, "has no keys and values", "write lines such as: repo: owner/name")
    return {key: value for key, value in found.items() if value not in _YAML_NULLS}


def _read_tests(file: Path) -> dict[str, object]:
    try:
        found = json.loads(decode_text(_read(file)))
    except (ValueError, RecursionError) as error:
        raise bad_manifest(file, None, f"is not valid JSON: {error}") from None
    if not isinstance(found, dict) or "FAIL_TO_PASS" not in found:
        raise bad_manifest(file, None, "has no FAIL_TO_PASS", 'write {"FAIL_TO_PASS": [...], "PASS_TO_PASS": [...]}')
    return found


def _read_assets(folder: Path) -> tuple[tuple[str, bytes], ...]:
    """Return the path and the contents of each binary file that the task keeps beside its patches."""
    assets = []
    for file in sorted([folder, *folder.rglob("*")]):
        if file.is_symlink() or file.is_file():
            assets.append((file.relative_to(folder).as_posix(), _read(file)))
    return tuple(assets)
