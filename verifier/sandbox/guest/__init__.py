"""Code that runs inside the sandbox, as the package `_exf`: standard library only, Python 3.8 and later."""
