"""exf behind the protocol of README.md. Level 2 is `exf verify --no-replay`, without the user's own keys."""

import base64
import json
import sys
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from exhibit_format.envelope.archive import read_archive
from exhibit_format.errors import ExhibitError
from exhibit_format.reader import trust_archive
from exhibit_format.rules.decoding import read_predicate
from exhibit_format.trust.policy import TrustPolicy
from verifier.cli.summary import report_fields
from verifier.keys.trust_store import load_revoked, load_signers
from verifier.sandbox.context import Context
from verifier.support.errors import EXIT_CODES, outcome_fields
from verifier.support.timestamps import timestamp_fields
from verifier.verify.verifying import Checks, verify_exhibit


def answer(arguments: Sequence[str]) -> dict[str, Any]:
    level, exhibit, trust, revoked, clock, policy_text = arguments
    options, now = json.loads(policy_text), datetime.fromisoformat(clock)
    accept_partial = options.pop("accept_partial")
    accept_qualified = options.pop("accept_qualified", False)
    options["tsa_roots"] = tuple(map(base64.b64decode, options.get("tsa_roots", ())))
    try:
        grants = tuple(grant for line in load_signers(Path(trust)) for grant in line.grants)
        policy = TrustPolicy(grants=grants, revoked=load_revoked(Path(revoked)), **options)
    except ExhibitError as error:
        return outcome_fields(error)
    if level == "1":
        return _level_one(Path(exhibit), policy, now)
    checks = Checks(
        policy=policy, now=now, replay=None, accept_partial=accept_partial, accept_qualified=accept_qualified
    )
    return report_fields(verify_exhibit(Path(exhibit), checks, Context("auto")))


def _level_one(path: Path, policy: TrustPolicy, now: datetime) -> dict[str, Any]:
    """exf itself never stops after step 8."""
    try:
        archive = read_archive(path)
        trust = trust_archive(archive, policy, now)
        read_predicate(archive.statement, archive.header)
    except ExhibitError as error:
        return outcome_fields(error)
    found = {"id": archive.signed.id, "timestamps": timestamp_fields(trust.timestamps)}
    return outcome_fields(None, "the commits and the verdict were not checked") | found


if __name__ == "__main__":
    fields = answer(sys.argv[1:])
    print(json.dumps(fields))
    sys.exit(EXIT_CODES[fields["status"]])
