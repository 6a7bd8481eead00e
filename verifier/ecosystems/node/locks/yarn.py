"""Read `yarn.lock`, in the format of Yarn 1 and in that of later versions.

The checksums of later versions are of Yarn's own zip files, so those locks pin versions but not a tarball's bytes.
"""

import base64
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from verifier.ecosystems.node.locks.graph import EdgeKind, Folder, Lock, Pinned, Target, source_of
from verifier.ecosystems.node.manifests import texts
from verifier.ecosystems.node.versions import admits, split_name
from verifier.ecosystems.node.yaml_files import last_document
from verifier.source.config_files import Table, locate, string, table

_FIELD = re.compile(r'("[^"]*"|\S+) +(.*)')
_SHA1_FRAGMENT = re.compile(r"#([0-9a-f]{40})\Z")


class YarnLock(Lock):
    """A lock with one entry for all the declarations, such as `chalk@^4.1.0`, that get the same package.

    `resolutions` are those of the root's `package.json`. Later versions list these in place of what they override.
    """

    def __init__(self, text: str, root: str, resolutions: Mapping[str, str]) -> None:
        is_classic = not re.search(r"^__metadata:", text, re.MULTILINE)
        entries = _classic_entries(text) if is_classic else last_document(text)
        self._resolutions: dict[str, list[str]] = defaultdict(list)
        for selector, specifier in resolutions.items():
            self._resolutions[_overridden_name(selector)].append(specifier)
        self._targets: dict[str, Target] = {}
        self._by_name: dict[str, list[Pinned]] = defaultdict(list)
        self.packages = {}
        for heading in sorted(entries.keys() - {"__metadata"}):
            declarations = [part.strip(' "') for part in heading.split(",")]
            entry = table(entries, heading)
            target = _classic_package(declarations[0], entry) if is_classic else _later_target(entry, root)
            self._targets |= dict.fromkeys(declarations, target)
            if isinstance(target, Pinned):
                self.packages[heading] = target
                self._by_name[target.name].append(target)
        for heading, package in self.packages.items():
            self._add_edges(package, table(entries, heading))

    def pin(self, folder: str, alias: str, specifier: str) -> Target | None:
        for wanted in (specifier, *self._resolutions.get(alias, ())):
            for declaration in (f"{alias}@{wanted}", f"{alias}@npm:{wanted}"):
                if declaration in self._targets:
                    return self._targets[declaration]
        # The lock spells a patch or a catalog's entry otherwise than the manifest, or the range was edited since.
        candidates = self._by_name.get(alias, [])
        if not specifier.startswith(("catalog:", "patch:")):
            candidates = [found for found in candidates if admits(alias, specifier, found.name, found.version)]
        if len({found.version for found in candidates}) == 1:
            return candidates[0]
        return None

    def _add_edges(self, package: Pinned, entry: Table) -> None:
        optional = texts(entry, "optionalDependencies")
        for alias, specifier in (texts(entry, "dependencies") | optional).items():
            is_optional = alias in optional or table(entry, "dependenciesMeta", alias).get("optional") == "true"
            kind: EdgeKind = "optional" if is_optional else "required"
            if alias != "node-gyp" or specifier not in ("latest", "npm:latest"):  # Yarn adds it for its own builds
                package.add_edge(alias, self.pin("", alias, specifier), kind)


def _overridden_name(selector: str) -> str:
    """Return the name at the end of a selector such as `**/parent/@scope/name@^1`."""
    parts = selector.split("/")
    has_scope = len(parts) > 1 and parts[-2].startswith("@")
    return split_name("/".join(parts[-2:]) if has_scope else parts[-1])[0]


def _classic_entries(text: str) -> Table:
    """Return the entries of a lock of Yarn 1, whose format nests by indenting and is not YAML."""
    tables: list[dict[str, Any]] = [{}]
    for number, line in enumerate(text.split("\n"), 1):
        content = line.strip()
        if not content or content.startswith("#"):
            continue
        depth = (len(line) - len(line.lstrip(" "))) // 2
        del tables[depth + 1 :]
        field = _FIELD.fullmatch(content)
        if content.endswith(":") and depth < len(tables):
            tables.append({})
            tables[depth][content.removesuffix(":")] = tables[-1]
        elif field and 0 < depth < len(tables):
            tables[depth][field[1].strip('"')] = field[2].strip('"')
        else:
            raise ValueError(f"line {number} is not in Yarn's format")
    return tables[0]


def _classic_package(declaration: str, entry: Table) -> Pinned:
    name, specifier = split_name(declaration)
    if specifier.startswith("npm:"):
        name = split_name(specifier.removeprefix("npm:"))[0]
    version = string(entry.get("version")) or ""
    address = string(entry.get("resolved")) or "file:"
    integrity = string(entry.get("integrity")) or ""
    sha1 = _SHA1_FRAGMENT.search(address)
    if sha1 and not integrity:
        integrity = "sha1-" + base64.b64encode(bytes.fromhex(sha1[1])).decode()
    return Pinned(name, version, integrity, source_of(address, version))


def _later_target(entry: Table, root: str) -> Target:
    name, reference = split_name(string(entry.get("resolution")) or "")
    protocol, _, rest = reference.partition(":")
    if protocol == "workspace":
        path = locate(root, rest)
        if path is not None:
            return Folder(path)
    is_published = protocol == "npm" or (protocol == "patch" and "@npm:" in unquote(rest))
    source = None if is_published else source_of(reference, "") or "somewhere other than a registry"
    conditions = re.findall(r"(os|cpu|libc)=(!?\w+)", string(entry.get("conditions")) or "")
    platforms = {field: [value for other, value in conditions if other == field] for field, _ in conditions}
    return Pinned(name, string(entry.get("version")) or "", "", source, platforms)
