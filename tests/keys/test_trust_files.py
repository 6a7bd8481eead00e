"""The trust file: its reader, the commands that edit it, and agreement with ssh-keygen."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from exhibit_format import UsageError
from exhibit_format.trust.allowed_signers import NAMESPACES, AllowedSigner, read_allowed_signers, read_revoked
from tests.helpers.cli import call
from tests.helpers.exhibits import key
from tests.helpers.trust import OK, ask, check, fingerprint, key_file, line, tool, usage
from verifier.keys.trust_store import add_signers, load_signers, trust_path
from verifier.support.dates import parse_moment

KEY = line("ada")


@pytest.fixture
def openssh_accepts(tmp_path):
    private, signature = key_file(tmp_path, "ada"), tmp_path / "signature"

    def accepts(path, role, *options, name="ada"):
        space = NAMESPACES[role]
        signature.write_text(tool("ssh-keygen", "-Y", "sign", "-f", private, "-n", space, stdin=b"message"))
        argv = ["ssh-keygen", "-Y", "verify", "-f", path, "-I", name, "-n", space, "-s", signature, *options]
        return subprocess.run(argv, input=b"message", capture_output=True).returncode == 0

    return accepts


@pytest.mark.parametrize(
    ("start", "roles"),
    [
        ("ada", "author witness"),
        ('bob,ada NameSpaces="git,exf-author"', "author"),
        ('ada\tnamespaces="exf-*,!exf-author"', "witness"),
        ('"ada" namespaces="exf-?itness"', "witness"),
        ('ada namespaces="git"', ""),
        ('ada namespaces="exf-[a]uthor"', ""),
        ('ada namespaces="!git"', ""),
        ('ada namespaces=""', ""),
        ("ada cert-authority", ""),
        ("!ada", ""),
        ('ada valid-after="20250101Z",valid-before="202501011200Z"', "author witness"),
        ('ada valid-before="20250101115959Z"', ""),
        ('ada valid-after="20250101120001UTC"', ""),
    ],
)
@pytest.mark.slow
def test_a_line_means_what_it_means_to_ssh_keygen(tmp_path, openssh_accepts, start, roles):
    (path := tmp_path / "signers").write_text(f'# people\n\n{start} {KEY} a "comment\n')
    now = parse_moment("2025-01-01T12:00Z", end_of_day=False)
    ours = [grant.role for entry in load_signers(path) for grant in entry.grants if grant.holds(now)]
    theirs = [role for role in NAMESPACES if openssh_accepts(path, role, "-Overify-time=20250101120000Z")]
    assert ours == theirs == roles.split()


def test_ssh_keygen_accepts_the_files_that_we_write(private_home, openssh_accepts):
    ask(
        "trust", "add", "Åda L", KEY, "--role", "witness", "--valid-after", "2020-01-01", "--valid-before", "2999-01-01"
    )
    assert [openssh_accepts(trust_path(), role, name="Åda L") for role in NAMESPACES] == [False, True]
    for name, accepted in (("bob", True), ("ada", False)):
        ask("trust", "revoke", line(name))
        assert openssh_accepts(trust_path(), "witness", "-r", private_home / "revoked_keys", name="Åda L") == accepted


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (KEY, "no name"),
        ("ada", "public key does not follow"),
        (f"Ada Lovelace {KEY}", "name with a space"),
        (f"ada {KEY[:-4]}", "cut short"),
        (f"ada namespaces=exf-author {KEY}", "not quoted"),
        (f"ada namespaces=“exf-author” {KEY}", "not quoted"),
        (f'ada namespaces="exf-author {KEY}', "public key does not follow"),
        (f'ada namespaces="git",namespaces="*" {KEY}', "repeated"),
        (f'ada namespaces="exf-author, exf-witness" {KEY}', "a space"),
        (f'ada expires="20250101Z" {KEY}', "unknown"),
        (f'ada valid-before="20250101" {KEY}', "UTC"),
        (f'ada valid-before="20250231Z" {KEY}', "UTC"),
        (f'ada valid-after="20250102Z",valid-before="20250101Z" {KEY}', "not later"),
    ],
)
def test_a_bad_line_is_named_and_not_skipped(text, said):
    with pytest.raises(UsageError) as caught:
        read_allowed_signers(f"# people\n{text}\n".encode(), "signers")
    assert caught.value.reason == "bad-trust-file"
    assert caught.value.message.startswith("signers, line 2: ")
    assert said in caught.value.message + caught.value.hint


@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")])
def test_files_as_editors_save_them(encoding, end):
    others = ["# café", "bob ssh-rsa AAAAB3NzaC1yc2E=", f'bob namespaces="git",valid-after="20200101" {KEY}']
    found = read_allowed_signers(end.join([f" ada {KEY} ", *others]).encode(encoding))
    assert found == {1: AllowedSigner("ada", key("ada").public_key, ("author", "witness"))}
    revoked = end.join([f"{KEY} lost", "# café", "ssh-rsa AAAAB3NzaC1yc2E=", f"{fingerprint('bob')} lost"])
    assert read_revoked(revoked.encode(encoding)) == {fingerprint("ada"), fingerprint("bob")}


def test_a_revocation_list_in_another_form_is_refused(exhibit, tmp_path):
    (path := tmp_path / "list").write_text(f"{KEY}\n")
    tool("ssh-keygen", "-k", "-f", krl := tmp_path / "krl", path)
    assert "KRL" in ask("verify", exhibit, "--revoked", krl).data["message"]
    path.write_text(fingerprint("author")[:-1])
    assert check(exhibit, "--any-signer", "--revoked", path) == usage("bad-revocation-list")


def test_edits_keep_other_lines_the_mode_and_a_link(tmp_path):
    (real := tmp_path / "real").write_bytes(before := b"# caf\xe9\nbob ssh-rsa AAAAB3NzaC1yc2E=")
    real.chmod(0o640)
    trust_path().symlink_to(real)
    for _ in range(2):
        assert ask("trust", "add", "ada", KEY, "--role", "both").result == OK
    assert [(each["name"], each["role"]) for each in ask("trust", "list").data["keys"]] == [
        ("ada", "author"),
        ("ada", "witness"),
    ]
    assert ask("trust", "remove", "ada").result == OK
    assert (real.read_bytes(), real.stat().st_mode & 0o777, trust_path().is_symlink()) == (before + b"\n", 0o640, True)
    assert ask("trust", "remove", "ada").result == ask("trust", "remove", KEY).result == usage("not-in-trust-file")


def test_a_line_written_by_hand_is_not_replaced():
    trust_path().write_text(before := f'ada namespaces="git,exf-author" {KEY}\n')
    assert ask("trust", "add", "ada", KEY).result == OK
    assert ask("trust", "add", "ada", KEY, "--valid-before", "2030-01-01").result == usage("already-trusted")
    assert trust_path().read_text() == before


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        *(((name, KEY), "bad-name") for name in ("", "a\nb", 'a"b', "a,b", "*", "#a", "!a", KEY)),
        (("ada", KEY, "--valid-after", "2030-01-01", "--valid-before", "2020-01-01"), "bad-option"),
        (("ada", KEY, "--valid-after", "01/02/2030"), "bad-option"),
        (("ada", KEY, "--valid-after", "0001-01-01"), "bad-option"),
        (("ada", fingerprint("ada")), "bad-key"),
    ],
)
def test_what_cannot_be_added(arguments, reason):
    assert ask("trust", "add", *arguments).result == usage(reason)
    assert not trust_path().exists()


def test_a_fingerprint_gets_its_key_from_an_exhibit(exhibit):
    assert ask("trust", "add", "ada", fingerprint("ada"), "--from", exhibit).result == usage("bad-key")
    assert ask("trust", "add", "author", fingerprint("author"), "--from", exhibit).result == OK
    assert check(exhibit) == OK


def test_list_says_what_no_longer_holds():
    ask("trust", "add", "ada", KEY, "--valid-before", "2020-01-01")
    ask("trust", "add", "bob", line("bob"))
    for who in ("bob", fingerprint("eve"), fingerprint("eve")):
        assert ask("trust", "revoke", who).result == OK
    assert [" ".join(row.split()) for row in call("trust", "list").stdout.splitlines()[1:]] == [
        f"author ada, {fingerprint('ada')}, until 2020-01-01T23:59:59Z, expired",
        f"author bob, {fingerprint('bob')}, revoked",
        f"revoked {fingerprint('eve')}",
    ]
    assert ask("trust", "add", "bob", line("bob")).result == usage("revoked-key")


def test_additions_at_the_same_time_are_all_kept():
    entries = [AllowedSigner(name, key(name).public_key, ("author",)) for name in "abcdefgh"]
    with ThreadPoolExecutor(len(entries)) as pool:
        list(pool.map(lambda entry: add_signers(trust_path(), [entry]), entries))
    assert set(load_signers()) == set(entries)


@pytest.mark.parametrize("line", ["ssh-rsa", "ssh-rsa ssh-ed25519 AAAAC3", "SHA256:" + "A" * 42 + "B"])
def test_a_revocation_that_would_revoke_nothing_is_refused(line):
    with pytest.raises(UsageError, match="bad-revocation-list"):
        read_revoked(line.encode())
