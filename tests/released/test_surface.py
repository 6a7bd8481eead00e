from tests.released.surface import read_pinned, surface


def test_nothing_that_was_released_has_gone(exf, tmp_path):
    today = surface(tmp_path)
    pinned = read_pinned()
    assert pinned.keys() <= today.keys()
    assert {topic: names - today[topic] for topic, names in pinned.items() if names - today[topic]} == {}
