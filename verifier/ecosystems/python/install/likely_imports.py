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
_CROWD = 100  # a folder of more modules than this is a catalogue, of which a program loads few


def standard_modules(files: Iterable[str], stdlib: str) -> list[str]:
    wanted = re.compile(f"{re.escape(stdlib)}/({'|'.join(_STANDARD.split())})\\.py")
    return [path for path in files if wanted.fullmatch(path)]


def wheel_modules(files: Collection[str], site_packages: str, read: Callable[[str], bytes]) -> list[str]:
    """All but tests, and of a catalogue only what the rest imports by name."""
    sources = {path for path in files if path.startswith(f"{site_packages}/") and path.endswith(".py")}
    sources -= {path for path in sources if _TESTS.search(path)}
    neighbours = Counter(map(paths.parent, sources))
    spare = {path for path in sources if neighbours[paths.parent(path)] > _CROWD and paths.name(path) != "__init__.py"}
    spare -= {f"{site_packages}/{path}" for path in _FOR_REPORTS}
    waiting = list(sources - spare)
    while waiting and spare:
        path = waiting.pop()
        named = spare.intersection(_imported_files(path, read(path), site_packages))
        spare -= named
        waiting += named
    return sorted(sources - spare)


def _imported_files(path: str, source: bytes, site_packages: str) -> Iterator[str]:
    for plain, dots, module, names in _IMPORT.findall(b"\n" + source):
        start = path.rsplit("/", len(dots))[0] if dots else site_packages
        stem = paths.join(start, *(plain or module).decode().split("."))
        yield f"{stem}.py"
        yield from (f"{stem}/{name}.py" for name in names.decode().replace(",", " ").split())
