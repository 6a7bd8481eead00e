"""Compile modules for later runs. This has an interpreter to itself, in which none of the exhibit's code runs."""

import json
import os
import pkgutil
import py_compile
import warnings
from importlib import import_module
from importlib.util import cache_from_source

# What the probes and the runners import of the standard library, beyond what Pyodide itself does.
_STANDARD_MODULES = """
    argparse bdb configparser datetime decimal difflib email.parser getpass importlib.metadata importlib.readers pdb
    platform pprint runpy shlex tomllib unittest.mock uuid xml.etree.ElementTree
"""


def main() -> int:
    """Write the bytecode of the requested files. An import compares it with the source's hash before using it."""
    with open("/exf/request.json", encoding="utf-8") as file:
        request = json.load(file)
    paths = request["sources"]
    if request["warms_up"]:
        for name in _STANDARD_MODULES.split():
            import_module(name)  # this job's Python writes bytecode as it imports
        (probes,) = import_module("_exf").__path__
        paths += [f"{probes}/{module.name}.py" for module in pkgutil.iter_modules([probes])]
    for path in paths:
        # As on Linux, libraries are compiled ahead, and a file of the tree that warns does so in every run.
        warnings.simplefilter("error" if path.startswith("/work/") else "ignore")
        if not os.path.exists(cache_from_source(path)):
            py_compile.compile(path, quiet=2, invalidation_mode=py_compile.PycInvalidationMode.CHECKED_HASH)
    return 0
