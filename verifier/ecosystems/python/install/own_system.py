"""A system made from the interpreter that exf itself runs on."""

import sys
from collections.abc import Sequence

from verifier.ecosystems.python.install.capture import CapturedRuntime, capture_runtime
from verifier.ecosystems.python.install.interpreters import choose_interpreter
from verifier.ecosystems.python.install.layers import prepare_system
from verifier.sandbox.base import Sandbox, System
from verifier.sandbox.context import Context


def own_runtime(context: Context, programs: Sequence[str] = ()) -> CapturedRuntime:
    """Return the runtime of exf's own interpreter, with `programs` added."""
    return capture_runtime(choose_interpreter(sys.executable), context.cache, context.progress, programs)


def own_system(sandbox: Sandbox, context: Context) -> System:
    """Return a system with a copy of exf's own interpreter and no wheels."""
    captured = own_runtime(context)
    blobs = {captured.blob.blob.sha256: captured.blob}
    return prepare_system(captured.runtime, (), blobs, sandbox, context.cache, context.progress)
