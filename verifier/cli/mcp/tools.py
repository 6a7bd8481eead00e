"""What a client may ask for, and the command line that each request becomes.

No parameter names a program, an image, an environment, a private key or a sandbox, and none widens trust.
"""

from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal, cast

from msgspec import Meta, Struct, defstruct

from exhibit_format import limits
from exhibit_format.envelope.archive import read_archive
from exhibit_format.errors import Untrusted
from verifier.cli.mcp.pack_arguments import Text, Texts, checked_options, pack_fields
from verifier.cli.mcp.root import Root
from verifier.keys.public import is_pasted, named_keys
from verifier.reuse.drift_delta import MAX_DEPTH

_STATE = "A git revision, or a folder or sdist in the root"

Exhibit = Annotated[Text, Meta(description="The exhibit, a .exf file in the root.")]
Repo = Annotated[Text | None, Meta(description="A git repository in the root. By default, the root itself.")]
Blobs = Annotated[Texts, Meta(description="Folders in the root with the blobs that a thin exhibit leaves out.")]
Fetch = Annotated[bool, Meta(description="Download a thin exhibit's dependencies from the operator's registry.")]
Reruns = Annotated[Annotated[int, Meta(ge=1, le=limits.MAX_RERUNS)] | None, Meta(description="Runs on each side.")]
Strict = Annotated[bool, Meta(description="Take any concern for a failure.")]


class Request(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The arguments of one call. A subclass is a tool of its own name, and the client reads its docstring."""

    runs_code: ClassVar[bool] = True
    writes: ClassVar[bool] = False
    opens_exhibit: ClassVar[bool] = False

    def arguments(self, root: Root) -> list[str]:
        """Return the command's arguments. Raise UsageError if the client asks for something that it may not."""
        raise NotImplementedError


class _PackBase(Request, frozen=True, kw_only=True):
    """Prove a bug fix: run its tests in a sandbox before and after it, and write a signed exhibit if they flip.

    Right after committing a fix together with its test, no argument is needed. If the verdict is UNCERTAIN, no file
    is written, and `reason`, the hint and the log say why.
    """

    writes = True

    thin: Annotated[bool, Meta(description="Leave the toolchain and the dependencies out of the file.")] = False
    no_runtime: Annotated[bool, Meta(description="Leave the toolchain out of the file, so that it is small.")] = False
    strict: Strict = False
    output: Annotated[
        Text | None, Meta(description="A new .exf file in the root. By default, named after the project and commit.")
    ] = None

    def arguments(self, root: Root) -> list[str]:
        checked = checked_options(self, root)
        output = self.output and root.output(self.output)
        return options(**checked, thin=self.thin, no_runtime=self.no_runtime, strict=self.strict, output=output)


# The rest of its arguments are the options of `pack` that are declared for MCP.
Pack = cast(
    type[Request],
    defstruct("Pack", pack_fields(), bases=(_PackBase,), namespace={"__doc__": _PackBase.__doc__}, kw_only=True),
)


class Verify(Request, frozen=True, kw_only=True):
    """Check an exhibit's signature and contents, and replay its tests in a sandbox, offline.

    The claim is proven here only if `status` is ok and `replay` is reproduced. Read `concerns`, `waivers` and
    `withheld` too.
    Whom to trust is the operator's choice.
    """

    opens_exhibit = True

    file: Exhibit
    signer: Annotated[
        Text | None,
        Meta(description="Also demand this author: a fingerprint, or a .pub file in the root. It adds no trust."),
    ] = None
    replay: Annotated[bool, Meta(description="If false, run nothing and judge the author's records alone.")] = True
    reruns: Reruns = None
    blobs: Blobs = ()
    fetch: Fetch = False
    accept_partial: Annotated[bool, Meta(description="Let a proven failure with no fix count as ok.")] = False
    accept_qualified: Annotated[bool, Meta(description="Let a verdict with waivers count as ok.")] = False
    strict: Strict = False

    def arguments(self, root: Root) -> list[str]:
        file = root.exhibit(self.file)
        if self.signer:
            signer = self.signer if is_pasted(self.signer) else str(root.file(self.signer))
            wanted = {key.fingerprint for key in named_keys(signer)}
            found = read_archive(file).signed.signer.fingerprint
            if found not in wanted:
                raise Untrusted("unknown-signer", f"it was signed by {found}, not by the key that you named")
        blobs = tuple(map(root.blobs, self.blobs))
        accepted = {"partial": self.accept_partial, "qualified": self.accept_qualified}
        chosen = options(
            no_replay=not self.replay,
            reruns=self.reruns,
            blobs=blobs,
            fetch=self.fetch,
            accept=tuple(verdict for verdict, is_accepted in accepted.items() if is_accepted),
            strict=self.strict,
        )
        return [str(file), *chosen]


class Show(Request, frozen=True, kw_only=True):
    """Read an exhibit: its claim, tests, failures and diffs. Nothing is run, so nothing is proven."""

    runs_code = False
    opens_exhibit = True

    file: Exhibit

    def arguments(self, root: Root) -> list[str]:
        return [str(root.exhibit(self.file))]


class Retest(Request, frozen=True, kw_only=True):
    """Run an exhibit's own tests in a sandbox on other code, to learn whether that code has the bug.

    `outcome` has the answer. The code is HEAD, unless `at`, `worktree` or `patch` says otherwise.
    """

    writes = True
    opens_exhibit = True

    file: Exhibit
    repo: Repo = None
    at: Annotated[Text | None, Meta(description=f"{_STATE}.")] = None
    worktree: Annotated[bool, Meta(description="Test the repository's files as they are now.")] = False
    patch: Annotated[
        Text | None, Meta(description="A patch file in the root. Alone, it applies to the exhibit's buggy state.")
    ] = None
    reruns: Reruns = None
    blobs: Blobs = ()
    fetch: Fetch = False
    strict: Strict = False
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
            fetch=self.fetch,
            strict=self.strict,
            pack=bool(self.output),
            output=self.output and root.output(self.output),
        )
        return [str(root.exhibit(self.file)), *chosen]


class Drift(Request, frozen=True, kw_only=True):
    """Say which code that an exhibit's tests depend on has changed since it was packed. Nothing is run."""

    runs_code = False
    opens_exhibit = True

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
        repo = root.repository(self.repo)
        at = self.at and root.state(self.at)
        chosen = options(repo=repo, at=at, side=self.side, depth=self.depth, budget=self.budget)
        return [str(root.exhibit(self.file)), *chosen]


TOOLS: dict[str, type[Request]] = {tool.__name__.lower(): tool for tool in (Pack, Verify, Show, Retest, Drift)}


def options(**values: object) -> list[str]:
    """Return the command line's words for these options, leaving out those that are None or false."""
    words: list[str] = []
    for name, value in values.items():
        words += _words(name, value)
    return words


def _words(name: str, value: object) -> Iterator[str]:
    """Yield the words for one option. A value is joined to its flag, so that it can never be taken for another flag."""
    flag = "--" + name.replace("_", "-")
    if value is True:
        yield flag
    elif isinstance(value, tuple):
        yield from (f"{flag}={each}" for each in value)
    elif value is not None and value is not False:
        yield f"{flag}={value}"
