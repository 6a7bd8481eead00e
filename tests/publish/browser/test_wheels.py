"""The JavaScript verifier opens wheels as the specification says. No conformance vector can show that."""

import io
import warnings
import zipfile

from tests.publish.browser.node import for_each, needs_node

pytestmark = needs_node

READ = """({ data, size }) => {
  try {
    const files = module.readWheel(hex(data), size, "a.whl");
    return Array.from(files, (pair) => pair.map((bytes) => Buffer.from(bytes, "latin1").toString()));
  } catch (error) {
    return error.reason ?? error.stack;
  }
}"""
TEXT = "x = 1\n"


def make_wheel(*names, method=zipfile.ZIP_DEFLATED, text=TEXT, comment=b""):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive, warnings.catch_warnings(action="ignore"):
        archive.comment = comment
        for name in names:
            archive.writestr(name, "" if name.endswith("/") else text)
    return buffer.getvalue()


def with_central_field(data, offset, value):
    """The wheel with other bytes at this offset of its first central header."""
    start = data.index(b"PK\1\2") + offset
    return data[:start] + value + data[start + len(value) :]


def read_each(cases):
    return for_each("core/environments/wheels.mjs", READ, [{"data": data.hex(), "size": size} for data, size in cases])


def test_each_wheel_gives_its_files_or_the_right_code(monkeypatch):
    plain = make_wheel("a.py")
    long_text = "".join(f"{number**3}\n" for number in range(20_000))
    high_bytes = bytes(range(128, 256))
    old_encoding = make_wheel("?" * 128).replace(b"?" * 128, high_bytes)
    cases = {
        "deflated": (make_wheel("a/", "a/é.py", "__proto__"), 12, [["a/é.py", TEXT], ["__proto__", TEXT]]),
        "stored": (make_wheel("a.py", method=zipfile.ZIP_STORED, comment=b"note"), 6, [["a.py", TEXT]]),
        "empty file": (make_wheel("a.py", text=""), 0, [["a.py", ""]]),
        "many slices": (make_wheel("a.py", text=long_text), len(long_text), [["a.py", long_text]]),
        "code page 437": (old_encoding, 6, [[high_bytes.decode("cp437"), TEXT]]),
        "no zip": (b"<html>", 6, "bad-wheel"),
        "cut": (plain[:-1], 6, "bad-wheel"),
        "another method": (make_wheel("a.py", method=zipfile.ZIP_BZIP2), 6, "bad-wheel"),
        "encrypted": (with_central_field(plain, 8, b"\1"), 6, "bad-wheel"),
        "name twice": (make_wheel("a.py", "a.py"), 12, "bad-wheel"),
        "file and folder": (make_wheel("a", "a/b.py"), 12, "bad-wheel"),
        "leaves the folder": (make_wheel("../a.py"), 6, "unsafe-path"),
        "absolute": (make_wheel("/a.py"), 6, "unsafe-path"),
        "NUL": (make_wheel("a?e9").replace(b"a?e9", b"a\0e9"), 6, "unsafe-path"),
        "not the signed size": (plain, 7, "bad-wheel"),
        "larger than it states": (with_central_field(plain, 24, b"\5"), 5, "bad-wheel"),
        "smaller than it states": (with_central_field(plain, 24, b"\7"), 7, "bad-wheel"),
    }
    huge = make_wheel(*"abcde").replace(b"\6\0\0\0\1\0", b"\xfe\xff\xff\xff\1\0")
    cases["too large"] = (huge, 5 * 0xFFFFFFFE, "limit-exceeded")
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1)
    cases["ZIP64"] = (make_wheel("a.py", "b.py"), 12, [["a.py", TEXT], ["b.py", TEXT]])

    answers = read_each([(data, size) for data, size, _ in cases.values()])
    assert dict(zip(cases, answers, strict=True)) == {name: expected for name, (_, _, expected) in cases.items()}


def test_a_damaged_wheel_gives_its_contents_or_is_rejected():
    data = make_wheel("a.py")
    damaged = []
    for offset in range(len(data)):
        for mask in (0x01, 0xFF):
            damaged.append((data[:offset] + bytes([data[offset] ^ mask]) + data[offset + 1 :], len(TEXT)))
    for answer in read_each(damaged):
        assert answer in ("bad-wheel", "unsafe-path", [["a.py", TEXT]])
