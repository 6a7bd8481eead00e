"""exf gives the right answer to every vector, and the stored vectors are the generator's."""

import pytest

from conformance.exf_adapter import answer
from conformance.generate import archives_of, generate
from conformance.suite import VECTORS, load_vectors, read_archive


@pytest.mark.parametrize("level", [1, 2])
@pytest.mark.slow
def test_exf_answers_every_vector(unpacked, level):
    faults = {
        vector.name: vector.fault_in(answer([str(level), *arguments]), level)
        for vector, arguments in unpacked
        if vector.level <= level
    }
    assert not "\n".join(f"{name}: {fault}" for name, fault in faults.items() if fault)


def test_level_one_finds_nothing_in_a_vector_of_level_two(unpacked):
    stopped = [each.name for each, arguments in unpacked if each.level == 2 and answer(["1", *arguments])["reason"]]
    assert stopped == []


@pytest.mark.slow
def test_the_vectors_have_not_drifted():
    advice, generated = "run python -m conformance.generate", list(generate())
    assert [vector for vector, _ in generated] == load_vectors(), advice
    archives = archives_of(generated)
    assert set(VECTORS.glob("*.tar.gz")) == archives.keys(), advice
    assert [path.name for path, files in archives.items() if read_archive(path) != files] == [], advice


def test_no_two_vectors_are_the_same():
    first = {}
    for each in load_vectors():
        inputs = (each.exhibit(), each.trust, each.revoked, each.clock, str(each.policy))
        assert first.setdefault(inputs, each.name) == each.name


def test_the_vectors_stay_small():
    assert sum(path.stat().st_size for path in VECTORS.rglob("*.*")) < 2_000_000
