"""The mode `pack`: pack a pull request's fix, then write the step's outputs and its summary.

No proof is not a failure, and gets no summary. Anything that kept exf from judging fails the step, and so does a
concern under `strict`.
"""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

from step import SetupError, action_input, annotate, append, common_options, exf, exf_results, set_outputs

from verifier.publish.reports.text import visible
from verifier.source.git import Repository, find_repository

_NOTHING_TO_PROVE = ("missing-test", "empty-range")
_FETCH_HISTORY = "check the repository out with `fetch-depth: 0`"
_HINTS = {"missing-revision": _FETCH_HISTORY, "concerns": "look at each one; if they do no harm, turn `strict` off"}
_THROWAWAY = (
    "**Signed with a throwaway key**, since this run gets no secrets. The signature says nothing about who made the "
    "exhibit, and the pull request can change the workflow: replay it yourself.\n\n"
)


def warn_of_secrets(paths: list[str]) -> None:
    """Name the files on the run's page, in one annotation. exf named them in the log before it signed."""
    if paths:
        annotate("warning", f"the exhibit has files that seem to hold a secret: {', '.join(map(ascii, paths))}")


def warn_of_concerns(result: dict[str, Any]) -> None:
    """Put each waiver and each concern on the run's page."""
    for waiver, objection in result["waived"].items():
        annotate("warning", f"waived {waiver}: {visible(objection or 'it set nothing aside')}")
    for concern in result["concerns"]:
        annotate("warning", f"concern {concern['code']}: {visible(concern['message'])}")


def concern_codes(result: dict[str, Any]) -> str:
    return " ".join(sorted({concern["code"] for concern in result["concerns"]}))


def run() -> bool:
    """Pack the pull request. Whatever fails the step is raised."""
    with tempfile.TemporaryDirectory() as private:
        pack_pull_request(Path(private))
    return True


def pack_pull_request(private: Path) -> None:
    """Pack the fix, and write the step's outputs and summary. `private` is a folder for a throwaway key."""
    options = pack_options()
    key = os.environ.pop("EXF_KEY", "")
    throwaway = not key.strip()
    if throwaway:
        key = throwaway_key(private)
    folder = Path(tempfile.mkdtemp(prefix="exhibit-", dir=os.environ.get("RUNNER_TEMP")))
    result = exf_json("pack", *options, f"--output={folder / 'fix.exf'}", key=key)
    if result["reason"] == "concerns":
        warn_of_concerns(result)
        set_outputs({"verdict": "UNCERTAIN", "reason": result["reason"], "concerns": concern_codes(result)})
        require_ok(result)
    if result["status"] == "not-proven" or result["reason"] in _NOTHING_TO_PROVE:
        set_outputs({"verdict": "UNCERTAIN", "reason": result["reason"]})
        return
    require_ok(result)
    warn_of_secrets(result["secrets"])
    warn_of_concerns(result)
    trust = [] if throwaway else [f"--signer={result['signer']}"]
    shown = exf("show", result["file"], "--markdown", *trust)
    if shown.returncode:
        raise SetupError("exf could not summarise the exhibit; see the log")
    append("GITHUB_STEP_SUMMARY", (_THROWAWAY if throwaway else "") + shown.stdout)
    outputs = {name: result[name] for name in ("verdict", "file", "id", "signer", "rules")}
    outputs |= {"waivers": " ".join(result["waivers"]), "concerns": concern_codes(result)}
    set_outputs(outputs | {"throwaway-key": json.dumps(throwaway)})


def pack_options() -> list[str]:
    """Return the options of `exf pack`. The action's own come last, so that they override the input `arguments`."""
    if action_input("EXHIBITS"):
        raise SetupError("the input `exhibits` goes with `mode: witness`")
    more = common_options()
    claim = [f"--claim={action_input('CLAIM')}"] if action_input("CLAIM") else []
    folder = action_input("PATH") or os.curdir
    head = action_input("HEAD") or "HEAD"
    base = choose_base(Path(folder), head)
    return [*claim, *more, f"--repo={folder}", f"--base={base}", f"--fixed={head}"]


