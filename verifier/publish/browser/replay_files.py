"""What a page needs for a replay besides Pyodide: files to embed, and sources for its content security policy."""

import base64
import hashlib
from pathlib import Path

from verifier.ecosystems import file_meaning
from verifier.ecosystems.registry import python_probe_sources

_GUEST = Path(__file__).with_name("guest")
_SANDBOX = Path(__file__).parent / "page" / "replay" / "sandbox"


def replay_files() -> dict[str, bytes]:
    """Return the files to embed, by name: the scripts of the frame and the worker, and exf's Python for the worker.

    `replay/modules` lists that Python, by its paths from a folder on the import path.
    """
    modules = {f"_exf/{name}": source for name, source in python_probe_sources().items()}
    for path in [*sorted(_GUEST.glob("*.py")), Path(file_meaning.__file__)]:
        modules[f"_exf_browser/{path.name}"] = path.read_bytes()
    files = {f"replay/{name}": source for name, source in modules.items()}
    files["replay/modules"] = "\n".join(modules).encode()
    files["replay/frame.js"] = _script("frame.js")
    files["replay/worker.js"] = _script("worker.js")
    return files


def replay_directives() -> dict[str, list[str]]:
    """Return the sources that a replay needs, by directive. The frame and its workers inherit the page's policy.

    None of them names a place outside the page. `blob:` lets the frame start a worker, and the worker import Pyodide.
    """
    frame_hash = base64.b64encode(hashlib.sha256(_script("frame.js")).digest()).decode()
    return {
        "script-src": [f"'sha256-{frame_hash}'", "'wasm-unsafe-eval'", "blob:"],
        "worker-src": ["blob:"],
        "trusted-types": ["exf-replay"],
    }


def _script(name: str) -> bytes:
    """Return a script with the line ends that a browser hashes, whatever those of the checkout are."""
    return (_SANDBOX / name).read_text(encoding="utf-8").encode()
