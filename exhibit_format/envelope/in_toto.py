"""What every signed statement of this format has in common (spec §4.2)."""

from datetime import UTC, datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from msgspec import Meta, Struct, field

from exhibit_format.envelope import dsse, strict_json
from exhibit_format.envelope.keys import Signer
from exhibit_format.errors import CannotRun, Rejected
from exhibit_format.model.fields import TIMESTAMP_FORMAT

P = TypeVar("P")

UPGRADE = "a newer exf may know it: upgrade exhibit-format"


class Subject(Struct, frozen=True):
    """Something that a statement is about, with its digests by algorithm."""

    name: str
    digest: dict[str, str]


class Statement(Struct, Generic[P], frozen=True, kw_only=True):
    """An in-toto statement: a predicate of some type, about some subjects."""

    type: Literal["https://in-toto.io/Statement/v1"] = field(name="_type")
    subject: Annotated[tuple[Subject, ...], Meta(min_length=1)]
    predicate_type: str = field(name="predicateType")
    predicate: P


def sign_statement(predicate_type: str, subject: tuple[Subject, ...], predicate: Struct, signer: Signer) -> bytes:
    """Return the DSSE envelope of a new statement."""
    statement = Statement(
        type="https://in-toto.io/Statement/v1", subject=subject, predicate_type=predicate_type, predicate=predicate
    )
    return dsse.seal(strict_json.encode(statement), signer)


def read_statement(signed: dsse.Signed, predicate_type: str) -> Statement[dict[str, Any]]:
    """Return the statement in a signed payload, if its predicate has this type. The predicate is not decoded."""
    statement = strict_json.decode(signed.payload, Statement[dict[str, Any]], "bad-statement", "the statement")
    found = statement.predicate_type
    if found == predicate_type:
        return statement
    type_without_version = predicate_type.rpartition(":")[0]
    if found.startswith(f"{type_without_version}:"):
        raise CannotRun("unsupported-version", f"this exf does not read {found[:80]!r}", UPGRADE)
    raise Rejected("wrong-type", f"the statement is a {found[:80]!r}, not a {predicate_type!r}")


def check_signer(signed: dsse.Signed, named: str) -> None:
    """Reject a statement that names another key than the one that signed it."""
    # Otherwise anyone could put their own signature on another's statement, and keep its id and its witnesses.
    if named != signed.signer.openssh:
        raise Rejected("signer-mismatch", "the statement names another key than the one that signed it")


def timestamp(moment: datetime | None = None) -> str:
    """Return a time, by default the present, as statements write it."""
    return (moment or datetime.now(UTC)).astimezone(UTC).strftime(TIMESTAMP_FORMAT)
