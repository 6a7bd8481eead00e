"""What a target is, and what it can hand to the two verifiers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from random import Random

from conformance.generator.cases import TRUSTED_AUTHOR

MAX_INPUT_BYTES = 4096
SIGNED_INPUTS = 200_000  # for each target whose input is something that a key signs

# Takes an input and a donor of parts, and returns a changed input, or None if it finds nothing to change.
Mutator = Callable[[bytes, bytes, Random], bytes | None]


@dataclass(frozen=True)
class Submission:
    """An exhibit, with the trust file and the number of witnesses under which it is to be verified."""

    exhibit: bytes
    trust: bytes = TRUSTED_AUTHOR.encode()
    min_witnesses: int = 0


@dataclass(frozen=True)
class Target:
    """One parser, with its first inputs.

    `run` returns if its input is accepted, and raises `ExhibitError` if it is refused. All else is a find.
    `inputs` is the target's share of a full run. `mutate` makes changes that keep an input's syntax.
    `submit` builds an input into an exhibit, or raises `ExhibitError` if no exhibit can hold it.
    """

    run: Callable[[bytes], None]
    seeds: Callable[[], Iterable[bytes]]
    inputs: int
    mutate: Mutator | None = None
    submit: Callable[[bytes], Submission] | None = None

    def first_inputs(self) -> list[bytes]:
        """Return the seeds that are small enough, in order and each once."""
        return sorted({seed for seed in self.seeds() if len(seed) <= MAX_INPUT_BYTES})
