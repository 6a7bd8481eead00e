"""Short texts for a bug report. A stranger's words stand only in code, where no link, mention or HTML works."""

import re
from collections.abc import Iterable

from exhibit_format.model.provenance import Provenance
from verifier.publish.inspection import Inspection
from verifier.publish.reports import overview
from verifier.publish.reports.commands import exhibit_command
from verifier.publish.reports.kinds import kind_of
from verifier.publish.reports.text import clipped, lines_of, visible
from verifier.support.timestamps import date_text
from verifier.support.wording import access_text, counted, standing_text
from verifier.verify.ratings import Rating

_MAX_CLAIM_LINES = 10
_MAX_WIDTH = 400
_MAX_WITNESSES = 3
_MAX_NOTES = 5
_MAX_CONCERNS = 10
_MAX_SCORES = 2
_MAX_CITED = 3


def markdown_summary(inspection: Inspection) -> str:
    """Return the summary of one exhibit."""
    opened = inspection.opened
    judgement = opened.contents.case.judgement
    signer = opened.archive.signed.signer.fingerprint
    claim = lines_of(opened.predicate.claim.text.strip())
    if len(claim) > _MAX_CLAIM_LINES:
        claim = [*claim[:_MAX_CLAIM_LINES], "..."]
    facts = [f"{fact.label}: {code(fact.value)}" for fact in kind_of(inspection).facts(inspection)]
    reason = f" ({judgement.reason})" if judgement.reason else ""
    return paragraphs(
        f"**Recorded as {judgement.verdict}**{reason}. This is the author's record, and nothing was replayed.",
        fenced(clipped(line, _MAX_WIDTH) for line in claim),
        *_waivers(inspection),
        *_concerns(inspection),
        *(["**The record.**"] if inspection.basis.waived or inspection.concerns else []),  # ends the list above
        bullets(
            *facts,
            *(f"{label.capitalize()}: {code(text)}" for label, text in inspection.basis.lines().items()),
            *(f"Cites: {code(each)}" for each in opened.predicate.cites[:_MAX_CITED]),
            *_provenance(opened.predicate.provenance or None),
            f"Record: {code(judgement.detail)}",
            *(f"Note: {code(note)}" for note in inspection.warnings[:_MAX_NOTES]),
            f"Exhibit: {code(opened.id)}",
            f"Signer: {signed_by(signer, overview.standing_of(inspection))}",
            *_date(inspection),
            *_witnesses(inspection),
            *map(_score, inspection.ratings[:_MAX_SCORES]),
        ),
        how_to_verify("the key is the author's", exhibit_command(inspection), revoked=inspection.revoked),
    )


def signed_by(fingerprint: str, standing: overview.Standing) -> str:
    """Return a key's fingerprint, and whether the maker of the text trusted it."""
    why = f" ({code(standing.why)})" if standing.why else ""
    return f"{code(fingerprint)}, {standing.label} where this text was made{why}"


def how_to_verify(keys: str, command: str, *, revoked: bool) -> str:
    """Return the closing advice. `keys` says what the reader has to confirm."""
    advice = f"This text is a view, not evidence. Confirm that {keys}, then check it offline:"
    if revoked:
        advice = "This text is a view, not evidence. A signer's key is revoked, so this command refuses what it signed:"
    return f"{advice}\n\n{fenced([command])}"


def code(text: str) -> str:
    """Return text as inline code that it cannot break out of."""
    shown = visible(clipped(text, _MAX_WIDTH)) or " "
    ticks = _longer_than_any(shown, 1)
    space = " " if "`" in shown else ""
    return f"{ticks}{space}{shown}{space}{ticks}"


def fenced(lines: Iterable[str]) -> str:
    """Return lines as a block of code that they cannot break out of."""
    body = "\n".join(visible(line, keep="\t") for line in lines)
    fence = _longer_than_any(body, 3)
    return f"{fence}text\n{body}\n{fence}"


def bullets(*lines: str) -> str:
    return "\n".join(f"- {line}" for line in lines)


def paragraphs(*parts: str) -> str:
    return "\n\n".join(parts) + "\n"


def _longer_than_any(text: str, least: int) -> str:
    """Return a run of backticks that is longer than any in the text, and at least `least` long."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _waivers(inspection: Inspection) -> list[str]:
    """Return the paragraphs that say what each waiver set aside, if there are any."""
    lines = inspection.basis.waiver_lines()
    return ["**Waivers.** The author set these rules aside:", bullets(*map(code, lines))] if lines else []


def _concerns(inspection: Inspection) -> list[str]:
    """Return the paragraphs that list the concerns, if there are any."""
    concerns = inspection.concerns
    if not concerns:
        return []
    lines = [f"{code(concern.code)}: {code(concern.message)}" for concern in concerns[:_MAX_CONCERNS]]
    if len(concerns) > _MAX_CONCERNS:
        lines.append(f"Further concerns: {len(concerns) - _MAX_CONCERNS:,}")
    return ["**Concerns.** exf found these for a reader to look at:", bullets(*lines)]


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


def _date(inspection: Inspection) -> list[str]:
    text = date_text(inspection.opened.trust.timestamps)
    return [f"Dated, as checked where this text was made: {text}"] if text else []


def _witnesses(inspection: Inspection) -> list[str]:
    every = overview.witnesses_of(inspection)
    lines = [
        f"Witness: {code(each.attestation.signer.fingerprint)}, {standing_text(each.standing)}, "
        + overview.witness_deed(each)
        for each in every[:_MAX_WITNESSES]
    ]
    if len(every) > _MAX_WITNESSES:
        lines.append(f"Further witnesses: {len(every) - _MAX_WITNESSES}")
    return lines
