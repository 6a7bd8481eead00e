"""Which modules are worth compiling ahead. Any other still works: it is compiled whenever a run imports it."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator

from exhibit_format.git import paths

# What pytest, build back ends and common tests import, in any version: about a third of the standard library.
_STANDARD = """
    __future__ _ast_unparse _bootlocale _collections_abc _colorize _compat_pickle _compression _opcode_metadata
    _py_warnings _sitebuiltins _strptime _sysconfigdata.* _weakrefset abc annotationlib argparse ast
    asyncio/(?!windows|proactor|__main__).* base64 bdb bisect bz2 calendar cmd code codecs codeop collections/.*
    compression/.* concurrent/.* configparser contextlib contextvars copy copyreg csv ctypes/(__init__|_endian|util)
    dataclasses datetime decimal difflib dis doctest
    email/(__init__|_encoded_words|_parseaddr|_policybase|base64mime|charset|encoders|errors|feedparser|header)
    email/(iterators|message|parser|quoprimime|utils) encodings/(__init__|aliases|ascii|idna|latin_1|utf_8|utf_8_sig)
    enum fnmatch fractions functools genericpath getpass gettext glob gzip hashlib heapq hmac html/.*
    http/(__init__|client|cookies) importlib/(?!_bootstrap).* inspect io ipaddress json/.* keyword linecache locale
    logging/__init__ lzma mimetypes ntpath numbers opcode operator os pathlib(/.*)? pdb pickle pkgutil platform
    posixpath pprint queue quopri random re(/.*)? reprlib rlcompleter runpy secrets selectors shlex shutil signal site
    socket sre_.* ssl stat string(/.*)? struct subprocess sysconfig(/__init__)? tempfile textwrap threading token
    tokenize tomllib/.* traceback types typing unittest/.* urllib/(__init__|error|parse|request|response) uu uuid
    warnings weakref xml/__init__ xml/etree/.* zipfile(/.*)?
"""
_TESTS = re.compile(r"/tests/|/test_[^/]*$")
_IMPORT = re.compile(rb"\n[ \t]*(?:import ([\w.]+)|from (\.*)([\w.]*) import ([\w, ]*))")
_FOR_REPORTS = ("pygments/lexers/python.py", "pygments/lexers/diff.py")  # pytest imports these from another wheel
_MAX_MODULES_IN_FOLDER = 100  # of a folder with more, such as one with a module for each language, few are loaded


def standard_modules(files: Iterable[str], stdlib: str) -> list[str]:
    """Return the files of the standard library in the folder `stdlib` that most runs import."""
    wanted = re.compile(f"({'|'.join(_STANDARD.split())})\\.py")
    folder = f"{stdlib}/"
    return [path for path in files if path.startswith(folder) and wanted.fullmatch(path, len(folder))]


def wheel_modules(files: Collection[str], site_packages: str, read: Callable[[str], bytes]) -> list[str]:
    """Return the installed modules that are worth compiling.

    Those are all but tests, except in a very large folder, where they are only those that the rest import by name.
    """
    sources = {path for path in files if path.startswith(f"{site_packages}/") and path.endswith(".py")}
    sources -= {path for path in sources if _TESTS.search(path)}
    modules_by_folder = Counter(map(paths.parent, sources))
    unlikely = set()
    for path in sources:
        if modules_by_folder[paths.parent(path)] > _MAX_MODULES_IN_FOLDER and paths.name(path) != "__init__.py":
            unlikely.add(path)
    unlikely -= {f"{site_packages}/{path}" for path in _FOR_REPORTS}
    unread = list(sources - unlikely)
    while unread and unlikely:
        path = unread.pop()
        imported = unlikely.intersection(_imported_files(path, read(path), site_packages))
        unlikely -= imported
        unread += imported
    return sorted(sources - unlikely)


def _imported_files(path: str, source: bytes, site_packages: str) -> Iterator[str]:
    """Yield each file that a module's import statements could mean, whether or not it exists."""
    for plain_module, dots, from_module, names in _IMPORT.findall(b"\n" + source):
        start = path.rsplit("/", len(dots))[0] if dots else site_packages
        module = (plain_module or from_module).decode()
        stem = paths.join(start, *module.split("."))
        yield f"{stem}.py"
        for name in names.decode().replace(",", " ").split():
            yield f"{stem}/{name}.py"
