"""Read what a commit's message says: whether it is a pull request, its title, and the kind of change that it declares.

The patterns are part of the rule that `selection.RULE` names. A change to them needs a new name for it.
"""

import re
from typing import NamedTuple

from verifier.batch.selection import ChangeKind

# The subjects that forges give to the merge of a pull request. Without a `title`, the body's first line is the title.
_MERGE_SUBJECTS = (
    re.compile(r"Merge pull request '(?P<title>.*)' \(#\d+\) from "),  # Gitea and Forgejo
    re.compile(r"Merge pull request #\d+ from (?P<branch>\S+)"),  # GitHub
    re.compile(r"Merged in (?P<branch>\S+) \(pull request #\d+\)"),  # Bitbucket
    re.compile(r"Merged PR \d+: (?P<title>.*)"),  # Azure
    re.compile(r"(?:Auto|Rollup) merge of #\d+ - (?P<branch>[^\s,]+)"),  # bors
)
_GITLAB_SUBJECT = re.compile(r"Merge branch '(?P<branch>[^']+)'")
_GITLAB_TRAILER = re.compile(r"^See merge request \S*!\d+", re.MULTILINE)
_NUMBER_AT_END = re.compile(r"\(#\d+\)$")
_NUMBER = re.compile(r"(?:[#!]|PR )(\d{1,9})\b")

# The prefix of a Conventional Commit, such as `fix(parser)!:`.
_PREFIX = re.compile(r"(?P<type>[a-z]+)(?:\([^)]*\))?(?P<breaking>!)?:\s")
_FIX_TYPES = ("fix", "bugfix", "hotfix", "bug")
_NO_CHANGE_TYPES = ("refactor", "style")
_OTHER_TYPES = ("feat", "feature", "perf", "docs", "doc", "test", "tests", "ci", "build", "revert")

_FIX_WORD = re.compile(r"\b(?:(?:bug|hot)?fix(?:e[sd]|ing)?|bugs?|regression|crash(?:es)?)\b")
_FIXES_ISSUE = re.compile(r"\bfix(?:e[sd])?:? +(?:[\w./-]*#\d|https://\S+/issues/\d)", re.IGNORECASE)
# "Formatting" and "types" alone are often what a product does, so they count only in phrases that are about the code.
_TIDYING = (
    r"refactor\w*|clean(?:ed|s)?[ -]?ups?|tidy|simplif(?:y|ied|ies|ication)|renam(?:e[sd]?|ing)"
    r"|(?:reorgani[sz]|restructur|moderni[sz])(?:e[sd]?|ing)|(?:dead|unused) (?:code|imports?|variables?)"
)
_TYPING_AND_STYLE = (
    r"typing|type[ -]?(?:hint|annotation|check)\w*|mypy|pyright"
    r"|reformat\w*|code (?:style|format\w*)|format(?:ted)? (?:the )?code|(?:^|(?<=: )|(?<=fix ))formatting$"
    r"|lint(?:s|ers?|ing)?|pep ?8|flake8|pylint|ruff|black|isort|pyupgrade|eslint|prettier|gofmt|rustfmt|clippy"
    r"|checkstyle|spotless|typos?|spelling"
)
_NO_CHANGE_WORD = re.compile(rf"\b(?:{_TIDYING}|{_TYPING_AND_STYLE})\b")
# In "fix typing" and "add type hints", the verb promises no change of behaviour. In "fix number formatting" it does.
_HARMLESS_VERB = re.compile(
    rf"\b(?:fix(?:e[sd]|ing)?|add(?:ed|s)?) (?:(?:an?|the|some|more|missing|new) )*(?=(?:{_TYPING_AND_STYLE})\b)"
    rf"|\b(?:{_TYPING_AND_STYLE}) fix(?:es)?\b"
)
_BEHAVIOUR_WORD = re.compile(
    r"\b(?:add(?:ed|s)?|allow\w*|support\w*|implement(?:ed|s)?|introduc\w+|deprecat\w+|feature|breaking)\b"
)


class Message(NamedTuple):
    """What a message says. `kind` is None for a change that declares itself neither a fix nor free of effect."""

    title: str
    pull_request: int | None
    kind: ChangeKind | None


def read_message(text: str) -> Message:
    """Return the title, the pull request and the kind that a commit's message gives."""
    subject, _, body = text.strip().partition("\n")
    title, pull_request = _title_and_number(subject.strip(), body.strip())
    return Message(title, pull_request, _declared_kind(title, body))


def _title_and_number(subject: str, body: str) -> tuple[str, int | None]:
    """Return a pull request's own title and its number, or else the subject and None."""
    for pattern in _MERGE_SUBJECTS:
        found = pattern.match(subject)
        if found:
            around_title = subject.replace(found.groupdict().get("title", ""), "", 1)
            return _title_of_merge(found, body), _number_in(around_title)
    trailer = _GITLAB_TRAILER.search(body)
    found = _GITLAB_SUBJECT.match(subject)
    if trailer and found:
        return _title_of_merge(found, body[: trailer.start()]), _number_in(trailer[0])
    at_end = _NUMBER_AT_END.search(subject)
    if at_end:
        return subject, _number_in(at_end[0])
    return subject, None


def _title_of_merge(subject: re.Match[str], body: str) -> str:
    """Return the title in a merge's subject, or else the first line of its body, or else the name of its branch."""
    parts = subject.groupdict()
    first_line = body.partition("\n")[0].strip()
    return parts.get("title") or first_line or parts.get("branch", "").replace("_", " ")


def _number_in(text: str) -> int | None:
    found = _NUMBER.search(text)
    return int(found[1]) if found else None


def _declared_kind(title: str, body: str) -> ChangeKind | None:
    """Return the kind of change that a title and a body declare. One that declares both kinds is never `no-change`."""
    words = _NUMBER_AT_END.sub("", title).lower().strip(" .")
    prefix = _PREFIX.match(words)
    prefix_type = prefix["type"] if prefix else None
    if words.startswith("revert") or prefix_type in _OTHER_TYPES:
        return None
    without_harmless_verbs = _HARMLESS_VERB.sub("", words)
    if prefix_type in _FIX_TYPES or _FIX_WORD.search(without_harmless_verbs):
        return ChangeKind.FIX
    fixes_issue = bool(_FIXES_ISSUE.search(body))
    if prefix_type not in _NO_CHANGE_TYPES and not _NO_CHANGE_WORD.search(words):
        return ChangeKind.FIX if fixes_issue else None
    is_breaking = bool(prefix and prefix["breaking"]) or "BREAKING CHANGE" in body
    if fixes_issue or is_breaking or _BEHAVIOUR_WORD.search(without_harmless_verbs):
        return None
    return ChangeKind.NO_CHANGE
