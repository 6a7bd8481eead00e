"""Trust files and revocation lists, in OpenSSH's formats (spec/trust-files.md).

A line that cannot be understood is an error, where OpenSSH skips it: a slip in a witness's line would otherwise
silence that witness's dissent. No error quotes a line, which could be a private key pasted by mistake.
"""

import base64
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from typing import TypeVar

from exhibit_format.envelope.keys import ANY_KEY_TYPE, FINGERPRINT, KEY_TYPE, PublicKey
from exhibit_format.errors import UsageError
from exhibit_format.text import decode_text
from exhibit_format.trust.policy import Grant, Role

NAMESPACES: dict[Role, str] = {"author": "exf-author", "witness": "exf-witness"}

_LINE_END = re.compile(rb"\r+\n?|\n")
_WORD = re.compile(r'(?:"[^"]*"|[^\s"])+')
# Without re.ASCII, a dotted capital I would match too, and the option would be kept under a name that nothing reads.
_OPTION = re.compile(
    r'(?:cert-authority|(namespaces|valid-after|valid-before)="([^"]*)")(?:,(?!$)|$)', re.IGNORECASE | re.ASCII
)
_TIME = re.compile(r"([0-9]{8}(?:[0-9]{4}(?:[0-9]{2})?)?)(?:Z|UTC)", re.IGNORECASE)
_CERTIFICATE_TYPE = "ssh-ed25519-cert-v01@openssh.com"
_CERTIFICATE_PREFIX = b"\0\0\0\x20" + _CERTIFICATE_TYPE.encode()
# How an Ed25519 key, and a certificate for one, begin in base64.
_ED25519_DATA = re.compile(r"(?<![A-Za-z0-9+/])AAAA(?:C3|IH)NzaC1lZDI1NTE5")
_KRL_MAGIC = b"SSHKRL\n\0"
_LINE_FORM = 'a line reads: NAME namespaces="exf-author" ssh-ed25519 AAAA...'

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class AllowedSigner:
    """A line of a trust file that grants a key one role or both."""

    name: str
    key: PublicKey
    roles: tuple[Role, ...]
    valid_after: datetime | None = None
    valid_before: datetime | None = None

    @property
    def grants(self) -> list[Grant]:
        return [
            Grant(self.key.fingerprint, role, self.name, self.valid_after, self.valid_before) for role in self.roles
        ]

    @property
    def line(self) -> str:
        """This signer as a line of a trust file."""
        options = {
            "namespaces": ",".join(NAMESPACES[role] for role in self.roles),
            "valid-after": _spell_time(self.valid_after),
            "valid-before": _spell_time(self.valid_before),
        }
        name = f'"{self.name}"' if " " in self.name else self.name
        spelled = ",".join(f'{option}="{value}"' for option, value in options.items() if value)
        return f"{name} {spelled} {self.key.openssh}"


def split_lines(data: bytes) -> list[bytes]:
    """Return the lines of a file as they were saved, without their ends."""
    if b"\0" in data:  # UTF-16 and UTF-32 cannot be cut at a byte
        data = decode_text(data).encode()
    lines = _LINE_END.split(data)
    return lines if lines[-1] else lines[:-1]


def decode(data: bytes) -> str:
    """Return the text of a file of keys, with LF after each line.

    Each line is decoded on its own: such files are joined from several sources, and a stray byte in one comment must
    not change the names on other lines.
    """
    return "".join(f"{decode_text(line)}\n" for line in split_lines(data))


