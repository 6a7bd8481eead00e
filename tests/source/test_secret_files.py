"""Which files are taken for secrets. Every key and token here is made as the test runs."""

import base64
import hashlib
import json

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import FILE, Entry, Tree
from verifier.source.secret_files import Secret, find_secrets, secret_warnings

RANDOM = base64.b64encode(hashlib.sha512(b"seed").digest(), b"Qz").decode()[:36]
TOKEN = "ghp_" + RANDOM


def pem(form, passphrase=None):
    locked = serialization.BestAvailableEncryption(passphrase) if passphrase else serialization.NoEncryption()
    key = ec.derive_private_key(12345, ec.SECP256R1())
    return key.private_bytes(serialization.Encoding.PEM, getattr(serialization.PrivateFormat, form), locked).decode()


def tree_of(files):
    objects = ObjectStore()
    raw = {path: data if isinstance(data, bytes) else data.encode() for path, data in files.items()}
    return Tree(objects, {path: Entry(FILE, objects.add("blob", data)) for path, data in raw.items()})


SECRETS = {
    ".env": "TOKEN=hunter2\n",
    "app/.env.production": 'DEBUG=0\r\nexport DB_PASSWORD="hunter2"\r\n',
    "prod.env": "DATABASE_URL=postgres://app:hunter2@db/app\n",
    "windows/.env": "API_KEY=hunter2\r\n".encode("utf-16"),
    "unnamed/.env": f"MAILER={RANDOM}\n",
    "tests/.env": f"API_KEY={RANDOM}\n",
    ".netrc": "machine example.org login me password hunter2\n",
    ".aws/credentials": "[default]\naws_secret_access_key = hunter2\n",
    "id_ecdsa": pem("OpenSSH"),
    "latest/server.key": pem("PKCS8"),
    "deploy/locked.pem": pem("PKCS8", b"word"),
    "deploy/old.pem": pem("TraditionalOpenSSL", b"word"),
    "account.json": json.dumps({"private_key": pem("PKCS8")}),
    "signing.p12": b"0\x82\0",
    "settings.py": f"GITHUB = '{TOKEN}'\n",
    "tests/cassettes/login.yaml": f"Authorization: token {TOKEN}\n",
    "README.md": f"curl -u me:{TOKEN}\n",
}
HARMLESS = {
    ".env": "DEBUG=1\nTOKEN=\nNAME=shop\nAPI_KEY=your-key-here\nPASSWORD=${PASSWORD}\nTOKEN_LIFETIME=3600\n",
    ".env.example": "TOKEN=hunter2\n",
    ".env.template": "TOKEN=hunter2\n",
    "tests/apps/.env": "SECRET_KEY=hunter2\n",
    "tests/certs/server.key": pem("PKCS8"),
    "dummyserver/ca.key": pem("TraditionalOpenSSL"),
    "pkg/test_keys.py": pem("OpenSSH"),
    "docs/keys.txt": pem("PKCS8"),
    "reader.py": "HEADING = '" + pem("PKCS8").splitlines()[0] + "'\n",
    "ca.pem": pem("PKCS8").replace("PRIVATE KEY", "CERTIFICATE"),
    "help.py": "ghp_" + "x" * 36 + " AKIA" + "IOSFODNN7EXAMPLE",
    "tests/test_login.py": "ghp_" + "1234567890" * 4,
    "picture.svg": f"base64,{RANDOM}AKIA" + "QWERTYUIOPASDFGH=",
    "secrets.py": "token = make_token()\n",
}


@pytest.mark.parametrize("path", SECRETS)
def test_a_secret_is_found(path):
    assert [each.path for each in find_secrets({"buggy": tree_of({path: SECRETS[path]})})] == [path]


@pytest.mark.parametrize("path", HARMLESS)
def test_samples_and_placeholders_are_not(path):
    assert find_secrets({"buggy": tree_of({path: HARMLESS[path]})}) == []


def test_each_secret_names_the_states_that_hold_it():
    buggy = tree_of({"a/.env": "TOKEN=hunter2", "b/.env": "TOKEN=hunter2", "c/.env": "TOKEN="})
    fixed = tree_of({"b/.env": "TOKEN=hunter2", "c/.env": "TOKEN=hunter2"})
    assert find_secrets({"buggy": buggy, "fixed": fixed}) == [
        Secret("a/.env", "a password or token", ("buggy",)),
        Secret("b/.env", "a password or token", ("buggy", "fixed")),
        Secret("c/.env", "a password or token", ("fixed",)),
    ]


def test_the_warnings_name_every_path_and_quote_nothing():
    said = "\n".join(secret_warnings(find_secrets({"buggy": tree_of(SECRETS)})))
    assert [path for path in SECRETS if f"{path} seems" not in said] == []
    assert "hunter2" not in said and RANDOM not in said
