"""What the operator decides when the server starts, and no client can change."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from exhibit_format.envelope.keys import Signer
from exhibit_format.envelope.private_keys import PrivateKey
from exhibit_format.errors import UsageError
from verifier.cli.mcp.root import Root
from verifier.keys.public import is_pasted
from verifier.keys.signing import default_key_path, load_signer
from verifier.support import home
from verifier.support.progress import Progress

Isolating = Literal["auto", "bwrap", "docker"]


@dataclass(frozen=True, kw_only=True)
class ServerSettings:
    """The operator's choices. `trust` holds options of `exf verify`. `variables` lead to the key, but lack it."""

    root: Root
    sandbox: Isolating = "auto"
    seconds: float
    trust: Sequence[str] = ()
    trust_time: str | None = None
    variables: Mapping[str, str]


def open_root(folder: Path) -> Root:
    """Return the folder as a root, unless it holds one of exf's own folders or the temporary folder."""
    if not folder.is_dir():
        raise UsageError("missing-file", f"the root {folder} is not a folder")
    root = Root(folder.resolve())
    for own in (home.config_folder(), home.cache_folder(), home.data_folder()):
        keep_outside(root, own, "exf's own folder")
    keep_outside(root, tempfile.gettempdir(), "the temporary folder")
    return root


def keep_outside(root: Root, name: str | Path, what: str) -> Path:
    """Return a path made absolute, or raise UsageError if it or a link on the way to it is inside the root.

    Whoever writes in the root could read or replace such a file.
    """
    path = Path(os.path.expanduser(name)).absolute()
    if any(map(root.holds, (path, *path.parents))):
        hint = "keep keys, trust files and EXF_HOME outside the root, or serve a smaller folder"
        raise UsageError("inside-root", f"{what}, {path}, is inside the root", hint)
    return path


def operators_signer(root: Root, named: str | None, progress: Progress) -> Signer:
    """Return the operator's signing key, which must be outside the root."""
    source = named if named is not None else os.environ.get("EXF_KEY", str(default_key_path()))
    if not is_pasted(source) and os.path.isfile(os.path.expanduser(source)):
        keep_outside(root, source, "the signing key")
    return load_signer(named, progress)


def variables_for(root: Root, signer: Signer) -> dict[str, str]:
    """Return the variables for a call's command: a PATH without the root, and the way to the key.

    exf runs git and the toolchains that it finds on the host, so none of them may come from the root.
    """
    folders = [each for each in os.get_exec_path() if os.path.isabs(each) and not root.holds(Path(each))]
    variables = {"PATH": os.pathsep.join(folders)}
    if not isinstance(signer, PrivateKey):
        return variables | {"EXF_KEY": signer.public_key.openssh, "SSH_AUTH_SOCK": os.environ["SSH_AUTH_SOCK"]}
    # In memory for as long as the server lives: an unlocked key must not reach the disk.
    held = os.memfd_create("key")
    os.fchmod(held, 0o600)
    os.write(held, signer.to_file_bytes(None))
    return variables | {"EXF_KEY": f"/proc/{os.getpid()}/fd/{held}"}
