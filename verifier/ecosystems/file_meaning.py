"""Tell what kind of file a path holds, and whether two versions of a file differ in meaning, without a parser.

Comments and layout are set aside only in formats that are known by name. In any other file, each byte counts.
The page that replays in a browser runs a copy of this module, so it imports only the standard library.
"""

import posixpath
import re

_SHELL_SUFFIXES = (".sh", ".bash", ".zsh", ".ksh", ".bats")
_C_SUFFIXES = (".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx", ".m", ".cu", ".cuh", ".go", ".zig")
_LIKE_C_SUFFIXES = (".java", ".js", ".mjs", ".ts")
_FORTRAN_SUFFIXES = (".f90", ".f95", ".F90", ".pyf")  # of the free form
_COMPILED_SUFFIXES = (*_C_SUFFIXES, *_FORTRAN_SUFFIXES, ".rs", ".f", ".F", ".S")
_C_PART_SUFFIXES = (".inc", ".inl", ".ipp", ".tpp", ".def", ".i", ".l", ".y")  # included in C, or made into it
_CYTHON_SUFFIXES = (".pyx", ".pxd", ".pxi")
_OTHER_CODE_SUFFIXES = (
    *(".py", ".pyw", ".wsgi", ".tac", ".pyi"),
    *(".pl", ".pm", ".rb", ".lua", ".php", ".awk", ".ps1", ".bat", ".fish"),
)
_CODE_SUFFIXES = (
    *(*_SHELL_SUFFIXES, *_LIKE_C_SUFFIXES),
    *(*_COMPILED_SUFFIXES, *_CYTHON_SUFFIXES, *_OTHER_CODE_SUFFIXES),
)
_PROSE_NAME = re.compile(
    r"(readme|news|change_?log|changes|history|release[-_]?notes|authors|contribut(ors|ing)|licen[cs]e|copying|todo)"
    r"(\.(txt|md|rst|adoc))?",
    re.IGNORECASE,
)
_SHELL_SHEBANG = re.compile(rb"#![^\n]*\b(ba|da|z|k)?sh\b")

_FILES_WITH_A_VERSION = ("pyproject.toml", "setup.cfg", "setup.py", "package.json", "Cargo.toml", "Cargo.lock")
_VERSION_LINE = re.compile(rb"""^[ \t]*"?version"?[ \t]*[=:][ \t]*["']?v?\d[\w.+-]*["']?,?[ \t\r]*$""", re.MULTILINE)
_VERSION_FILE = re.compile(r"[._]*version_*(\.txt)?", re.IGNORECASE)
_VERSION_NUMBER = re.compile(rb"v?\d+\.[\w.+-]+")

