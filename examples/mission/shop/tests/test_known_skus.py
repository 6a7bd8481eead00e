from shop import stock


def test_a_known_sku_keeps_its_level():
    assert stock({"pen": 3}, "pen") == 3
