"""The fuzz targets still fit the code that they drive. Fuzzing itself needs atheris, and is not done here."""

import random
from contextlib import suppress

import pytest

from exhibit_format import ExhibitError
from fuzz.mutate import mutate_json
from fuzz.targets import TARGETS


def is_accepted(target, data):
    with suppress(ExhibitError):
        target.run(data)
        return True
    return False


@pytest.mark.parametrize("name", TARGETS)
@pytest.mark.slow
def test_a_target_accepts_some_of_its_seeds_and_fails_on_none(name):
    target, rng = TARGETS[name], random.Random(1)
    seeds = target.first_inputs()
    assert sum(is_accepted(target, seed) for seed in seeds)
    if target.is_json:
        for _ in range(50):
            is_accepted(target, mutate_json(rng.choice(seeds), rng.choice(seeds), rng) or b"")
