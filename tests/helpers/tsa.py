"""A time-stamping authority for tests: `openssl ts` with keys of its own, and a server for it on loopback."""

import shutil
import subprocess
import threading
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

PEM = serialization.Encoding.PEM
_SETTINGS = """\
[tsa]
default_tsa = authority
[authority]
serial = serial
signer_cert = signer.pem
signer_key = signer.key
certs = chain.pem
signer_digest = {digest}
default_policy = 1.2.3.4
digests = sha256
accuracy = secs:1
clock_precision_digits = 3
ess_cert_id_alg = sha256
"""


class Authority:
    """A root, an intermediate and a signer. `root` is the file for --tsa-root, and `asked` counts the requests."""

    def __init__(self, folder, name="Test", *, digest="sha256", use_rsa=False):
        if not shutil.which("openssl"):
            pytest.skip("needs openssl")
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.root = folder / "root.pem"
        self.asked = 0
        root_key, middle_key, signer_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(3))
        if use_rsa:
            signer_key = rsa.generate_private_key(65537, 2048)
        issues = x509.BasicConstraints(ca=True, path_length=None)
        stamps = x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.TIME_STAMPING])
        root = _certificate(f"{name} root", root_key, f"{name} root", root_key, issues)
        middle = _certificate(f"{name} intermediate", middle_key, f"{name} root", root_key, issues)
        signer = _certificate(f"{name} signer", signer_key, f"{name} intermediate", middle_key, stamps)
        self.root.write_bytes(root)
        (folder / "chain.pem").write_bytes(middle + root)
        (folder / "signer.pem").write_bytes(signer)
        private = signer_key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        (folder / "signer.key").write_bytes(private)
        (folder / "serial").write_text("01\n")
        (folder / "tsa.cnf").write_text(_SETTINGS.format(digest=digest))

    def answer(self, request: bytes) -> bytes:
        self.asked += 1
        (self.folder / "request.tsq").write_bytes(request)
        command = ["openssl", "ts", "-reply", "-config", "tsa.cnf", "-queryfile", "request.tsq"]
        return subprocess.run(command, cwd=self.folder, check=True, capture_output=True).stdout

    def serving(self):
        """Return a context manager that gives the authority's address."""
        return serving(lambda request: (200, self.answer(request)))


@contextmanager
def serving(answer):
    """Yield the address of a server that gives each request's body to `answer`, for a status and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = self.rfile.read(int(self.headers["Content-Length"]))
            is_query = self.headers["Content-Type"] == "application/timestamp-query"
            status, body = answer(request) if is_query else (415, b"")
            self.send_response(status)
            self.send_header("Content-Type", "application/timestamp-reply")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01})
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
            thread.join()


def _certificate(subject, key, issuer, issuers_key, extension) -> bytes:
    builder = x509.CertificateBuilder(
        issuer_name=x509.Name.from_rfc4514_string(f"CN={issuer}"),
        subject_name=x509.Name.from_rfc4514_string(f"CN={subject}"),
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=datetime(2020, 1, 1, tzinfo=UTC),
        not_valid_after=datetime(2090, 1, 1, tzinfo=UTC),
    )
    builder = builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    issuers_id = x509.AuthorityKeyIdentifier.from_issuer_public_key(issuers_key.public_key())
    builder = builder.add_extension(issuers_id, critical=False)
    return builder.add_extension(extension, critical=True).sign(issuers_key, hashes.SHA256()).public_bytes(PEM)
