"""Code that runs on the Python under test, as the package `_exf`: standard library only, Python 3.6 and later."""
