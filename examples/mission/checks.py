def swallows_no_errors(tree):
    return "except" not in (tree / "shop.py").read_text()
