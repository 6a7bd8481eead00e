"""`exf doctor`: check this machine."""

from dataclasses import asdict

from exhibit_format.errors import CannotRun
from exhibit_format.version import PRODUCER
from verifier.cli import terminal
from verifier.cli.options import Json
from verifier.support.cache import Cache
from verifier.support.errors import outcome_fields

_STYLES = {"ok": terminal.GOOD, "optional": terminal.DOUBTFUL, "missing": terminal.BAD}


def command(json: Json = False) -> None:
    """Check that this machine can replay and pack, and say what to do where it cannot."""
    from verifier.cli.doctor import examine

    findings = examine(Cache())
    missing = [finding.name for finding in findings if finding.state == "missing"]
    error = CannotRun("not-ready", f"this machine cannot replay yet; see {' and '.join(missing)}") if missing else None
    if json:
        fields = {"producer": PRODUCER, "checks": [asdict(finding) for finding in findings]}
        terminal.print_json(outcome_fields(error, "this machine can replay exhibits") | fields)
    else:
        terminal.say(PRODUCER)
        for finding in findings:
            terminal.row(finding.name, terminal.paint(finding.state.ljust(10), _STYLES[finding.state]), finding.detail)
            if finding.remedy:
                terminal.row("", " " * 10, terminal.paint(finding.remedy, terminal.FAINT))
    if error:
        terminal.fail(error)
