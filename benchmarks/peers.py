"""How each peer does the nearest thing to exf's work."""

import shlex
import shutil
from pathlib import Path

from benchmarks.inputs import SIDES, TEST
from benchmarks.measuring import Command, Cost, in_turn
from benchmarks.workplace import Workplace

_NO_REPORTING = {"REPROZIP_USAGE_STATS": "off", "REPROZIP_PARAMETERS": "off"}
_WRITE_LAYOUT = """\
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from in_toto.models.layout import Inspection, Layout, Step
from in_toto.models.metadata import Metablock
from securesystemslib.signer import CryptoSigner

signer = CryptoSigner(load_pem_private_key(open("ed25519.pem", "rb").read(), None))
key = {"keyid": signer.public_key.keyid, **signer.public_key.to_dict()}
step = Step(name="fix", pubkeys=[key["keyid"]], expected_products=[["ALLOW", "*"]])
rules = [["MATCH", "bag/data/*", "WITH", "PRODUCTS", "FROM", "fix"], ["DISALLOW", "bag/data/*"]]
inspection = Inspection(name="files", run=["true"], expected_materials=rules)
for name, inspections in {"signatures": [], "files": [inspection]}.items():
    layout = Layout(steps=[step], inspect=inspections, keys={key["keyid"]: key})
    layout.set_relative_expiration(years=10)
    signed = Metablock(signed=layout)
    signed.create_signature(signer)
    signed.dump(f"{name}.layout")
"""


def integrity_checks(place: Workplace, trees: Path) -> dict[str, Command]:
    """Each hashes both sides and compares them with a list made earlier. The last checks only signatures."""
    folder = place.kept(f"{trees.name}-signed", lambda folder: _sign(place, trees, folder))
    (link,) = folder.glob("fix.*.link")
    model = ["verify", "key", "bag/data", "--signature", "model.sig", "--public_key", "p256.pub"]
    in_toto = ["in-toto-verify", "--verification-keys", "ed25519.pub", "--layout"]
    programs = {
        "bagit": ["bagit.py", "--validate", "--quiet", "bag"],
        "in-toto": [*in_toto, "files.layout"],
        "model-signing": ["model_signing", *model],
        "in-toto-match-products": ["in-toto-match-products", "--link", link, "--paths", "bag/data"],
        "in-toto-verify": [*in_toto, "signatures.layout"],
    }
    return {name: Command([place.peer(argv[0]), *argv[1:]], folder) for name, argv in programs.items()}


def plain_pytest(place: Workplace, project: Path) -> list[Command]:
    """One run of each side."""
    argv = [place.python_with_pytest, "-m", "pytest", TEST]
    return [Command(argv, project / side, status=int(side == "buggy")) for side in SIDES]


def reprozip_pack(place: Workplace, project: Path, bundle: Path) -> Cost:
    """Traces one run of each side."""
    pytest = shlex.join(map(str, plain_pytest(place, project)[0].argv))
    both_sides = ["sh", "-c", f"cd buggy && ! {pytest} && cd ../fixed && {pytest}"]
    trace = place.emptied("reprozip") / "trace"
    bundle.unlink(missing_ok=True)
    return in_turn(
        _reprozip(place, "reprozip", "trace", "--dir", trace, *both_sides, cwd=project),
        _reprozip(place, "reprozip", "pack", "--dir", trace, bundle),
    )


def reprounzip_run(place: Workplace, bundle: Path) -> Cost:
    target = place.emptied("reprounzip") / "unpacked"
    return in_turn(
        _reprozip(place, "reprounzip", "directory", "setup", bundle, target),
        _reprozip(place, "reprounzip", "directory", "run", target),
    )


def _reprozip(place: Workplace, program: str, *arguments: object, cwd: Path | None = None) -> Command:
    # It keeps a log under the home folder.
    return Command([place.peer(program), *arguments], cwd, _NO_REPORTING | {"HOME": str(place.folder)})


def _sign(place: Workplace, trees: Path, folder: Path) -> None:
    for side in SIDES:
        shutil.copytree(trees / side, folder / "bag" / side)
    step = ["--step-name", "fix", "--signing-key", "ed25519.pem", "--no-command", "--products", "bag/data"]
    model = ["sign", "key", "bag/data", "--signature", "model.sig", "--private_key", "p256.pem"]
    for argv in (
        ["openssl", "genpkey", "-algorithm", "ed25519", "-out", "ed25519.pem"],
        ["openssl", "genpkey", "-algorithm", "EC", "-pkeyopt", "ec_paramgen_curve:P-256", "-out", "p256.pem"],
        *(["openssl", "pkey", "-in", f"{key}.pem", "-pubout", "-out", f"{key}.pub"] for key in ("ed25519", "p256")),
        [place.peer("bagit.py"), "--sha256", "--quiet", "bag"],
        [place.peer("in-toto-run"), *step],
        [place.peer("python"), "-c", _WRITE_LAYOUT],
        [place.peer("model_signing"), *model],
    ):
        Command(argv, folder).run()
