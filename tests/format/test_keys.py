"""Keys as people have them, and Ed25519 as others test it."""

import base64
import json
import os
import subprocess
from pathlib import Path

import pytest

from exhibit_format import PrivateKey, PublicKey, UsageError
from fuzz.targets.keys import key_file
from tests.helpers.exhibits import key
from tests.helpers.format import refused


def run(*argv):
    return subprocess.run(argv, check=True, capture_output=True, stdin=subprocess.DEVNULL).stdout


def ssh_keygen(path, kind="ed25519", passphrase="", *options):
    run("ssh-keygen", "-q", "-t", kind, "-a", "1", "-N", passphrase, "-C", "a comment", "-f", path, *options)
    return path.read_bytes()


def test_a_key_from_ssh_keygen(tmp_path):
    public = PrivateKey.from_file_bytes(ssh_keygen(tmp_path / "key")).public_key
    assert public == PublicKey.from_openssh((tmp_path / "key.pub").read_text())
    assert public.fingerprint.encode() == run("ssh-keygen", "-l", "-f", tmp_path / "key.pub").split()[1]


@pytest.mark.parametrize("passphrase", ["", "secret"])
def test_ssh_keygen_reads_our_key(tmp_path, passphrase):
    path, private = tmp_path / "key", PrivateKey.generate()
    path.touch(0o600)
    path.write_bytes(private.to_file_bytes(passphrase.encode()))
    assert run("ssh-keygen", "-y", "-P", passphrase, "-f", path).decode().strip() == private.public_key.openssh


def test_a_key_from_openssl(tmp_path):
    run("openssl", "genpkey", "-algorithm", "ed25519", "-out", path := tmp_path / "key.pem")
    public = run("openssl", "pkey", "-in", path, "-pubout", "-outform", "DER")[-32:]
    assert PrivateKey.from_file_bytes(path.read_bytes()).public_key.raw == public


@pytest.mark.parametrize("maker", ["ssh-keygen", "openssl"])
def test_a_passphrase(tmp_path, maker):
    if maker == "openssl":
        data = run("openssl", "genpkey", "-algorithm", "ed25519", "-aes256", "-pass", "pass:secret")
    else:
        data = ssh_keygen(tmp_path / "key", "ed25519", "secret")
    with refused("passphrase-needed", UsageError):
        PrivateKey.from_file_bytes(data)
    with refused("wrong-passphrase", UsageError):
        PrivateKey.from_file_bytes(data, b"guess")
    private = PrivateKey.from_file_bytes(data, b"secret")
    assert private.public_key.verifies(b"message", private.sign(b"message"))


@pytest.mark.parametrize("line_end", [b"\r\n", b" ", b"\\n", b"\\r\\n"])
def test_line_ends_as_secret_stores_leave_them(author, line_end):
    data = b"\xef\xbb\xbf" + author.to_file_bytes().replace(b"\n", line_end)
    assert PrivateKey.from_file_bytes(data, b"not needed").public_key == author.public_key


def fido_key(_):
    """The part in the clear, which is all that is read. Making a whole one takes a hardware token."""

    def string(data):
        return len(data).to_bytes(4) + data

    public = string(b"sk-ssh-ed25519@openssh.com") + string(bytes(32)) + string(b"ssh:")
    body = b"openssh-key-v1\0" + string(b"none") * 2 + string(b"") + (1).to_bytes(4) + string(public)
    label = b"OPENSSH PRIVATE KEY"
    return b"-----BEGIN %s-----\n%s\n-----END %s-----\n" % (label, base64.b64encode(body), label)


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda path: ssh_keygen(path, "rsa", "secret", "-b", "1024"), "ssh-rsa"),
        (lambda path: ssh_keygen(path, "rsa", "", "-b", "1024", "-m", "PEM"), "RSA"),
        (lambda path: ssh_keygen(path, "ecdsa"), "ecdsa"),
        (lambda path: ssh_keygen(path, "ecdsa", "", "-m", "PKCS8"), "EC"),
        (lambda path: run("openssl", "genpkey", "-algorithm", "ed448"), "Ed448"),
        (fido_key, "FIDO"),
    ],
)
def test_other_types_are_named_with_the_way_out(tmp_path, make, named):
    with refused("wrong-key-type", UsageError) as caught:
        PrivateKey.from_file_bytes(make(tmp_path / "key"))
    assert named in caught.value.message
    assert "exf keygen" in caught.value.hint


def test_a_public_key_is_told_from_a_private_one(author):
    with refused("bad-key", UsageError) as caught:
        PrivateKey.from_file_bytes(author.public_key.openssh.encode())
    assert "public key" in caught.value.message


def test_a_cut_key_is_a_usage_error(author):
    first, *body, last = author.to_file_bytes().splitlines()
    for size in range(len(b"".join(body)) - 4):
        with pytest.raises(UsageError):
            PrivateKey.from_file_bytes(b"\n".join([first, b"".join(body)[:size], last]))


def test_a_private_key_does_not_show_itself():
    assert repr(key("a")) == f"<PrivateKey {key('a').public_key.fingerprint}>"


def test_the_identity_signs_nothing():
    identity = b"\x01" + bytes(31)
    assert not PublicKey(identity).verifies(b"any message", identity + bytes(32))


@pytest.fixture
def vectors():
    if not (folder := os.environ.get("EXF_TEST_VECTORS")):
        pytest.skip("EXF_TEST_VECTORS names no folder with rfc8032, ed25519-speccheck and cctv-ed25519")
    return Path(folder)


def test_rfc_8032_vectors(vectors):
    lines = (vectors / "rfc8032" / "sign-first64.input").read_text().split()
    assert len(lines) == 64
    for line in lines:
        secret, public, message, signed = map(bytes.fromhex, line.split(":")[:4])
        private = PrivateKey(secret[:32])
        assert (private.public_key.raw, private.sign(message)) == (public, signed[:64])
        assert private.public_key.verifies(message, signed[:64])


def test_no_speccheck_edge_case_is_accepted(vectors):
    cases = json.loads((vectors / "ed25519-speccheck" / "cases.json").read_bytes())
    triples = [[bytes.fromhex(case[name]) for name in ("pub_key", "message", "signature")] for case in cases]
    assert [PublicKey(public).verifies(message, signature) for public, message, signature in triples] == [False] * 12


def test_only_the_unflagged_cctv_vector_is_accepted(vectors):
    cases = json.loads((vectors / "cctv-ed25519" / "ed25519vectors.json").read_bytes())
    accepted = [
        c for c in cases if PublicKey(bytes.fromhex(c["key"])).verifies(c["msg"].encode(), bytes.fromhex(c["sig"]))
    ]
    assert (len(cases), len(accepted)) == (914, 1)
    assert accepted == [case for case in cases if not case["flags"]]


def pkcs8(algorithm):
    return bytes.fromhex(f"302e02010030050603{algorithm}04220420") + bytes(32)


def test_a_pem_key_of_the_wrong_length_for_its_algorithm_is_damaged():
    """The algorithms are Ed25519, whose keys have 32 bytes, and Ed448, whose keys do not."""
    key_file(b"\1" + pkcs8("2b6570"))
    with refused("bad-key", UsageError):
        key_file(b"\1" + pkcs8("2b6571"))
