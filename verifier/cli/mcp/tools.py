"""What a client may ask for, and the command line that each request becomes.

No parameter names a program, an image, an environment, a private key or a sandbox, and none widens trust.
"""

import re
from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct, field
from packaging.requirements import InvalidRequirement, Requirement

from exhibit_format import limits
from exhibit_format.envelope.archive import read_archive
from exhibit_format.errors import Untrusted, UsageError
from verifier.cli.mcp.root import Root
from verifier.ecosystems.python.analysis.drift.delta import MAX_DEPTH
from verifier.keys.public import is_pasted, named_keys
from verifier.rootfs.program_names import is_program_name

_ARCHIVE = re.compile(r"\.(whl|zip|tgz|tbz|tlz|txz|tar|gz|bz2|xz|lz|lzma|zst)$", re.IGNORECASE)
_STATE = "A git revision, or a folder or sdist in the root"

Text = Annotated[str, Meta(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")]
Texts = Annotated[tuple[Text, ...], Meta(max_length=200)]
Exhibit = Annotated[Text, Meta(description="The exhibit, a .exf file in the root.")]
Repo = Annotated[Text | None, Meta(description="A git repository in the root. By default, the root itself.")]
Blobs = Annotated[Texts, Meta(description="Folders in the root with the blobs that a thin exhibit leaves out.")]
Reruns = Annotated[Annotated[int, Meta(ge=1, le=limits.MAX_RERUNS)] | None, Meta(description="Runs on each side.")]


class Request(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A subclass is a tool of its own name, and its docstring is what the client reads."""

    runs_code: ClassVar[bool] = True
    writes: ClassVar[bool] = False
    trust_time_option: ClassVar[str | None] = None  # None if it opens no exhibit

    def arguments(self, root: Root) -> list[str]:
        raise NotImplementedError


class Pack(Request, frozen=True, kw_only=True):
    """Prove a bug fix: run its tests in a sandbox before and after it, and write a signed exhibit if they flip.

    Right after committing a fix together with its test, no argument is needed. If the verdict is UNCERTAIN, no file
    is written, and `reason`, the hint and the log say why.
    """

    writes = True

    repo: Repo = None
    buggy: Annotated[Text | None, Meta(description=f"{_STATE}. By default, the fix's first parent.")] = None
    fixed: Annotated[
        Text | None, Meta(description=f"{_STATE}. By default HEAD. With `buggy` alone, only a failure is packed.")
    ] = None
    base: Annotated[Text | None, Meta(description="Pack the whole branch, from where it left this revision.")] = None
    worktree: Annotated[bool, Meta(description="The fix is what has not been committed.")] = False
    tests: Annotated[
        Texts, Meta(description="pytest node ids, modules or folders. By default, the changed tests that flip.")
    ] = ()
    claim: Annotated[Text | None, Meta(description="What the bug is. By default, the commit's subject.")] = None
    expect: Annotated[
        Text | None, Meta(description="How the buggy side fails: an exception class, `timeout` or `crash`.")
    ] = None
    reruns: Reruns = None
    timeout: Annotated[
        Annotated[int, Meta(ge=1, le=86_400)] | None,
        Meta(description="Seconds for each phase of a test. By default 120."),
    ] = None
    env: Annotated[Texts, Meta(description="NAME=VALUE for the tests. The values are packed.")] = ()
    pytest_args: Annotated[Texts, Meta(description="More arguments for pytest.")] = ()
    python: Annotated[Text | None, Meta(description="The version of an installed Python, such as 3.12.")] = None
    with_: Annotated[Texts, Meta(description="More packages from the index, such as `pytest<9`.")] = field(
        default=(), name="with"
    )
    programs: Annotated[Texts, Meta(description="System programs that the tests start, by name, such as git.")] = ()
    extras: Annotated[Texts, Meta(description="Extras of the project to install.")] = ()
    groups: Annotated[Texts, Meta(description="Dependency groups to install.")] = ()
    no_build: Annotated[bool, Meta(description="Run the sources as they are, without building the project.")] = False
    thin: Annotated[bool, Meta(description="Leave the interpreter and the wheels out of the file.")] = False
    output: Annotated[
        Text | None, Meta(description="A new .exf file in the root. By default, named after the project and commit.")
    ] = None

    def arguments(self, root: Root) -> list[str]:
        return options(
            repo=root.repository(self.repo),
            buggy=self.buggy and root.state(self.buggy),
            fixed=self.fixed and root.state(self.fixed),
            base=self.base and root.state(self.base),
            worktree=self.worktree,
            test=self.tests,
            claim=self.claim,
            expect=self.expect,
            reruns=self.reruns,
            timeout=self.timeout,
            env=self.env,
            pytest_arg=self.pytest_args,
            python=self.python and _version(self.python),
            with_=tuple(map(_index_requirement, self.with_)),
            program=tuple(map(_program_name, self.programs)),
            extra=self.extras,
            group=self.groups,
            no_build=self.no_build,
            thin=self.thin,
            output=self.output and root.output(self.output),
        )


class Verify(Request, frozen=True, kw_only=True):
    """Check an exhibit's signature and contents, and replay its tests in a sandbox, offline.

    The claim is proven here only if `status` is ok and `replay` is reproduced. Whom to trust is the operator's choice.
    """

    trust_time_option = "--at"

    file: Exhibit
    signer: Annotated[
        Text | None,
        Meta(description="Also demand this author: a fingerprint, or a .pub file in the root. It adds no trust."),
    ] = None
    replay: Annotated[bool, Meta(description="If false, run nothing and judge the author's records alone.")] = True
    reruns: Reruns = None
    blobs: Blobs = ()
    accept_partial: Annotated[bool, Meta(description="Let a proven failure with no fix count as ok.")] = False

    def arguments(self, root: Root) -> list[str]:
        file = root.exhibit(self.file)
        if self.signer:
            wanted = named_keys(self.signer if is_pasted(self.signer) else str(root.file(self.signer)))
            if (found := read_archive(file).signed.signer.fingerprint) not in {key.fingerprint for key in wanted}:
                raise Untrusted("unknown-signer", f"it was signed by {found}, not by the key that you named")
        blobs, accept = tuple(map(root.blobs, self.blobs)), "partial" if self.accept_partial else None
        return [str(file), *options(no_replay=not self.replay, reruns=self.reruns, blobs=blobs, accept=accept)]


class Show(Request, frozen=True, kw_only=True):
    """Read an exhibit: its claim, tests, failures and diffs. Nothing is run, so nothing is proven."""

    runs_code = False
    trust_time_option = "--at"

    file: Exhibit

    def arguments(self, root: Root) -> list[str]:
        return [str(root.exhibit(self.file))]


class Retest(Request, frozen=True, kw_only=True):
    """Run an exhibit's own tests in a sandbox on other code, to learn whether that code has the bug.

    `outcome` has the answer. The code is HEAD, unless `at`, `worktree` or `patch` says otherwise.
    """

    writes = True
    trust_time_option = "--trust-at"

    file: Exhibit
    repo: Repo = None
    at: Annotated[Text | None, Meta(description=f"{_STATE}.")] = None
    worktree: Annotated[bool, Meta(description="Test the repository's files as they are now.")] = False
    patch: Annotated[
        Text | None, Meta(description="A patch file in the root. Alone, it applies to the exhibit's buggy state.")
    ] = None
    reruns: Reruns = None
    blobs: Blobs = ()
    output: Annotated[
        Text | None, Meta(description="If the code fixes a PARTIAL exhibit, pack the two into this new .exf file.")
    ] = None

    def arguments(self, root: Root) -> list[str]:
        patch_alone = self.patch and not (self.repo or self.at or self.worktree)
        chosen = options(
            repo=None if patch_alone else root.repository(self.repo),
            at=self.at and root.state(self.at),
            worktree=self.worktree,
            patch=self.patch and root.file(self.patch),
            reruns=self.reruns,
            blobs=tuple(map(root.blobs, self.blobs)),
            pack=bool(self.output),
            output=self.output and root.output(self.output),
        )
        return [str(root.exhibit(self.file)), *chosen]


class Drift(Request, frozen=True, kw_only=True):
    """Say which code that an exhibit's tests depend on has changed since it was packed. Nothing is run."""

    runs_code = False
    trust_time_option = "--trust-at"

    file: Exhibit
    repo: Repo = None
    at: Annotated[Text | None, Meta(description=f"{_STATE}. By default HEAD.")] = None
    side: Annotated[
        Literal["buggy", "fixed"] | None, Meta(description="The exhibit's state. By default fixed, if it has one.")
    ] = None
    depth: Annotated[
        Annotated[int, Meta(ge=0, le=MAX_DEPTH)] | None, Meta(description="References to follow from what ran.")
    ] = None
    budget: Annotated[
        Annotated[int, Meta(ge=0)] | None, Meta(description="Include so many bytes of the source of what changed.")
    ] = None

    def arguments(self, root: Root) -> list[str]:
        repo, at = root.repository(self.repo), self.at and root.state(self.at)
        chosen = options(repo=repo, at=at, side=self.side, depth=self.depth, budget=self.budget)
        return [str(root.exhibit(self.file)), *chosen]


TOOLS: dict[str, type[Request]] = {tool.__name__.lower(): tool for tool in (Pack, Verify, Show, Retest, Drift)}


def options(**values: object) -> list[str]:
    return [word for name, value in values.items() for word in _words(name, value)]


def _words(name: str, value: object) -> Iterator[str]:
    """A value is joined to its option, so it can never be taken for another."""
    flag = "--" + name.rstrip("_").replace("_", "-")
    if isinstance(value, tuple):
        yield from (f"{flag}={each}" for each in value)
    elif value is not None and value is not False:
        yield flag if value is True else f"{flag}={value}"


def _version(text: str) -> str:
    if not re.fullmatch(r"3(\.[0-9]+){0,2}", text):
        raise UsageError("bad-option", f"python takes a version such as 3.12, not {text!r}")
    return text


def _program_name(text: str) -> str:
    if not is_program_name(text):
        raise UsageError("bad-option", f"programs takes names such as git, not {text!r}")
    return text


def _index_requirement(text: str) -> str:
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        requirement = None
    if not requirement or requirement.url or _ARCHIVE.search(requirement.name):
        hint = "write it as NAME or NAME==VERSION; paths and addresses are not taken"
        raise UsageError("bad-requirement", f"{text!r} is not a requirement from the package index", hint)
    return str(requirement)
