"""Build and open exhibits: signed files that show a test failing on a bug and passing on its fix.

The names below are the public API. Every module of this package is private, and may change in any release.
"""

from exhibit_format.envelope.keys import PrivateKey, PublicKey, Signer
from exhibit_format.errors import CannotRun, ExhibitError, Rejected, Untrusted, UsageError
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.packs import write_pack
from exhibit_format.git.source import State
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.environment import PytestRun, PythonEnvironment, Runtime, Wheel
from exhibit_format.model.flip import FlipClaim
from exhibit_format.model.host import Host
from exhibit_format.model.wheels import wheel_blob
from exhibit_format.reader import VerifiedExhibit, open_exhibit
from exhibit_format.trust.policy import TrustPolicy
from exhibit_format.version import __version__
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
