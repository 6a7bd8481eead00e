"""The options by which every command that opens an exhibit learns whom to trust."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated

from typer import Option

from exhibit_format.trust import TrustPolicy
from verifier.policy import build_policy

_PANEL = "Trust"


@dataclass(frozen=True)
class TrustOptions:
    signer: Annotated[
        list[str] | None,
        Option(metavar="KEY.pub|FINGERPRINT", help="Trust this author, and no other.", rich_help_panel=_PANEL),
    ] = None
    any_signer: Annotated[bool, Option("--any-signer", help="Go on whoever signed it.", rich_help_panel=_PANEL)] = False
    witness: Annotated[
        list[str] | None, Option(metavar="KEY.pub|FINGERPRINT", help="Trust this witness.", rich_help_panel=_PANEL)
    ] = None
    min_witnesses: Annotated[
        int, Option(min=0, metavar="N", help="Demand so many trusted reproductions.", rich_help_panel=_PANEL)
    ] = 0

    def policy(self) -> TrustPolicy:
        return build_policy(
            signers=self.signer or (),
            witnesses=self.witness or (),
            any_signer=self.any_signer,
            min_witnesses=self.min_witnesses,
        )

    def now(self) -> datetime:
        return datetime.now(UTC)
