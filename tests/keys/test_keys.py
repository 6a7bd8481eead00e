"""Keys as people have them, made by the real tools."""

import base64
import json
import os
import pty
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from exhibit_format import CannotRun, PublicKey, UsageError
from tests.helpers.cli import COMMAND, call
from tests.helpers.exhibits import key
from tests.helpers.trust import OK, ask, check, fingerprint, key_file, line, ssh_keygen, tool, usage
from verifier.keys.public import named_keys
from verifier.keys.signing import load_signer, own_public_key
from verifier.support.progress import SILENT

AUTHOR = line("author")
RSA = "ssh-rsa AAAAB3NzaC1yc2E="


def public_of(path):
    return PublicKey.from_openssh(path.with_name(f"{path.name}.pub").read_text())


def signs_as(named):
    signer = load_signer(named and str(named), SILENT)
    assert signer.public_key.verifies(b"message", signer.sign(b"message"))
    return signer.public_key


def refusal(named):
    with pytest.raises((UsageError, CannotRun)) as caught:
        signs_as(named)
    return caught.value


@pytest.fixture
def agent(monkeypatch):
    with tempfile.TemporaryDirectory() as folder:  # a socket's path has to be short
        monkeypatch.setenv("SSH_AUTH_SOCK", address := f"{folder}/agent")
        with subprocess.Popen(["ssh-agent", "-D", "-a", address], stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            yield
            process.terminate()


@pytest.mark.parametrize(
    "data",
    [
        f"\ufeff{AUTHOR} Åda <ada@example.org>\r\n".encode(),
        f"{AUTHOR}\r\n".encode("utf-16"),
        f"# from the forge\n{RSA}\n{line('other')}\n\n{AUTHOR}".encode(),
        json.dumps([{"id": 1, "key": RSA}, {"id": 2, "key": AUTHOR}], indent=2).encode(),
        fingerprint("author").encode(),
    ],
)
def test_a_public_key_file(exhibit, tmp_path, data):
    (path := tmp_path / "author.keys").write_bytes(data)
    assert check(exhibit, "--signer", path) == OK


def test_public_keys_as_the_tools_print_them(tmp_path):
    private, pem, exported = ssh_keygen(tmp_path / "key"), tmp_path / "key.pem", tmp_path / "exported"
    exported.write_text(tool("ssh-keygen", "-e", "-f", private))
    for value in (exported, tool("ssh-keygen", "-l", "-f", private), tool("ssh-keygen", "-y", "-f", private)):
        assert [each.fingerprint for each in named_keys(str(value))] == [public_of(private).fingerprint]
    tool("openssl", "genpkey", "-algorithm", "ed25519", "-out", pem)
    exported.write_text(tool("openssl", "pkey", "-in", pem, "-pubout"))
    assert [each.key for each in named_keys(str(exported))] == [signs_as(pem)]


@pytest.mark.parametrize(
    ("text", "reason", "said"),
    [
        (RSA, "wrong-key-type", "RSA"),
        ("sk-ssh-ed25519@openssh.com AAAAGnNr", "wrong-key-type", "FIDO"),
        ("", "bad-key", "no key"),
        ("Not Found", "bad-key", "not a public key"),
        (f"{AUTHOR}\n{AUTHOR[:-3]}", "bad-key", "line 2"),
        (fingerprint("author")[:20], "bad-key", "whole fingerprint"),
        (f'ada namespaces="git" {AUTHOR}', "bad-key", "before the key"),
    ],
)
def test_an_unusable_public_key_is_named(exhibit, tmp_path, text, reason, said):
    (path := tmp_path / "their.pub").write_text(text)
    done = ask("verify", exhibit, "--signer", path)
    assert done.result == usage(reason)
    assert done.data["message"].startswith(str(path)) and said in done.data["message"] and done.data["hint"]


def test_a_file_cannot_stand_in_for_a_fingerprint(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / fingerprint("ada")).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(line("eve"))
    assert [each.fingerprint for each in named_keys(fingerprint("ada"))] == [fingerprint("ada")]


@pytest.mark.parametrize("form", ["whole", "one line", "body", "base64", "in a file"])
def test_a_private_key_in_the_wrong_place_is_not_repeated(exhibit, tmp_path, form):
    text = (path := key_file(tmp_path, "secret")).read_text()
    body = text.splitlines()[1:-1]
    value = {
        "whole": text,
        "one line": text.replace("\n", " "),
        "body": "".join(body),
        "base64": base64.b64encode(text.encode()).decode(),
        "in a file": path,
    }[form]
    calls = [("verify", exhibit, f"--{name}={value}") for name in ("signer", "witness", "trust", "revoked", "at")]
    calls += [("trust", *words, "--", value) for words in (["add", "ada"], ["remove"], ["revoke"])]
    calls += [("attach", "--", exhibit, value), ("witness", "--", value), ("keygen", f"--output={value}")]
    calls += [("witness", exhibit, f"--key={value}")]
    for arguments in calls:
        done = call(*arguments)
        said = done.stdout + done.stderr
        assert done.code and not any(part[:16] in said for part in [*body, *([value] if form == "base64" else [])])


def test_a_passphrase_from_the_environment(tmp_path, monkeypatch):
    private = ssh_keygen(tmp_path / "key", "sésame ")
    error = refusal(private)
    assert (error.reason, str(private) in error.message, "EXF_KEY_PASSPHRASE" in error.hint) == (
        "passphrase-needed",
        True,
        True,
    )
    monkeypatch.setenv("EXF_KEY_PASSPHRASE", "guess")
    assert refusal(private).reason == "wrong-passphrase"
    monkeypatch.setenv("EXF_KEY_PASSPHRASE", "sésame ")
    assert signs_as(private) == public_of(private)


def at_terminal(user, arguments, answers):
    ours, theirs = pty.openpty()
    argv, streams = [*COMMAND, *map(str, arguments)], dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(argv, env=user.environment(), start_new_session=True, **streams) as process:
        os.close(theirs)
        screen = b""
        for prompt, answer in answers:
            while prompt not in screen:
                screen += os.read(ours, 4096)
            os.write(ours, answer + b"\n")
        while True:
            try:
                screen += os.read(ours, 4096)
            except OSError:  # how a terminal says that its program has ended
                break
    os.close(ours)
    return process.returncode, screen


def test_a_passphrase_typed_at_a_terminal(exf, exhibit, tmp_path):
    private = ssh_keygen(tmp_path / "key", "sesame")
    arguments = ["witness", exhibit, "--any-signer", "--no-replay", "--key", private]
    code, screen = at_terminal(exf, arguments, [(b"Passphrase for", b"guess"), (b"Try again", b"sesame")])
    assert (code, b"sesame" in screen, public_of(private).fingerprint.encode() in screen) == (0, False, True)
    code, _ = at_terminal(exf, ["keygen", "--passphrase"], [(b"New passphrase", b"one"), (b"again", b"two")])
    assert (code, own_public_key()) == (2, None)


def test_a_key_in_the_environment(tmp_path, private_home, monkeypatch):
    path = key_file(tmp_path, "ci")
    for value in (path.read_text().replace("\n", "\\n"), str(path)):
        monkeypatch.setenv("EXF_KEY", value)
        assert signs_as(None) == key("ci").public_key
    assert signs_as(key_file(tmp_path, "named")) == key("named").public_key
    for value in ("", path.read_text()[:200]):
        monkeypatch.setenv("EXF_KEY", value)
        assert refusal(None).message.startswith("EXF_KEY")
    assert not list(private_home.iterdir())


def test_ssh_agent_signs(agent, tmp_path, private_home):
    private = ssh_keygen(tmp_path / "key")
    public, named = public_of(private), tmp_path / "key.pub"
    assert refusal(named).reason == "key-not-in-agent"
    tool("ssh-add", ssh_keygen(tmp_path / "other", "", "-t", "ecdsa"), private)
    tool("ssh-keygen", "-p", "-a", "1", "-P", "", "-N", "never typed", "-f", private)
    (private_home / "key.pub").write_text(public.openssh)
    assert {signs_as(each) for each in (named, public.fingerprint, public.openssh, private, None)} == {public}
    signer = load_signer(str(named), SILENT)
    tool("ssh-add", "-D")
    with pytest.raises(CannotRun, match="agent-refused"):
        signer.sign(b"message")
    assert refusal(private).reason == "passphrase-needed"


def test_without_an_agent(tmp_path, monkeypatch):
    private = ssh_keygen(tmp_path / "key", "secret")
    assert refusal(f"{private}.pub").reason == "no-agent"
    monkeypatch.setenv("SSH_AUTH_SOCK", str(tmp_path / "gone"))
    assert (refusal(f"{private}.pub").reason, refusal(private).reason) == ("no-agent", "passphrase-needed")


def test_keygen_with_a_passphrase(tmp_path, monkeypatch):
    path = tmp_path / "new" / "key"
    assert ask("keygen", "-o", path, "--passphrase").result == usage("passphrase-needed")
    monkeypatch.setenv("EXF_KEY_PASSPHRASE", "secret")
    made = ask("keygen", "-o", path, "--passphrase").data
    assert tool("ssh-keygen", "-y", "-P", "secret", "-f", path).strip() == made["public_key"] == public_of(path).openssh
    assert path.stat().st_mode & 0o777 == 0o600
    monkeypatch.delenv("EXF_KEY_PASSPHRASE")
    assert refusal(path).reason == "passphrase-needed"


@pytest.mark.parametrize("name", ["key", "key.pub"])
def test_keygen_replaces_nothing(tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert ask("keygen", "-o", tmp_path / "key").result == usage("output-exists")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "mine"}


def test_first_uses_at_the_same_time_agree_on_one_key(private_home):
    start = threading.Barrier(8)

    def first_use(_):
        start.wait()
        return signs_as(None)

    with ThreadPoolExecutor(start.parties) as pool:
        assert set(pool.map(first_use, range(start.parties))) == {public_of(private_home / "key")}
    assert sorted(os.listdir(private_home)) == ["key", "key.pub"]
