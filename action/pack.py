"""The action's work: pack a pull request's fix, then write the step's outputs and its summary.

No proof is not a failure, and gets no summary. Anything that kept exf from judging fails the step.
"""

import json
import os
import secrets
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

_NOTHING_TO_PROVE = ("missing-test", "empty-range")
_HINTS = {"missing-revision": "check the repository out with `fetch-depth: 0`"}
_THROWAWAY = (
    "**Signed with a throwaway key**, since this run gets no secrets. The signature says nothing about who made the "
    "exhibit, and the pull request can change the workflow: replay it yourself.\n\n"
)


class Broken(Exception):
    """The set-up is at fault."""


def main() -> int:
    try:
        with tempfile.TemporaryDirectory() as private:
            pack_pull_request(Path(private))
    except Broken as error:
        text = str(error).replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
        print(f"::error title=exf::{text}")
        return 1
    return 0


def pack_pull_request(private: Path) -> None:
    options = pack_options()
    key = os.environ.pop("EXF_KEY", "")
    throwaway = not key.strip()
    if throwaway:
        key = throwaway_key(private)
    folder = Path(tempfile.mkdtemp(prefix="exhibit-", dir=os.environ.get("RUNNER_TEMP")))
    result = exf_json("pack", *options, f"--output={folder / 'fix.exf'}", key=key)
    if result["status"] == "not-proven" or result["reason"] in _NOTHING_TO_PROVE:
        set_outputs({"verdict": "UNCERTAIN", "reason": result["reason"]})
        return
    check(result)
    shown = exf("show", result["file"], "--markdown", *([] if throwaway else [f"--signer={result['signer']}"]))
    if shown.returncode:
        raise Broken("exf could not summarise the exhibit; see the log")
    append("GITHUB_STEP_SUMMARY", (_THROWAWAY if throwaway else "") + shown.stdout)
    outputs = {name: result[name] for name in ("verdict", "file", "id", "signer")}
    set_outputs(outputs | {"throwaway-key": json.dumps(throwaway)})


def pack_options() -> list[str]:
    """Ours come last, so that they win."""
    if os.environ.get("GITHUB_EVENT_NAME") == "pull_request_target":
        raise Broken("pull_request_target would sign a stranger's code with your key; use pull_request")
    if not given("BASE"):
        raise Broken("there is no base revision; run on pull_request, or set the input `base`")
    if (sandbox := given("SANDBOX") or "auto") not in ("auto", "bwrap", "docker"):
        raise Broken("the input `sandbox` takes auto, bwrap or docker")
    try:
        more = shlex.split(given("ARGUMENTS"))
    except ValueError as error:
        raise Broken(f"the input `arguments` cannot be split: {error}") from None
    claim = [f"--claim={given('CLAIM')}"] if given("CLAIM") else []
    states = [f"--repo={given('PATH') or os.curdir}", f"--base={given('BASE')}", f"--fixed={given('HEAD') or 'HEAD'}"]
    return [*claim, *more, *states, f"--sandbox={sandbox}"]


def given(name: str) -> str:
    return os.environ.get(f"EXF_ACTION_{name}", "").strip()


def throwaway_key(private: Path) -> str:
    if not secrets_are_withheld():  # a fresh key in the place of a forgotten secret would go unnoticed
        raise Broken("the input `key` is empty; make a key with `exf keygen -o KEY`, and pass it in from a secret")
    check(exf_json("keygen", f"--output={private / 'key'}"))
    return str(private / "key")


def secrets_are_withheld() -> bool:
    path = os.environ.get("GITHUB_EVENT_PATH")
    request = json.loads(Path(path).read_bytes()).get("pull_request") if path else None
    if not request:
        return False
    head, base = (request[end]["repo"] or {} for end in ("head", "base"))  # a deleted fork is null
    return head.get("id") != base.get("id") or "dependabot[bot]" in (
        request["user"]["login"],
        os.getenv("GITHUB_ACTOR"),
    )


def exf(*arguments: str, key: str | None = None) -> subprocess.CompletedProcess[str]:
    """What exf logs can quote the pull request, so the runner is told to find no commands in it."""
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        return subprocess.run(
            [sys.executable, "-I", "-m", "verifier", *arguments],
            env=os.environ | ({"EXF_KEY": key} if key else {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=sys.stdout,  # one stream keeps the log between the two markers
            encoding="utf-8",
        )
    finally:
        print(f"::{token}::", flush=True)


def exf_json(command: str, *arguments: str, key: str | None = None) -> dict[str, Any]:
    done = exf(command, "--json", *arguments, key=key)
    try:
        return dict(json.loads(done.stdout))
    except ValueError:
        raise Broken(f"exf {command} ended with status {done.returncode} and no result; see the log") from None


def check(result: dict[str, Any]) -> None:
    if result["status"] != "ok":
        hint = _HINTS.get(result["reason"], result["hint"])
        raise Broken(f"{result['reason']}: {result['message']}" + (f"\nhint: {hint}" if hint else ""))


def set_outputs(values: dict[str, str]) -> None:
    """None of them holds the pull request's text."""
    append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in values.items()))


def append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        file.write(text)


if __name__ == "__main__":
    sys.exit(main())
