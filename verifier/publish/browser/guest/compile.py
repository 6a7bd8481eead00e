"""Compile modules for later runs. This has an interpreter to itself, in which none of the exhibit's code runs."""

import json
import py_compile
import warnings


def main() -> int:
    """Write the bytecode of the requested files. An import compares it with the source's hash before using it."""
    with open("/exf/request.json", encoding="utf-8") as file:
        paths = json.load(file)["sources"]
    # A file that warns as it is compiled is left for each run to compile, since a project may forbid warnings.
    warnings.simplefilter("error")
    for path in paths:
        py_compile.compile(path, quiet=2, invalidation_mode=py_compile.PycInvalidationMode.CHECKED_HASH)
    return 0
