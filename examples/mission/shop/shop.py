def stock(levels, sku):
    return levels[sku]
