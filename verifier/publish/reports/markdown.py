"""Short texts for a bug report. A stranger's words stand only in code, where no link, mention or HTML works."""

import re
from collections.abc import Iterable

from exhibit_format.model.provenance import Provenance
from verifier.publish.inspection import Inspection
from verifier.publish.reports import overview
from verifier.publish.reports.kinds import kind_of
from verifier.publish.reports.text import clipped, lines_of, visible
from verifier.support.wording import access_text, counted, standing_text
from verifier.verify.ratings import Rating

_CLAIM_LINES, _WIDTH, _WITNESSES, _NOTES, _SCORES, _CITED = 10, 400, 3, 5, 2, 3


def markdown_summary(inspection: Inspection) -> str:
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
            *(f"Cites: {code(each)}" for each in opened.predicate.cites[:_CITED]),
            *_provenance(opened.predicate.provenance or None),
            f"Record: {code(judgement.detail)}",
            *(f"Note: {code(note)}" for note in inspection.warnings[:_NOTES]),
            f"Exhibit: {code(opened.id)}",
            f"Signer: {signed_by(signer, overview.standing_of(inspection))}",
            *_witnesses(inspection),
            *map(_score, inspection.ratings[:_SCORES]),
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


def _provenance(said: Provenance | None) -> list[str]:
    if not said:
        return []
    agent = code(f"{said.agent}, {access_text(said.network, said.variables)}")
    lines = [f"Test proposed by an agent in {counted(len(said.attempts), 'attempt')}, on the author's word: {agent}"]
    if said.model_labelled_intent:
        lines.append(f"Intent, model-labelled and no part of the verdict: {said.model_labelled_intent}")
    return lines


def _score(rating: Rating) -> str:
    who = f"{code(rating.signed.signer.fingerprint)}, {standing_text(rating.standing)}"
    return f"Strength, a score and never a gate: {who}, says {rating.score_text}"


def _witnesses(inspection: Inspection) -> list[str]:
    every = overview.witnesses_of(inspection)
    lines = [
        f"Witness: {code(each.attestation.signer.fingerprint)}, {standing_text(each.standing)}, "
        + overview.witness_deed(each)
        for each in every[:_WITNESSES]
    ]
    return lines + [f"Further witnesses: {len(every) - _WITNESSES}"] * (len(every) > _WITNESSES)
