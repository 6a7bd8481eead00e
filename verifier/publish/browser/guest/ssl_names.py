"""Stands in for `ssl`, which Pyodide lacks. Many packages import its classes only to annotate or to catch them."""


class SSLError(OSError):
    """Never raised, since there is no socket to secure."""


class SSLEOFError(SSLError): ...


class SSLSyscallError(SSLError): ...


class SSLWantReadError(SSLError): ...


class SSLWantWriteError(SSLError): ...


class SSLZeroReturnError(SSLError): ...


class SSLCertVerificationError(SSLError, ValueError): ...


CertificateError = SSLCertVerificationError


class SSLContext:
    """A name for annotations. Making one fails as importing the real module would."""

    def __init__(self, *arguments: object, **named: object) -> None:
        raise ModuleNotFoundError("No module named '_ssl'", name="_ssl")


class SSLSocket(SSLContext):
    """A name for annotations."""


class SSLObject(SSLContext):
    """A name for annotations."""


class SSLSession(SSLContext):
    """A name for annotations."""


class MemoryBIO(SSLContext):
    """A name for annotations."""
