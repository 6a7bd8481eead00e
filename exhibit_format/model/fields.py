"""The shapes of text and numbers that the models share."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

# `(?!\n)` makes `$` mean the very end in Python, as it does in JSON Schema.
_END = r"$(?!\n)"
_NAME = "[A-Za-z_][A-Za-z0-9_]*"

MAX_NAME_PARTS = 8
PROGRAM_NAME = "[A-Za-z0-9][A-Za-z0-9._+-]{0,63}"

Sha256 = Annotated[str, Meta(pattern="^[0-9a-f]{64}" + _END)]
GitId = Annotated[str, Meta(pattern="^([0-9a-f]{40}|[0-9a-f]{64})" + _END)]
Timestamp = Annotated[str, Meta(pattern="^[0-9]{4}-[0-9]{2}-[0-9]{2}T([01][0-9]|2[0-3])(:[0-5][0-9]){2}Z" + _END)]
Count = Annotated[int, Meta(ge=0)]
Argument = Annotated[str, Meta(pattern=r"^[^\u0000]*" + _END)]
VariableName = Annotated[str, Meta(pattern=f"^{_NAME}" + _END)]
ModuleName = Annotated[str, Meta(pattern=rf"^{_NAME}(\.{_NAME}){{0,{MAX_NAME_PARTS - 1}}}" + _END)]
PythonVersion = Annotated[str, Meta(pattern=r"^3\.[0-9]{1,3}\.[0-9]{1,3}[a-z0-9+]{0,8}" + _END)]
Platform = Annotated[str, Meta(pattern="^[a-z0-9]+-[a-z0-9_]+" + _END)]
ProgramName = Annotated[str, Meta(pattern=f"^{PROGRAM_NAME}" + _END)]
WheelName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._+!-]{0,250}\.whl" + _END)]

TIMESTAMP_FORMAT = "%Y-%m-%dT%H:%M:%SZ"


def moment(timestamp: str) -> datetime:
    """Return the time that a timestamp names. Raise ValueError for an impossible day, which the pattern allows."""
    return datetime.fromisoformat(timestamp)


def kind_of(part: Struct) -> str:
    """Return the `kind` with which a claim, a run's settings or an environment is written in a statement."""
    return str(part.__struct_config__.tag)
