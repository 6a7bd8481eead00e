"""`exf mcp`: serve exf's commands to an agent."""

import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from exhibit_format.errors import CannotRun
from verifier.cli.options import Key
from verifier.cli.progress import showing_progress
from verifier.cli.trust_options import CodeTrustOptions

if TYPE_CHECKING:
    from verifier.cli.mcp.root import Root


def command(
    *,
    folder: Annotated[
        Path, Argument(metavar="ROOT", help="The only folder that the agent may name things in.", show_default=False)
    ],
    key: Key = None,
    sandbox: Annotated[
        Literal["auto", "bwrap", "docker"], Option(case_sensitive=False, help="Where code runs.")
    ] = "auto",
    time_limit: Annotated[
        int, Option(min=1, max=86_400, metavar="SECONDS", help="The time limit for each call.")
    ] = 900,
    trust: CodeTrustOptions,
) -> None:
    """Serve pack, verify, show, retest and drift to an agent, over MCP on standard input and output."""
    from verifier.cli.mcp.settings import ServerSettings, open_root, operators_signer, variables_for

    try:
        from verifier.cli.mcp.server import serve
    except ImportError:
        raise CannotRun("missing-extra", "`exf mcp` needs the MCP SDK", "pip install 'exhibit-format[mcp]'") from None
    root = open_root(folder)
    with showing_progress() as progress:
        signer = operators_signer(root, key, progress)
        if any(root.holds(Path(place)) for place in (__file__, *sys.path)):
            progress.note("exf imports code from the root, so whoever can write there can get at the key")
    settings = ServerSettings(
        root=root,
        sandbox=sandbox,
        seconds=time_limit,
        trust=_trust_options(trust, root, signer.public_key.fingerprint),
        trust_time=trust.at,
        variables=variables_for(root, signer),
    )
    # The SDK cannot be interrupted while it reads, and a call's processes clean up by themselves once we are gone.
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.SIG_DFL)
    serve(settings)


def _trust_options(trust: CodeTrustOptions, root: "Root", own: str) -> list[str]:
    """Return the trust options for each call. Keys are read now, so a later change to their files has no effect."""
    from verifier.cli.mcp.settings import keep_outside
    from verifier.cli.mcp.tools import options
    from verifier.keys.public import is_pasted, named_keys

    def fingerprints(names: list[str] | None) -> tuple[str, ...]:
        found = []
        for name in names or ():
            found += [key.fingerprint for key in named_keys(name)]
        return tuple(found)

    def revocation(name: str) -> object:
        return name if is_pasted(name) else keep_outside(root, Path(name), "the list of revoked keys")

    # These two raise for a mistake in the options, which the operator should see now and not the client later.
    trust.policy()
    trust.now()
    return options(
        signer=(*fingerprints(trust.signer), own) if trust.signer else (),
        any_signer=trust.any_signer,
        witness=fingerprints(trust.witness),
        min_witnesses=trust.min_witnesses,
        independent_witnesses=trust.independent_witnesses,
        vouch=trust.vouch,
        trust=tuple(keep_outside(root, path, "the trust file") for path in trust.trust_files or ()),
        tsa_root=tuple(keep_outside(root, path, "the certificate") for path in trust.tsa_roots or ()),
        revoked=tuple(map(revocation, trust.revoked or ())),
    )
