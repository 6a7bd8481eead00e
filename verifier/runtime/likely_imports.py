"""Which modules are worth compiling ahead. Any other still works: it is compiled whenever a run imports it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from exhibit_format import paths

# What pytest, build back ends and common tests import: a third of the standard library's source.
_STANDARD = """
    __future__ _collections_abc _colorize _compat_pickle _compression _opcode_metadata _sitebuiltins _strptime
    _sysconfigdata.* _weakrefset _bootlocale _py_warnings _ast_unparse abc annotationlib argparse ast base64 bdb bisect bz2 calendar cmd code codecs codeop
    collections/.* compression/.* concurrent/.* configparser contextlib contextvars copy copyreg csv ctypes/(__init__|_endian|util)
    dataclasses datetime decimal difflib dis doctest enum fnmatch fractions functools genericpath getpass gettext glob
    gzip hashlib heapq hmac html/.* http/(__init__|client|cookies) importlib/.* inspect io ipaddress json/.* keyword linecache locale
    email/(__init__|_encoded_words|_parseaddr|_policybase|base64mime|charset|encoders|errors|feedparser|header)
    email/(iterators|message|parser|quoprimime|utils) encodings/(__init__|aliases|ascii|idna|latin_1|utf_8|utf_8_sig)
    logging/__init__ lzma mimetypes numbers opcode operator os pathlib(/.*)? pdb pickle pkgutil platform posixpath ntpath pprint
    queue quopri random re(/.*)? reprlib rlcompleter runpy secrets selectors shlex shutil signal site socket sre_.* ssl stat string(/.*)?
    struct subprocess sysconfig(/__init__)? tempfile textwrap threading token tokenize tomllib/.* traceback types typing
    unittest/.* urllib/(__init__|error|parse|request|response) uu uuid warnings weakref asyncio/(?!windows|__main__).*
    xml/__init__ xml/etree/.* zipfile(/.*)?
"""
_TESTS = re.compile(r"/tests/|/test_[^/]*$")
_CROWD = 100  # a folder of more modules than this is a catalogue, of which a program loads few


def standard_modules(files: Iterable[str], stdlib: str) -> list[str]:
    wanted = re.compile(f"{re.escape(stdlib)}/({'|'.join(_STANDARD.split())})\\.py")
    return [path for path in files if wanted.fullmatch(path)]


def wheel_modules(files: Collection[str], site_packages: str) -> list[str]:
    sources = [
        path
        for path in files
        if path.endswith(".py") and paths.is_within(path, site_packages) and not _TESTS.search(path)
    ]
    neighbours = Counter(map(paths.parent, sources))
    return [path for path in sources if neighbours[paths.parent(path)] <= _CROWD or paths.name(path).startswith("_")]