def choose_base(folder: Path, head: str) -> str:
    """Return the revision that the fix is measured from, so that it holds no commit of the base branch.

    The event's `base.sha` can stay where the base branch was when the pull request was opened. Measured from there,
    a branch that has since caught up would be credited with other people's fixes.
    """
    named = action_input("BASE")
    request = read_pull_request()
    target = request.get("base", {})
    branch = target.get("ref") or os.environ.get("GITHUB_BASE_REF")
    if not branch:
        if not named:
            raise SetupError("there is no base revision; run on pull_request, or set the input `base`")
        return named

    repository = find_repository(folder) if folder.is_dir() else None
    if not repository:
        raise SetupError(f"there is no git repository at {folder}; {_FETCH_HISTORY}, and name it in the input `path`")
    head_commit = repository.find_commit(head)
    if not head_commit:
        raise SetupError(f"the checkout lacks the commit {head}; {_FETCH_HISTORY}")
    tip = merged_base_tip(repository, request, head_commit) or fetched_base_tip(repository, request, branch)

    if not named or named == target.get("sha"):
        if not tip:
            raise SetupError(f"the checkout lacks the base branch {branch}; {_FETCH_HISTORY}, and not from a fork")
        return tip

    named_commit = repository.find_commit(named)
    if not tip or not named_commit:
        return named
    # Given three commits, git finds the last one that the first shares with either of the others.
    start = repository.ask("merge-base", head_commit, named_commit, tip)
    if not start or start == head_commit:  # the inputs name a range that is not this pull request's
        return named
    return start


def merged_base_tip(repository: Repository, request: dict[str, Any], head_commit: str) -> str | None:
    """Return the commit of the base branch that GitHub merged the pull request into, if the checkout has that merge."""
    merge_name = os.environ.get("GITHUB_SHA")
    merge = repository.find_commit(merge_name) if merge_name else None
    if not merge:
        return None
    parents = repository.summary(merge).parents
    request_head = request.get("head", {}).get("sha", head_commit)
    if len(parents) == 2 and parents[1] == request_head:
        return parents[0]
    return None


def fetched_base_tip(repository: Repository, request: dict[str, Any], branch: str) -> str | None:
    """Return the base branch's last commit as it was fetched. A fork's copy of that branch may lag, so gives None."""
    source = request.get("head", {}).get("repo") or {}
    if is_from_a_fork(request) and "full_name" in source:
        origin = repository.ask("config", "--get", "remote.origin.url") or ""
        origin = origin.lower().removesuffix(".git").replace(":", "/")
        if origin.endswith(f"/{source['full_name'].lower()}"):
            return None
    return repository.find_commit(f"refs/remotes/origin/{branch}")


def read_pull_request() -> dict[str, Any]:
    """Return the pull request of the event that started the run. It is empty for other events."""
    path = os.environ.get("GITHUB_EVENT_PATH")
    if not path:
        return {}
    return json.loads(Path(path).read_bytes()).get("pull_request") or {}


def is_from_a_fork(request: dict[str, Any]) -> bool:
    source = request.get("head", {}).get("repo") or {}  # a deleted fork is null
    target = request.get("base", {}).get("repo") or {}
    return source.get("id") != target.get("id")


def throwaway_key(private: Path) -> str:
    """Make a key for a run that gets no secrets, and return its path."""
    if not secrets_are_withheld():  # a fresh key in the place of a forgotten secret would go unnoticed
        raise SetupError("the input `key` is empty; make a key with `exf keygen -o KEY`, and pass it in from a secret")
    require_ok(exf_json("keygen", f"--output={private / 'key'}"))
    return str(private / "key")


def secrets_are_withheld() -> bool:
    """Return whether GitHub keeps secrets from this run, as it does for forks and for Dependabot."""
    request = read_pull_request()
    if not request:
        return False
    return is_from_a_fork(request) or "dependabot[bot]" in (request["user"]["login"], os.getenv("GITHUB_ACTOR"))


def exf_json(command: str, *arguments: str, key: str | None = None) -> dict[str, Any]:
    """Run a command that has one result, and return that."""
    return exf_results(command, *arguments, variables={"EXF_KEY": key} if key else {})[-1]


def require_ok(result: dict[str, Any]) -> None:
    """Raise SetupError unless a command succeeded."""
    if result["status"] != "ok":
        hint = _HINTS.get(result["reason"], result["hint"])
        raise SetupError(f"{result['reason']}: {result['message']}" + (f"\nhint: {hint}" if hint else ""))
