"""Build and open exhibits: signed files that show a test failing on a bug and passing on its fix.

The names below are the public API. Every module of this package is private, and may change in any release.
"""

from exhibit_format.blobs import BlobFile
from exhibit_format.claims.flip import FlipClaim
from exhibit_format.environment import PytestRun, PythonEnvironment, Runtime, Wheel
from exhibit_format.errors import CannotRun, ExhibitError, Rejected, Untrusted, UsageError
from exhibit_format.host import Host
from exhibit_format.keys import PrivateKey, PublicKey, Signer
from exhibit_format.objects import ObjectStore
from exhibit_format.packs import write_pack
from exhibit_format.reader import VerifiedExhibit, open_exhibit
from exhibit_format.source import State
from exhibit_format.trust import TrustPolicy
from exhibit_format.version import __version__
from exhibit_format.wheels import wheel_blob
from exhibit_format.writer import Draft, add_files, build_exhibit, side_ids

__all__ = [
    "BlobFile",
    "CannotRun",
    "Draft",
    "ExhibitError",
    "FlipClaim",
    "Host",
    "ObjectStore",
    "PrivateKey",
    "PublicKey",
    "PytestRun",
    "PythonEnvironment",
    "Rejected",
    "Runtime",
    "Signer",
    "State",
    "TrustPolicy",
    "Untrusted",
    "UsageError",
    "VerifiedExhibit",
    "Wheel",
    "__version__",
    "add_files",
    "build_exhibit",
    "open_exhibit",
    "side_ids",
    "wheel_blob",
    "write_pack",
]