def significant_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield the number and the text of each line that is neither empty nor a comment."""
    for number, line in enumerate(text.split("\n"), 1):
        stripped = line.strip()
        if stripped and not stripped.startswith("#"):
            yield number, stripped


def read_allowed_signers(data: bytes, source: str = "the trust file") -> dict[int, AllowedSigner]:
    """Return a trust file's signers by line number.

    Lines for other programs, other types of key and certificate authorities are left out.
    """
    return _read_lines(data, source, "bad-trust-file", _signer)


def read_revoked(data: bytes, source: str = "the revocation list") -> frozenset[str]:
    """Return the fingerprints of the keys in a revocation list."""
    if data.startswith(_KRL_MAGIC):
        raise UsageError("bad-revocation-list", f"{source} is a binary KRL", "list the public keys, one on each line")
    return frozenset(_read_lines(data, source, "bad-revocation-list", _revoked).values())


def _read_lines(data: bytes, source: str, reason: str, read: Callable[[str], _Item | None]) -> dict[int, _Item]:
    """Return what `read` finds in each line, by line number. An error names the source and the line."""
    found = {}
    for number, line in significant_lines(decode(data)):
        try:
            item = read(line)
            if item:
                found[number] = item
        except UsageError as error:
            raise UsageError(reason, f"{source}, line {number}: {error.message}", error.hint) from None
    return found


def refuse_unread_keys(line: str, fingerprint: str | None) -> None:
    """Refuse a line of a plain list that names an Ed25519 key besides the one that was read from it.

    `fingerprint` is that of the key which was read, or None if the line is skipped. The usual cause is `cat` of a
    file that has no final line end.
    """
    starts_with_key = ANY_KEY_TYPE.fullmatch(line.split()[0])
    unread = _after_words(line, 2) if fingerprint and starts_with_key else line
    other_fingerprints = set(FINGERPRINT.findall(line)) - {fingerprint}
    if other_fingerprints or _ED25519_DATA.search(unread):
        raise _unread_key()


def _revoked(line: str) -> str | None:
    """Return the fingerprint that a line revokes, or None for a type of key that cannot sign an exhibit."""
    first, second = [*line.split(), ""][:2]
    if FINGERPRINT.fullmatch(first):
        fingerprint = first
    elif not ANY_KEY_TYPE.fullmatch(first) or not second.startswith("AAAA"):
        raise _bad("this is neither a public key nor a fingerprint", "a line reads: ssh-ed25519 AAAA... or SHA256:...")
    elif first == KEY_TYPE:
        fingerprint = PublicKey.from_openssh(line).fingerprint
    elif first == _CERTIFICATE_TYPE:
        fingerprint = _certified_key(second).fingerprint
    else:
        fingerprint = None
    refuse_unread_keys(line, fingerprint)
    return fingerprint


def _certified_key(encoded: str) -> PublicKey:
    """Return the key within a certificate, which starts with three strings: its type, a nonce and the key."""
    try:
        wire = base64.b64decode(encoded, validate=True)
    except ValueError:
        wire = b""
    after_type = wire.removeprefix(_CERTIFICATE_PREFIX)
    nonce_size = int.from_bytes(after_type[:4])
    after_nonce = after_type[4 + nonce_size :]
    key_size = int.from_bytes(after_nonce[:4])
    key = after_nonce[4:36]
    if not wire.startswith(_CERTIFICATE_PREFIX) or key_size != 32 or len(key) != 32:
        raise _bad("this certificate is damaged or cut short", "copy its whole line again, or list its public key")
    return PublicKey(key)


def _signer(line: str) -> AllowedSigner | None:
    """Return the signer on a line of the form `NAMES [OPTIONS] KEY`, or None if it grants nothing for exf."""
    principals, rest = _next_word(line)
    if ANY_KEY_TYPE.fullmatch(principals):
        raise _bad("the key has no name before it", f"{_LINE_FORM}; for a plain list of keys, use --signer")
    kind, after = _next_word(rest)
    options = {}
    if not ANY_KEY_TYPE.fullmatch(kind):
        # The word after the name is then the options, and the key follows those.
        listed = kind
        rest = after
        kind, _ = _next_word(rest)
        if not ANY_KEY_TYPE.fullmatch(kind):
            raise _bad("a public key does not follow the name and the options")
        options = _options(listed)
    if not _after_words(rest, 1):
        raise _bad("the line ends after the key's type")
    # Of an Ed25519 key, only the comment is not read. Of another type of key, nothing is.
    unread = _after_words(rest, 2) if kind == KEY_TYPE else rest
    if _ED25519_DATA.search(unread):
        raise _unread_key()
    roles = _roles(options.get("namespaces", "*").split(","))
    names = [name for name in principals.replace('"', "").split(",") if name and not name.startswith("!")]
    if kind != KEY_TYPE or "cert-authority" in options or not roles or not names:
        return None
    valid_after = _time(options, "valid-after")
    valid_before = _time(options, "valid-before")
    if valid_after and valid_before and valid_before <= valid_after:
        raise _bad("valid-before is not later than valid-after", "swap or correct the two times")
    return AllowedSigner(",".join(names), PublicKey.from_openssh(rest), roles, valid_after, valid_before)


def _next_word(text: str) -> tuple[str, str]:
    """Return the first word, in which spaces may be quoted, and the rest of the text."""
    found = _WORD.match(text)
    return (found[0], text[found.end() :].lstrip()) if found else ("", text)


def _after_words(text: str, count: int) -> str:
    return " ".join(text.split()[count:])


def _options(text: str) -> dict[str, str]:
    """Return a line's comma-separated options, by their names in lower case."""
    options: dict[str, str] = {}
    while text:
        found = _OPTION.match(text)
        name = found and (found[1] or "cert-authority").lower()
        if not found or not name or name in options:
            hint = 'write namespaces="...", valid-after="..." or valid-before="...", and quote a name with a space'
            raise _bad("an option is unknown, repeated or not quoted", hint)
        options[name] = found[2] or ""
        text = text[found.end() :]
    return options


def _roles(patterns: list[str]) -> tuple[Role, ...]:
    """Return the roles that a line's namespace patterns grant."""
    known = set(NAMESPACES.values())
    if any(each not in known and each.strip().lower() in known for each in patterns):
        raise _bad("a namespace has a space or a capital in it", 'write namespaces="exf-author,exf-witness"')
    return tuple(role for role, namespace in NAMESPACES.items() if _matches(patterns, namespace))


def _matches(patterns: list[str], namespace: str) -> bool:
    """Return whether a pattern matches the namespace and no negated one does, as in OpenSSH."""
    hits = [each for each in patterns if fnmatchcase(namespace, each.removeprefix("!").replace("[", "[[]"))]
    return bool(hits) and not any(each.startswith("!") for each in hits)


def _time(options: dict[str, str], name: str) -> datetime | None:
    """Return the time that an option gives, or None if the line does not have that option."""
    if name not in options:
        return None
    # Without the Z, OpenSSH takes local time, and one file would mean different things in different places.
    found = _TIME.fullmatch(options[name])
    digits = found[1].ljust(14, "0") if found else ""
    try:
        return datetime.fromisoformat(f"{digits[:8]}T{digits[8:]}Z")
    except ValueError:
        raise _bad(f"{name} is not a time in UTC", 'write it as "20250131Z" or "20250131120000Z"') from None


def _spell_time(moment: datetime | None) -> str:
    return moment.astimezone(UTC).strftime("%Y%m%d%H%M%SZ") if moment else ""


def _unread_key() -> UsageError:
    message = "this line holds a second key, a certificate, or an Ed25519 key under the name of another type"
    return _bad(message, f"put each plain key on a line of its own, after {KEY_TYPE}, and none in a line's comment")


def _bad(message: str, hint: str = _LINE_FORM) -> UsageError:
    return UsageError("bad-line", message, hint)
