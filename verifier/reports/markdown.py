"""Short texts for a bug report. A stranger's words stand only in code, where no link, mention or HTML works."""

import re
from collections.abc import Iterable

from verifier.inspection import Inspection
from verifier.reports import overview
from verifier.reports.kinds import kind_of
from verifier.reports.text import clipped, lines_of, visible

_CLAIM_LINES, _WIDTH, _WITNESSES, _NOTES = 10, 400, 3, 5


def markdown_summary(inspection: Inspection, *, public: bool) -> str:
    if public:
        inspection = inspection.for_the_public()
    opened = inspection.opened
    judgement, signer = opened.contents.case.judgement, opened.archive.signed.signer.fingerprint
    claim = lines_of(opened.predicate.claim.text.strip())
    facts = [f"{fact.label}: {code(fact.value)}" for fact in kind_of(inspection).facts(inspection)]
    reason = f" ({judgement.reason})" if judgement.reason else ""
    return paragraphs(
        f"**Recorded as {judgement.verdict}**{reason}. This is the author's record, and nothing was replayed.",
        fenced(clipped(line, _WIDTH) for line in claim[:_CLAIM_LINES] + ["..."] * (len(claim) > _CLAIM_LINES)),
        bullets(
            *facts,
            f"Record: {code(judgement.detail)}",
            *(f"Note: {code(note)}" for note in inspection.warnings[:_NOTES]),
            f"Exhibit: {code(opened.id)}",
            f"Signer: {signed_by(signer, overview.standing_of(inspection))}",
            *_witnesses(inspection),
        ),
        how_to_verify("the key is the author's", overview.exhibit_command(inspection)),
    )


def signed_by(fingerprint: str, standing: overview.Standing) -> str:
    why = f" ({code(standing.why)})" if standing.why else ""
    return f"{code(fingerprint)}, {standing.label} where this text was made{why}"


def how_to_verify(keys: str, command: str) -> str:
    advice = f"This text is a view, not evidence. Confirm that {keys}, then check it offline:"
    return f"{advice}\n\n{fenced([command])}"


def code(text: str) -> str:
    shown = visible(clipped(text, _WIDTH)) or " "
    ticks, space = _longer_than_any(shown, 1), " " * ("`" in shown)
    return f"{ticks}{space}{shown}{space}{ticks}"


def fenced(lines: Iterable[str]) -> str:
    body = "\n".join(visible(line, keep="\t") for line in lines)
    fence = _longer_than_any(body, 3)
    return f"{fence}text\n{body}\n{fence}"


def bullets(*lines: str) -> str:
    return "\n".join(f"- {line}" for line in lines)


def paragraphs(*parts: str) -> str:
    return "\n\n".join(parts) + "\n"


def _longer_than_any(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _witnesses(inspection: Inspection) -> list[str]:
    every = overview.witnesses_of(inspection)
    lines = [
        f"Witness: {code(each.attestation.signer.fingerprint)}, {overview.witness_standing(each)}, "
        + overview.witness_deed(each)
        for each in every[:_WITNESSES]
    ]
    return lines + [f"Further witnesses: {len(every) - _WITNESSES}"] * (len(every) > _WITNESSES)
