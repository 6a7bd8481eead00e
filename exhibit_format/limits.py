"""What a file may make its reader spend. Each limit is checked before the work that it bounds."""

from exhibit_format.errors import Rejected

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30

MAX_STATEMENT_BYTES = 240 * KIB  # ssh-agent signs no message above 256 KiB
MAX_ENVELOPE_BYTES = 384 * KIB  # the largest statement in base64, with room for the signature
MAX_JSON_DEPTH = 32
MAX_JSON_INTEGER = 2**53 - 1  # exact in every JSON library
MAX_BLOBS = 768  # so many still fit in a statement
MAX_ATTESTATIONS = 256
MAX_EXPANDED_BYTES = 16 * GIB  # of all blobs together, and of any one tree once written out
MAX_PATHS = 500_000  # in one tree, folders included: nested trees can multiply
MAX_OBJECTS = 1_000_000  # in one pack: two states of the largest size
MAX_STRUCTURE_BYTES = 64 * MIB  # the commits and trees of one pack, which stay in memory
MAX_PATH_BYTES = 4096
MAX_PATH_TOTAL_BYTES = 64 * MIB  # all paths of one tree, which stay in memory
MAX_PATH_DEPTH = 128
MAX_MODULE_NAMES = 1_000_000  # of one side with a build tree: a module has one from each import root above it
MAX_ZSTD_WINDOW = 32 * MIB
MAX_RERUNS = 100
MAX_RECORD_BYTES = 4 * MIB  # one run record or trace
MAX_RECORD_TOTAL_BYTES = 64 * MIB  # all of them, which stay in memory
LOG_END_BYTES = 4 * MIB  # a log keeps this much of its start and of its end
MAX_COLLECTION_MEMBERS = 100_000  # their ids and names stay in memory
MAX_COLLECTION_INDEXES = 200_000  # one for each member, and as many changes of title or curator


def enforce(amount: int, limit: int, what: str) -> None:
    """Raise `Rejected` if the amount is above the limit. `what` names the amount in the message."""
    if amount > limit:
        raise Rejected("limit-exceeded", f"{what} is {amount:,}, above the limit of {limit:,}")
