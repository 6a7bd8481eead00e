"""The options by which every command that opens an exhibit learns whom to trust."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from exhibit_format.trust.policy import TrustPolicy
from verifier.cli.options import moment
from verifier.keys.policy import build_policy
from verifier.keys.sources import refuse_pasted_secret

_KEY = "KEY.pub|FINGERPRINT"
_TIME_OPTION = "--trust-at"
_TIME_HELP = "Judge validity windows at this time, not now."


def _option(name: str, text: str, *older_names: str, **settings: Any) -> Any:
    return Option(name, *older_names, help=text, rich_help_panel="Trust", **settings)


@dataclass(frozen=True)
class TrustOptions:
    """The options that say whose exhibits and attestations to trust."""

    signer: Annotated[list[str] | None, _option("--signer", "Trust this author, and no other.", metavar=_KEY)] = None
    any_signer: Annotated[bool, _option("--any-signer", "Accept the exhibit whoever signed it.")] = False
    witness: Annotated[list[str] | None, _option("--witness", "Trust this witness.", metavar=_KEY)] = None
    min_witnesses: Annotated[
        int, _option("--min-witnesses", "Demand this many reproductions by trusted witnesses.", min=0, metavar="N")
    ] = 0
    independent_witnesses: Annotated[
        bool, _option("--independent-witnesses", "Count only independent replays, and demand at least one.")
    ] = False
    vouch: Annotated[bool, _option("--vouch", "Let trusted witnesses stand in for an unknown author.")] = False
    trust_files: Annotated[
        list[Path] | None, _option("--trust", "An allowed_signers file to use in place of yours.", metavar="FILE")
    ] = None
    revoked: Annotated[
        list[str] | None,
        _option("--revoked", "A list of revoked keys, or one key, in addition to yours.", metavar="FILE|FINGERPRINT"),
    ] = None
    tsa_roots: Annotated[
        list[Path] | None, _option("--tsa-root", "Trust the timestamps of authorities under this root.", metavar="CERT")
    ] = None
    at: Annotated[str | None, _option(_TIME_OPTION, _TIME_HELP, "--at", metavar="TIME")] = None

    def policy(self) -> TrustPolicy:
        """Return the trust policy that the options and the user's trust files make."""
        return build_policy(
            signers=self.signer or (),
            witnesses=self.witness or (),
            any_signer=self.any_signer,
            min_witnesses=self.min_witnesses,
            trust_files=self.trust_files or (),
            revocations=self.revoked or (),
            independent=self.independent_witnesses,
            vouch=self.vouch,
            tsa_roots=self.tsa_roots or (),
        )

    def now(self) -> datetime:
        """Return the time at which keys must be valid."""
        refuse_pasted_secret(self.at)
        return datetime.now(UTC) if self.at is None else moment(self.at, _TIME_OPTION, end_of_day=False)


@dataclass(frozen=True)
class CodeTrustOptions(TrustOptions):
    """The trust options of the commands that work on other code, where `--at` names a revision and never a time."""

    at: Annotated[str | None, _option(_TIME_OPTION, _TIME_HELP, metavar="TIME")] = None
