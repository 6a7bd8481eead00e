from shop import stock


def test_an_unknown_sku_has_none():
    assert stock({}, "pen") == 0
