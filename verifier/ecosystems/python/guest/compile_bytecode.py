"""Compile the sources on standard input to unchecked-hash bytecode on standard output. None of them is run.

Each file, either way, is its length in eight bytes and then its bytes. A source that does not compile gets an empty
answer. Only built-in modules are imported, because the standard library has no bytecode yet.
"""

import _imp
import marshal
import sys
from _frozen_importlib_external import MAGIC_NUMBER

UNCHECKED_HASH = (1).to_bytes(4, "little")  # PEP 552


def bytecode(source: bytes) -> bytes:
    """Return the content of a `.pyc` file, or nothing if the source does not compile or gives too much."""
    try:
        # Importing replaces this name with the source's real path.
        code = marshal.dumps(compile(source, "<module>", "exec", dont_inherit=True))
    except (SyntaxError, ValueError, RecursionError, MemoryError, OverflowError):
        return b""
    if len(code) > 4000 + 8 * len(source):  # the verifier takes no more
        return b""
    if sys.version_info < (3, 7):  # it knows only the source's time and size, and the verifier fills in the time
        return MAGIC_NUMBER + bytes(4) + len(source).to_bytes(4, "little") + code
    source_hash = _imp.source_hash(int.from_bytes(MAGIC_NUMBER, "little"), source)
    return MAGIC_NUMBER + UNCHECKED_HASH + source_hash + code


def main() -> None:
    for header in iter(lambda: sys.stdin.buffer.read(8), b""):
        answer = bytecode(sys.stdin.buffer.read(int.from_bytes(header, "big")))
        sys.stdout.buffer.write(len(answer).to_bytes(8, "big") + answer)


if __name__ == "__main__":
    main()
