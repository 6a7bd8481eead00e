"""What the mode `witness` says: annotations, outputs and a summary. A stranger's words stay text in all of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from step import append, set_outputs

from verifier.publish.reports.markdown import code, paragraphs
from verifier.publish.reports.text import clipped, first_line, visible
from verifier.support.wording import clock_text, emulation_text

_MAX_LISTED = 100
_MAX_CONCERNS = 5  # for each exhibit; with the limit above, this keeps a summary under GitHub's 1 MiB
_MAX_ANNOTATION_CHARACTERS = 2000
_HINTS = {
    "no-sandbox": "use a runner on which bubblewrap or Docker works; without a sandbox, nothing is replayed",
    "unknown-signer": "if you trust this key, add it to the input `signers`",
    "concerns": "look at each one; if they do no harm, turn `strict` off",
}


@dataclass(frozen=True)
class Result:
    """What `exf witness --json` printed for one exhibit, or for a collection that could not be opened."""

    name: str
    fields: Mapping[str, Any]

    @property
    def passed(self) -> bool:
        return bool(self.fields["status"] == "ok")

    @property
    def attestation(self) -> Mapping[str, Any]:
        """What was signed. It is empty if nothing was."""
        return self.fields.get("attestation") or {}

    @property
    def concerns(self) -> Sequence[Mapping[str, str]]:
        return list(self.fields.get("concerns", ()))

    def annotations(self) -> Iterator[tuple[str, str]]:
        """Yield the level and the text of each annotation."""
        for concern in self.concerns:
            yield "warning", self._about(f"concern {concern['code']}: {concern['message']}")
        for waiver in self.fields.get("waivers", ()):
            yield "warning", self._about(f"waived {waiver}")
        if not self.passed:
            reason = self.fields["reason"]
            hint = _HINTS.get(reason, self.fields["hint"])
            yield "error", self._about(f"{reason}: {self.fields['message']}" + (f"; hint: {hint}" if hint else ""))

    def _about(self, text: str) -> str:
        return visible(clipped(f"{self.name}: {text}", _MAX_ANNOTATION_CHARACTERS))


def report(results: Sequence[Result], folder: Path) -> None:
    """Write the step's outputs and its summary. `folder` holds the cosigned copies."""
    failed = [result for result in results if not result.passed]
    passed = [result for result in results if result.passed]
    signed = [result for result in results if result.attestation]
    reproduced = sum(result.attestation["outcome"] == "reproduced" for result in signed)
    concerns: set[str] = set()
    waivers: set[str] = set()
    for result in results:
        concerns.update(concern["code"] for concern in result.concerns)
        waivers.update(result.fields.get("waivers", ()))

    outputs = {"reproduced": str(reproduced), "failed": str(len(failed))}
    outputs |= {"concerns": " ".join(sorted(concerns)), "waivers": " ".join(sorted(waivers))}
    heading = f"**Reproduced and cosigned on this runner: {reproduced:,} of {len(results):,}.**"
    if failed:
        outputs["reason"] = failed[0].fields["reason"]
    if signed:
        outputs |= {"folder": str(folder), "signer": signed[0].attestation["fingerprint"]}
        heading += f" The witness is {code(outputs['signer'])}, and the artifact has the signed copies."
    set_outputs(outputs)

    parts = [heading, "\n".join(map(_summary_entry, [*failed, *passed][:_MAX_LISTED]))]
    if len(results) > _MAX_LISTED:
        parts.append(f"And {len(results) - _MAX_LISTED:,} more. The log names each one that did not pass.")
    append("GITHUB_STEP_SUMMARY", paragraphs(*parts))


def _summary_entry(result: Result) -> str:
    """Return one item of the summary's list, with its details below it."""
    fields, said = result.fields, result.attestation
    outcome = "**nothing signed**"
    if said.get("outcome") == "diverged":
        outcome = "**dissent signed**"
    elif said:
        replay = f"{said['checked']} replay" + clock_text(said.get("clock")) + emulation_text(said.get("emulated"))
        outcome = f"**{said['verdict']} reproduced**, {code(replay)}"
    lines = [f"- {code(result.name)}: {outcome}"]
    if not result.passed:
        lines.append(f"Why: {code(fields['reason'])}: {code(fields['message'])}")
    if "claim" in fields:
        lines.append(f"Claim: {code(first_line(fields['claim']))}")
    if "id" in fields:
        lines.append(f"Exhibit {code(fields['id'])}, signed by {code(fields['signer'])}")
    for waiver in fields.get("waivers", ()):
        lines.append(f"Waived: {code(waiver)}")
    for concern in result.concerns[:_MAX_CONCERNS]:
        lines.append(f"Concern {code(concern['code'])}: {code(concern['message'])}")
    if len(result.concerns) > _MAX_CONCERNS:
        lines.append(f"Further concerns: {len(result.concerns) - _MAX_CONCERNS:,}")
    return "\n  - ".join(lines)
