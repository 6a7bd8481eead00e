"""Building projects in the sandbox, offline. Packing and independent replay both do it through here."""

from verifier.build.backends import static_build_requirements
from verifier.build.hooks import dynamic_build_requirements
from verifier.build.states import BuiltState, build_state, drop_offenders

__all__ = [
    "BuiltState",
    "build_state",
    "drop_offenders",
    "dynamic_build_requirements",
    "static_build_requirements",
]
