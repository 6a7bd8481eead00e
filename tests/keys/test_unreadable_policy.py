"""Whatever in a policy cannot be read or understood refuses. The conformance vectors hold the forms of a line."""

import errno
import os

import pytest

from tests.helpers.trust import OK, ask, check, line, ssh_keygen, tool, untrusted, usage
from verifier.support.presence import is_absent


def certificate_of(name, folder):
    (folder / "key.pub").write_text(line(name))
    tool("ssh-keygen", "-s", ssh_keygen(folder / "authority"), "-I", name, folder / "key.pub")
    return folder / "key-cert.pub"


def test_a_certificate_revokes_the_key_within_it(exhibit, tmp_path):
    for name, expected in (("author", untrusted("revoked-key")), ("bob", OK)):
        (tmp_path / name).mkdir()
        assert check(exhibit, "--any-signer", "--revoked", certificate_of(name, tmp_path / name)) == expected


@pytest.mark.parametrize("option", ["--signer", "--witness"])
def test_no_key_in_a_named_list_is_passed_over(exhibit, tmp_path, option):
    lists = [
        f"{line('author')} laptop{line('bob')}",
        f"{line('author')}\nssh-rsa AAAAB3NzaC1yc2E={line('bob')}",
        f"{line('author')}\n{certificate_of('bob', tmp_path).read_text()}",
    ]
    for text in lists:
        (tmp_path / "keys").write_text(text)
        assert check(exhibit, option, tmp_path / "keys") == usage("bad-line")


def test_revoking_two_keys_on_one_line_revokes_neither(private_home):
    assert ask("trust", "revoke", f"{line('ada')} {line('bob')}").result == usage("bad-line")
    assert not (private_home / "revoked_keys").exists()


@pytest.mark.parametrize("name", ["revoked_keys", "allowed_signers"])
def test_a_dangling_link_is_not_an_empty_file(exhibit, private_home, name):
    private_home.mkdir(exist_ok=True)
    (private_home / name).symlink_to("unmounted")
    assert check(exhibit, "--any-signer") == usage("missing-file")


def test_a_home_behind_a_dangling_link_is_not_empty(exhibit, tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to("unmounted")
    monkeypatch.setenv("EXF_HOME", str(tmp_path / "link" / "exf"))
    assert check(exhibit, "--any-signer") == usage("missing-file")
    assert ask("ledger").result == usage("cannot-access")
    (tmp_path / "unmounted").mkdir()
    assert check(exhibit, "--any-signer") == OK


def test_a_file_behind_a_closed_folder_is_not_absent(tmp_path, monkeypatch):
    def refuse(path):  # file modes do not stop root, who often runs the tests
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)

    assert is_absent(tmp_path / "folder" / "list")
    with monkeypatch.context() as patched:
        patched.setattr(os, "lstat", refuse)
        absent = is_absent(tmp_path / "folder" / "list")
    assert not absent


def test_a_stray_byte_changes_no_other_line(tmp_path):
    path = tmp_path / "signers"
    path.write_bytes(b"# caf\xe9 \x81\n" + f"\ufeff# joined\nÅda\u00a0{line('ada')}\n".encode())
    assert {each["name"] for each in ask("trust", "list", "--trust", path).data["keys"]} == {"Åda"}
