"""A task's `task.toml`: Harbor's settings, and the facts about the exhibit. The solver does not see it."""

import tomli_w

from exhibit_format.envelope import in_toto
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.flip2 import waivers_of
from exhibit_format.reader import Opened
from verifier.ecosystems.registry import ecosystem_for
from verifier.publish.export.dating import date_fields
from verifier.publish.export.harbor.grader_image import PATCH
from verifier.publish.export.harbor.solver_image import WORK
from verifier.publish.export.instances import fix_date
from verifier.publish.export.licenses import license_of
from verifier.trial.concerns import concerns_of_exhibit

_SOLVER_SECONDS = 3600
_GRADER_SECONDS = 3600  # the grader keeps the exhibit's own time limits within this
_BUILD_SECONDS = 1800
# A copy of the index, since the solver may have left git running. `diff-index` ignores the solver's settings for diffs.
_COLLECT = (
    f"cd {WORK} && cp .git/index /tmp/exf-index && export GIT_INDEX_FILE=/tmp/exf-index && git add --all && "
    f"git diff-index --cached --patch --binary {{commit}} > {PATCH}"
)


def task_file(opened: Opened, name: str, commit: str, instruction_source: str, *, allow_network: bool) -> str:
    """Return the file's text. `commit` is the one that the solver starts from."""
    settings = {
        "schema_version": "1.4",
        "task": {"name": f"exf/{name}", "version": opened.id[:12], "keywords": ["bug-fix"]},
        "metadata": {**_facts(opened), "instruction_source": instruction_source},
        "agent": {"timeout_sec": _SOLVER_SECONDS},
        "verifier": {
            "timeout_sec": _GRADER_SECONDS,
            "environment_mode": "separate",
            "collect": [{"command": _COLLECT.format(commit=commit), "timeout_sec": 600}],
        },
        "environment": {
            "build_timeout_sec": _BUILD_SECONDS,
            "network_mode": "public" if allow_network else "no-network",
        },
    }
    return tomli_w.dumps(settings)


def _facts(opened: Opened) -> dict[str, object]:
    """Return what is known about the exhibit. TOML has no null, so an unknown fact is left out."""
    predicate = opened.predicate
    summary = ecosystem_for(predicate.environment).describe(predicate.environment)
    date = fix_date(opened)
    facts = {
        "exhibit_id": opened.id,
        "signer": opened.archive.signed.signer.fingerprint,
        "verdict": opened.flip.judgement.verdict,
        "rules": predicate.claim.rules,
        "waivers": list(waivers_of(predicate.claim)),
        "concerns": sorted({concern.code for concern in concerns_of_exhibit(opened)}),
        "repository": predicate.source.repository,
        "base_commit": predicate.source.states[BUGGY].commit,
        "fix_commit": predicate.source.states[FIXED].commit,
        "fixed_at": in_toto.timestamp(date) if date else None,
        "packed_at": predicate.created,
        **date_fields(opened),
        "license": license_of(opened.contents.states[FIXED]),
        "toolchain": f"{summary.toolchain} {summary.version}",
        "platform": summary.platform,
    }
    return {name: fact for name, fact in facts.items() if fact is not None}