# In each pattern below, the group is a token that counts. What matches outside the group is a comment or layout.
# A quotation that is never closed ends with the file, so that no text is scanned twice.
_DOUBLE_QUOTED = rb'"(?:\\.|[^"\\])*"?'
_SINGLE_QUOTED = rb"'(?:\\.|[^'\\])*'?"
_RAW_QUOTED = rb"'[^']*'?"
_HERE_DOCUMENT = rb"""(?<!<)<<-?[ \t]*["'\\]?(?P<end>[A-Za-z_]\w*).*?(?:\n\t*(?P=end)(?=\n)|\Z)"""
_SHELL_WORD = rb"(?:%b|%b|%b|\\.|[^ \t\n])+" % (_HERE_DOCUMENT, _DOUBLE_QUOTED, _RAW_QUOTED)
_SHELL = re.compile(rb"[ \t]+|\\\n|(?!\A#!)#[^\n]*|(\n|%b)" % _SHELL_WORD, re.DOTALL)
_C = re.compile(
    rb"//[^\n]*|/\*.*?(?:\*/|\Z)|\s+|(%b|'(?:\\.|[^'\\\n])*'|`[^`]*`?|\\.|\d(?:'?\w)*|\w+|.)" % _DOUBLE_QUOTED,
    re.DOTALL,
)
# Rust's block comments nest, and this follows them three deep. A single quotation mark can also start a lifetime.
_RUST_COMMENT = rb"/\*(?:/\*(?:/\*.*?(?:\*/|\Z)|.)*?(?:\*/|\Z)|.)*?(?:\*/|\Z)"
_RUST_RAW_QUOTED = rb"""[bc]?r(?P<hashes>\#*+)".*?(?:"(?P=hashes)|\Z)"""
_RUST_CHARACTER = rb"'(?:\\.[\w{}]*|[^'\\][\x80-\xbf]*)'"
_RUST = re.compile(
    rb"//[^\n]*|%b|\s+|(%b|%b|%b|\w+|#+|.)" % (_RUST_COMMENT, _RUST_RAW_QUOTED, _DOUBLE_QUOTED, _RUST_CHARACTER),
    re.DOTALL,
)
_FORTRAN = re.compile(rb"""!(?!\$|f2py)[^\n]*|[ \t\r]+|(\n|"[^"\n]*"?|'[^'\n]*'?|\w+|.)""")  # directives count
_SQL = re.compile(rb"--[^\n]*|/\*.*?(?:\*/|\Z)|\s+|(%b|%b|\w+|.)" % (_DOUBLE_QUOTED, _RAW_QUOTED), re.DOTALL)
_JSON = re.compile(rb"\s+|(%b|[\w.+-]+|.)" % _DOUBLE_QUOTED, re.DOTALL)
_TRIPLE_QUOTED = rb'""".*?(?:"""|\Z)' + rb"|'''.*?(?:'''|\Z)"
_TOML = re.compile(rb"#[^\n]*|\s+|(%b|%b|%b|[\w.+-]+|.)" % (_TRIPLE_QUOTED, _DOUBLE_QUOTED, _RAW_QUOTED), re.DOTALL)
_INDENTED = re.compile(  # the indentation of a line counts if the line has code
    rb"#[^\n]*|(\n[ \t]*(?=[^\s#])|%b|%b|%b|\w+|\S)|\s" % (_TRIPLE_QUOTED, _DOUBLE_QUOTED, _SINGLE_QUOTED), re.DOTALL
)
_LINES = re.compile(rb"[ \t]*#[^\n]*|([^\n]*\S)|\s+?")  # only a whole line is taken for a comment
_TOKENS_BY_SUFFIX = {
    **dict.fromkeys(_SHELL_SUFFIXES, _SHELL),
    **dict.fromkeys((*_C_SUFFIXES, *_LIKE_C_SUFFIXES, ".inl", ".ipp", ".tpp"), _C),
    **dict.fromkeys(_FORTRAN_SUFFIXES, _FORTRAN),
    ".rs": _RUST,
    **dict.fromkeys(_CYTHON_SUFFIXES, _INDENTED),
    **dict.fromkeys((".yaml", ".yml", ".ini", ".cfg", ".conf", ".pl", ".pm", ".rb", ".awk", ".mk"), _LINES),
    ".sql": _SQL,
    ".json": _JSON,
    ".toml": _TOML,
    ".cmake": _LINES,
}
_TOKENS_BY_NAME = {"Cargo.lock": _TOML, "meson.build": _TOML, "meson.options": _TOML, "CMakeLists.txt": _LINES}


def is_code(path: str, content: bytes) -> bool:
    """Return whether a file is a program's source, in any language."""
    return path.endswith(_CODE_SUFFIXES) or content.startswith(b"#!")


def is_native_source(path: str) -> bool:
    """Return whether a file is in a language from which extension modules are compiled."""
    return path.endswith((*_COMPILED_SUFFIXES, *_C_PART_SUFFIXES, *_CYTHON_SUFFIXES))


def is_prose(path: str, content: bytes) -> bool:
    """Return whether a file has a name that projects give to their notes for people."""
    return bool(_PROSE_NAME.fullmatch(posixpath.basename(path))) and not content.startswith(b"#!")


def differs_in_meaning(path: str, one: bytes, other: bytes) -> bool:
    """Return whether two versions of a file differ in more than comments, layout and a version number."""
    return one != other and tokens_of(path, one) != tokens_of(path, other)


def tokens_of(path: str, content: bytes) -> list[bytes]:
    """Return the parts of a file that are not comments, layout or a version number."""
    name = posixpath.basename(path)
    if _VERSION_FILE.fullmatch(name) and _VERSION_NUMBER.fullmatch(content.strip()):
        return []
    if name in _FILES_WITH_A_VERSION:
        content = _VERSION_LINE.sub(b"", content)
    pattern = _TOKENS_BY_NAME.get(name) or _TOKENS_BY_SUFFIX.get(posixpath.splitext(name)[1])
    if _SHELL_SHEBANG.match(content):
        pattern = _SHELL
    if pattern is None:
        return [content]
    tokens = [b"\n"]
    for match in pattern.finditer(content + b"\n"):
        is_blank_line = match[1] == tokens[-1] == b"\n"
        if match[1] and not is_blank_line:
            tokens.append(match[1])
    return tokens
