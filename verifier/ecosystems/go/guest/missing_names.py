"""Make test files compile without the names that a side lacks, so that only the tests which use them fail.

A function's body is replaced by a call that reports the name. Another declaration is removed, unless that could change
what other tests do. No line changes its number. `ecosystems/go/declarations.py` describes the files.
"""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

_ERROR = re.compile(r"(?m)^(?P<file>[^\s:][^:\n]*\.go):(?P<line>\d+)(?::\d+)?: (?P<text>.*(?:\n\t.*)*)")
_MISSING_NAME = re.compile(
    r"undefined: ([\w.]+)"
    r"|\S.*? undefined \(type .* has no (?:field or )?method (\w+)"
    r"|undeclared name: (\w+)"
    r"|unknown field '?(\w+)"
    r"|name (\w+) not exported by package"
)
_OTHER_SIGNATURE = re.compile(
    r"(?:too many|not enough) arguments in call to (.+)"
    r"|assignment mismatch: .* but (.+) returns"
    r"|cannot use .* in argument to ([^\s:]+)"
    r"|([\w.]+)\(.*\) \(no value\) used as value"
)
_MISSING_PACKAGE = re.compile(
    r"no required module provides package ([^\s;]+)"
    r"|cannot find module providing package ([^\s:]+)"
    r"|package (\S+) is not in (?:std|GOROOT)"
)
_UNUSED_IMPORT = re.compile(r'"([^"]+)" imported (?:as \S+ )?and not used|imported and not used: "([^"]+)"')


class CompileError(NamedTuple):
    """One message of the compiler. `file` is as it was printed."""

    file: str
    line: int
    text: str


def compile_errors(output: str) -> list[CompileError]:
    return [CompileError(found["file"], int(found["line"]), found["text"]) for found in _ERROR.finditer(output)]


class LenientTestFile:
    """A test file and the edits to it. `missing` has the names that it lacks, in the order in which they showed."""

    def __init__(self, path: Path, description: Mapping[str, Any], module_path: str, removed: dict[str, str]) -> None:
        """`removed` is shared by the package's files. It maps each removed name to the missing name behind that."""
        self._path = path
        self._source = path.read_bytes()
        self._description = description
        self._module_path = module_path
        self._removed = removed
        self._edits: dict[tuple[int, int], str] = {}
        self._written: set[tuple[int, int]] = set()
        self.missing: list[str] = []

    def work_around(self, error: CompileError) -> bool:
        """Plan an edit that gets rid of an error. Return False if there is none that leaves other tests alone."""
        unused_path = _first_group(_UNUSED_IMPORT, error.text)
        if unused_path:
            return bool(self.missing) and self._edit_import(unused_path, f'_ "{unused_path}"')
        name = self.missing_name(error.text)
        if not name:
            return False
        self.missing.append(name)
        if _MISSING_PACKAGE.match(error.text):
            return self._remove_import(name)
        for declaration in self._description["declarations"]:
            if declaration["first_line"] <= error.line <= declaration["last_line"]:
                return self._disable(declaration, error.line, name)
        return False

    def is_disabled(self, line: int) -> bool:
        """Return whether an edit replaces this line, or a part of it."""
        for start, end in self._edits:
            if self._source.count(b"\n", 0, start) < line <= self._source.count(b"\n", 0, end) + 1:
                return True
        return False

    def write(self) -> bool:
        """Write the file with its edits, and return whether that changed it."""
        self._written = set(self._edits)
        edits = dict(self._edits)
        for start, end in self._edits:
            # A body that was replaced may lie in a declaration that was removed later.
            if any(outer_start < start and end <= outer_end for outer_start, outer_end in self._edits):
                del edits[start, end]
        if any("exfTesting" in text for text in edits.values()):
            after_package_clause = self._description["package_end"]
            edits[after_package_clause, after_package_clause] = '; import exfTesting "testing"'
        source = self._source
        for (start, end), text in sorted(edits.items(), reverse=True):
            source = source[:start] + text.encode() + b"\n" * source.count(b"\n", start, end) + source[end:]
        if source == self._path.read_bytes():
            return False
        self._path.unlink()  # it may be a link
        self._path.write_bytes(source)
        return True

    def missing_name(self, error_text: str) -> str | None:
        """Return the name whose lack an error shows, if it shows one."""
        package = _first_group(_MISSING_PACKAGE, error_text)
        if package:
            return package if f"{package}/".startswith(f"{self._module_path}/") else None
        name = _first_group(_MISSING_NAME, error_text)
        if name:
            return self._removed.get(name.rpartition(".")[2], name)
        function = _first_group(_OTHER_SIGNATURE, error_text)
        return f"{function} with that signature" if function else None

    def _disable(self, declaration: Mapping[str, Any], line: int, name: str) -> bool:
        body = declaration["body"]
        # An error on the line where the body starts may be in the signature. If so, it outlasts the body.
        if body and line >= declaration["body_line"] and tuple(body) not in self._written:
            self._edits[tuple(body)] = _reporting_body(name)
            return True
        if not declaration["is_removable"]:
            return False
        self._edits[tuple(declaration["span"])] = ""
        self._removed.update(dict.fromkeys(declaration["names"], name))
        return True

    def _remove_import(self, package: str) -> bool:
        """Remove the import of a package that only the fix adds to the module. Its uses then show as missing names."""
        is_used_by_name = any(
            each["path"] == package and each["name"] not in ("_", ".") for each in self._description["imports"]
        )
        return is_used_by_name and self._edit_import(package, '_ "testing"')

    def _edit_import(self, package: str, text: str) -> bool:
        spans = [tuple(each["span"]) for each in self._description["imports"] if each["path"] == package]
        self._edits.update(dict.fromkeys(spans, text))
        return bool(spans)


def missing_name_file() -> Path:
    """Return the file in which a replaced function notes the name, if a process that a test started calls it."""
    return Path.home() / ".missing-name"


def _reporting_body(name: str) -> str:
    file, text = (json.dumps(each, ensure_ascii=False) for each in (str(missing_name_file()), name))
    return f"{{ panic(exfTesting.ExfMissing({text}, {file})) }}"


def _first_group(pattern: re.Pattern[str], text: str) -> str | None:
    """Return the group of whichever alternative matches at the start of the text."""
    found = pattern.match(text)
    return next(filter(None, found.groups())) if found else None
