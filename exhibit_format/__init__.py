"""Build and open exhibits: signed files that show a test failing on a bug and passing on its fix.

The names below are the public API. Every module of this package is private, and may change in any release.
"""

from exhibit_format.envelope.keys import PublicKey, Signer
from exhibit_format.envelope.private_keys import PrivateKey
from exhibit_format.errors import CannotRun, ExhibitError, Rejected, Untrusted, UsageError
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.packs import write_pack
from exhibit_format.git.source import State
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.environment import (
    Project,
    PytestRun,
    PytestRun2,
    PythonEnvironment,
    Runtime,
    TreeRef,
    UnittestRun,
    Wheel,
)
from exhibit_format.model.flip import FlipClaim
from exhibit_format.model.flip2 import Flip2Claim
from exhibit_format.model.host import Host
from exhibit_format.model.records import Collection as CollectionRecord
from exhibit_format.model.records import Failure, Phase, RunRecord, TestRecord, Trace
from exhibit_format.model.records2 import Contact, Missing, MissingImport, RunRecord2, TestRecord2, Trace2
from exhibit_format.model.wheels import wheel_blob
from exhibit_format.reader import VerifiedExhibit, open_exhibit
from exhibit_format.rules.evidence import Records
from exhibit_format.rules.flip1.judge import Judgement
from exhibit_format.trust.policy import TrustPolicy
from exhibit_format.version import __version__
from exhibit_format.writer import Draft, add_files, build_exhibit, judge_draft, side_ids

__all__ = [
    "BlobFile",
    "CannotRun",
    "CollectionRecord",
    "Contact",
    "Draft",
    "ExhibitError",
    "Failure",
    "Flip2Claim",
    "FlipClaim",
    "Host",
    "Judgement",
    "Missing",
    "MissingImport",
    "ObjectStore",
    "Phase",
    "PrivateKey",
    "Project",
    "PublicKey",
    "PytestRun",
    "PytestRun2",
    "PythonEnvironment",
    "Records",
    "Rejected",
    "RunRecord",
    "RunRecord2",
    "Runtime",
    "Signer",
    "State",
    "TestRecord",
    "TestRecord2",
    "Trace",
    "Trace2",
    "TreeRef",
    "TrustPolicy",
    "UnittestRun",
    "Untrusted",
    "UsageError",
    "VerifiedExhibit",
    "Wheel",
    "__version__",
    "add_files",
    "build_exhibit",
    "judge_draft",
    "open_exhibit",
    "side_ids",
    "wheel_blob",
    "write_pack",
]
