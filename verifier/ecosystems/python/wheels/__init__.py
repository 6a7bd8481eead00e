"""Build projects in the sandbox, offline. Packing and independent replay both do it through here."""

from verifier.ecosystems.python.wheels.backends import static_build_requirements
from verifier.ecosystems.python.wheels.hooks import dynamic_build_requirements
from verifier.ecosystems.python.wheels.states import BuiltState, build_states, drop_offenders

__all__ = [
    "BuiltState",
    "build_states",
    "drop_offenders",
    "dynamic_build_requirements",
    "static_build_requirements",
]
