"""Turn a judged claim into a draft, which is an exhibit before it is signed."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.source import State
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.environment import NoEnvironment
from exhibit_format.model.statement import Claim
from exhibit_format.rules.flip1.case import FlipCase
from exhibit_format.rules.mission1.judge import MissionCase
from exhibit_format.writer import Draft
from verifier.ecosystems.interfaces import Environment, RunSettings
from verifier.sandbox.base import Sandbox
from verifier.trial.machine import describe_host

_SALT_BYTES = 32


@dataclass(frozen=True)
class DraftSource:
    """The code that a claim is about. All of `objects` goes into the exhibit."""

    objects: ObjectStore
    states: Mapping[str, State]
    submodules: tuple[str, ...]
    name: str | None
    repository: str | None


def make_draft(
    case: FlipCase | MissionCase,
    source: DraftSource,
    settings: RunSettings,
    *,
    sandbox: Sandbox | None = None,
    environment: Environment | None = None,
    blobs: Iterable[BlobFile] = (),
    attachments: Mapping[str, bytes] | None = None,
    cites: tuple[str, ...] = (),
) -> Draft:
    """Return the draft of an exhibit that states the case's verdict and carries its records.

    `sandbox`, `environment` and its `blobs` are left out for a claim that was settled without a run. `attachments` are
    the files of evidence other than the records, such as logs, by path.
    """
    salt = os.urandom(_SALT_BYTES).hex()
    return Draft(
        objects=source.objects,
        states=source.states,
        submodules=source.submodules,
        name=source.name,
        repository=source.repository,
        claim=_claim_with_verdict(case),
        run=settings,
        environment=environment or NoEnvironment(),
        blobs=tuple(blobs),
        evidence={**dict(case.records.files()), **(attachments or {})},
        host=describe_host(sandbox, salt),
        salt=salt,
        cites=cites,
    )


def _claim_with_verdict(case: FlipCase | MissionCase) -> Claim:
    verdict, reason = case.judgement.verdict, case.judgement.reason
    if isinstance(case, FlipCase):
        return replace(case.claim, verdict=verdict, reason=reason, reach=case.judgement.reach)
    return replace(case.claim, verdict=verdict, reason=reason)
