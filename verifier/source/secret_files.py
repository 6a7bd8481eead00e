"""Find the files of a source tree that seem to hold a secret, so that their author is told before signing.

This is a guess, and so it only ever warns. Tests, examples and documentation are full of keys and passwords that are
meant to be public, so there only a value that looks machine-made counts.
"""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.support.progress import Progress

_ADVICE = (
    "whoever gets the exhibit can read every file of every state, deleted ones too; "
    "if a secret is real, pack again with {options}, or revoke it"
)

# A word of a path which says that the file is a sample: tests/, dummyserver/, test_rsa.key, .env.example.
_SAMPLE_WORD = re.compile(
    r"(?<![a-z])(?:(?:unit)?test(?:s|ing|data|suite|certs?|keys?|server)?|conftest|fixtures?|vectors|e2e"
    r"|(?:dummy|fake)[a-z]*|mocks?|snakeoil|examples?|samples?|demos?|docs?|documentation|tutorials?)(?![a-z])"
)
_SAMPLE_ENDINGS = (".md", ".rst", ".adoc", ".template", ".tmpl", ".tpl", ".dist", ".defaults")

_KEY_STORE_ENDINGS = (".p12", ".pfx", ".jks", ".keystore")
_PEM_HEADING = re.compile(rb"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
_PEM_BODY = re.compile(rb"[A-Za-z0-9+/]{60}")
_PEM_LEAD_BYTES = 400  # room for the headers that a key behind a passphrase has ahead of its body
_OTHER_KEYS = (re.compile(rb"PuTTY-User-Key-File-\d: [a-z]"), re.compile(rb"AGE-SECRET-KEY-1[0-9A-Z]{58}"))

# Each pattern starts with a literal, which `re` finds many times faster than it tries alternatives.
_TOKENS = (
    ("a GitHub token", re.compile(rb"gh[pousr]_([A-Za-z0-9]{36,255})")),
    ("a GitHub token", re.compile(rb"github_pat_(\w{60,255})")),
    ("a GitLab token", re.compile(rb"glpat-([\w-]{20,255})")),
    ("an AWS access key", re.compile(rb"A[KS]IA([A-Z0-9]{16})(?![\w+/])")),
    ("a Google API key", re.compile(rb"AIza([\w-]{35})(?![\w+/-])")),
    ("a Slack token", re.compile(rb"xox[abprs]-\d{6,20}-([A-Za-z0-9-]{20,255})")),
    ("a Stripe key", re.compile(rb"[sr]k_live_([A-Za-z0-9]{20,255})")),
    ("a PyPI token", re.compile(rb"pypi-AgE([\w-]{50,255})")),
    ("an npm token", re.compile(rb"npm_([A-Za-z0-9]{36})(?!\w)")),
    ("a Hugging Face token", re.compile(rb"hf_([A-Za-z]{34})(?!\w)")),
    ("an API key", re.compile(rb"sk-(?:ant-|proj-|svcacct-)([\w-]{40,255})")),
    ("an API key", re.compile(rb"sk-([A-Za-z0-9]{48})(?![\w-])")),
)
_PART_OF_LONGER_TEXT = re.compile(rb"[A-Za-z0-9+]")
_MADE_UP_TOKEN = re.compile(rb"(?i)example|placeholder|redacted|your|xxxxx|00000000")
_MADE_UP_SAMPLE = re.compile(rb"(?i)test|fake|dummy|sample|secret|12345|abcde|(.)\1{4}")

_SETTINGS_FILE = re.compile(
    r"\.env(?:[._-].*)?|.*\.env|\.envrc|\.flaskenv|[._]netrc|\.pypirc|\.npmrc|\.git-credentials|\.s3cfg"
    r"|\.?(?:credentials|secrets?)(?:\.(?:json|toml|ya?ml|ini|cfg))?"
)
_SETTING = re.compile(rb"""(?<![\w.-])([\w.-]{1,100})["']?[ \t]*[=:][ \t]*["']?([^\s"',]{1,500})""")
_NETRC_SETTING = re.compile(rb"\b(password)[ \t]+(\S{1,500})")
_URL_PASSWORD = re.compile(rb"://[^\s/:@]{0,100}:([^\s/@]{1,200})@")
_SECRET_NAME = re.compile(
    rb"(?i)(?:secret|token|pass(?:word|wd|phrase)?|pwd|credentials?|auth|apikey|[_-]key(?:_base)?)\Z"
)
_PUBLIC_NAME = re.compile(rb"(?i)public|publishable")
_PLACEHOLDER = re.compile(
    rb"(?i)[$<{%#/~*]|\.[./]|op://|enc\[|encrypted:"  # a reference, a path, or a value that is encrypted
    rb"|.*(?:change.?(?:me|this|it)|replace|your|example|placeholder|todo|xxx|insecure|_here)"
    rb"|(?:true|false|yes|no|on|off|none|null|test|dev|secret|password|postgres|root|admin|\d{1,4})\Z"
)


@dataclass(frozen=True)
class Secret:
    """A file that seems to hold a secret, the kind of secret in words, and the states that have it."""

    path: str
    kind: str
    states: tuple[str, ...]


def warn_of_secrets(states: Mapping[str, Tree], progress: Progress, told: Collection[Secret] = ()) -> list[Secret]:
    """Return the secrets in the states, and tell the author at once of those whose paths were not `told` before."""
    secrets = find_secrets(states)
    told_paths = {secret.path for secret in told}
    for warning in secret_warnings([secret for secret in secrets if secret.path not in told_paths]):
        progress.note(warning)
    return secrets


def secret_warnings(secrets: Sequence[Secret]) -> list[str]:
    """Return a line for each file and one of advice. The list is never shortened, and quotes no content."""
    warnings = []
    for secret in secrets:
        noun = "state" if len(secret.states) == 1 else "states"
        where = f"the {' and '.join(secret.states)} {noun}"
        warnings.append(f"{secret.path} seems to hold {secret.kind}, and is packed with {where}")
    if warnings:
        options = " ".join(f"--withhold {shlex.quote(secret.path)}" for secret in secrets)
        warnings.append(_ADVICE.format(options=options))
    return warnings


def find_secrets(states: Mapping[str, Tree]) -> list[Secret]:
    """Return the files that seem to hold a secret in any state, in order of path."""
    kinds: dict[tuple[str, str], str | None] = {}  # by path and id, so that what the states share is read once
    found: dict[str, Secret] = {}
    for state, tree in states.items():
        for path, entry in tree.files.items():
            if not tree.is_file(path):
                continue
            if (path, entry.oid) not in kinds:
                start = next(tree.objects.chunks(entry.oid), b"")
                kinds[path, entry.oid] = _kind_of_secret(path, start)
            kind = kinds[path, entry.oid]
            if kind:
                earlier_states = found[path].states if path in found else ()
                found[path] = Secret(path, kind, (*earlier_states, state))
    return [found[path] for path in sorted(found)]


def _kind_of_secret(path: str, data: bytes) -> str | None:
    """Return what the file seems to hold, in words, or None."""
    name = paths.name(path).lower()
    is_sample = name.endswith(_SAMPLE_ENDINGS) or bool(_SAMPLE_WORD.search(path.lower()))
    if data and name.endswith(_KEY_STORE_ENDINGS) and not is_sample:
        return "a private key"
    is_settings = bool(_SETTINGS_FILE.fullmatch(name))
    if is_settings:
        data = data.replace(b"\0", b"")  # PowerShell saves text as UTF-16
    if b"\0" in data:
        return None
    if not is_sample and _has_private_key(data):
        return "a private key"
    token = _kind_of_token(data, is_sample)
    if token:
        return token
    if is_settings and _has_secret_setting(name, data, is_sample):
        return "a password or token"
    return None


def _has_private_key(data: bytes) -> bool:
    """Return whether the text has a key's heading and its body. Code that reads keys has the heading alone."""
    for heading in _PEM_HEADING.finditer(data):
        lead = data[heading.end() : heading.end() + _PEM_LEAD_BYTES].partition(b"-----")[0]
        body = _PEM_BODY.search(lead)
        if body and not _MADE_UP_TOKEN.search(body[0]):
            return True
    return any(pattern.search(data) for pattern in _OTHER_KEYS)


def _kind_of_token(data: bytes, is_sample: bool) -> str | None:
    """Return the kind of the first token in a well-known service's format that is no placeholder."""
    for kind, pattern in _TOKENS:
        for token in pattern.finditer(data):
            before = data[max(token.start() - 1, 0) : token.start()]
            if _PART_OF_LONGER_TEXT.match(before) or _MADE_UP_TOKEN.search(token[1]):
                continue
            if not (is_sample and _MADE_UP_SAMPLE.search(token[1])):
                return kind
    return None


def _has_secret_setting(file_name: str, data: bytes, is_sample: bool) -> bool:
    """Return whether a file such as `.env` gives a password or token a value that is no placeholder."""
    pattern = _NETRC_SETTING if file_name.endswith("netrc") else _SETTING
    values = _URL_PASSWORD.findall(data)
    for name, value in pattern.findall(data):
        if _PUBLIC_NAME.search(name):
            continue
        if _SECRET_NAME.search(name) or (_looks_random(value) and not is_sample):
            values.append(value)
    values = [value for value in values if not _PLACEHOLDER.match(value)]
    if is_sample:
        return any(_looks_random(value) and not _MADE_UP_SAMPLE.search(value) for value in values)
    return bool(values)


def _looks_random(value: bytes) -> bool:
    """Return whether a value is one long word of digits and both cases of letters."""
    if not re.fullmatch(rb"[\w+/=-]{24,}", value):
        return False
    return all(re.search(kind, value) for kind in (rb"[0-9]", rb"[a-z]", rb"[A-Z]"))
