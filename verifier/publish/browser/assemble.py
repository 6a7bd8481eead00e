"""Writes verify.html, as `python -m verifier.publish.browser.assemble`.

A page opened from file:// cannot import modules, so they are joined into one, whose top-level names have to differ.
"""

import base64
import hashlib
import re
from pathlib import Path
from string import Template

from verifier.publish.browser import PAGE

SOURCES = PAGE.parent / "page"
IMPORT = re.compile(r'^import \{[\w\s,]+\} from "(.+)";\n', re.MULTILINE)


def assemble() -> str:
    """Return the whole page, with a policy that allows only its own script and style."""
    style = "\n" + _read(SOURCES / "style.css")
    script = _join_modules(SOURCES / "app.mjs", set())
    policy = (
        f"default-src 'none'; script-src {_hash_source(script)}; style-src {_hash_source(style)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
    )
    return Template(_read(SOURCES / "template.html")).substitute(policy=policy, style=style, script=script)


def _join_modules(module: Path, seen: set[Path]) -> str:
    """Return the module's text after that of everything it imports, each module once."""
    if module.resolve() in seen:
        return ""
    seen.add(module.resolve())
    text = _read(module)
    imported = "".join(_join_modules(module.parent / name, seen) for name in IMPORT.findall(text))
    body = re.sub(r"^export ", "", IMPORT.sub("", text), flags=re.MULTILINE)
    return imported + "\n" + body.replace("\n\n\n", "\n\n")


def _hash_source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


if __name__ == "__main__":
    PAGE.write_bytes(assemble().encode())
