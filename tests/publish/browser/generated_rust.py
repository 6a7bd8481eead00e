"""Random Rust sources, most of them readable. Each is a string with one character for each byte."""

ATTRIBUTES = [
    "#[test]", "#[bench]", "#[cfg(test)]", "# [ cfg ( test , ) ]", "#[cfg(all(unix, all(test)))]", "#[cfg(any(test))]",
    "#[cfg(not(test))]", "#[cfg(test = 1)]", "#[cfg[test]]", "#[tokio::test]", "#[a : : test(b = 1)]", "#[::test]",
    "#[a = b::test]", "#[a:test]", "#[Test]", "#[r#test]", "#[test(a)(b)]", "#[]", "#[()]", "#[inline]", "/// a\n",
    f"#[cfg({'all(' * 16}test{')' * 16})]", f"#[cfg({'all(' * 17}test{')' * 17})]",
]  # fmt: skip
PATH_VALUES = [
    '"a.rs"', '"b/mod.rs"', '"../a.rs"', '"./b.rs"', '"../../../a.rs"', '"../../src/a.rs"', '"/a.rs"', '"/src/a.rs"',
    '"a//b.rs"', '"a.rs/"', '"x/../b.rs"', '""', 'r"a.rs"', 'b"a.rs"', '"a.rs"x', '"a.rs" b', '"\xc3\xa9.rs"',
    '"\xe9.rs"', '"\x00e9.rs"',
]  # fmt: skip
MODULE_NAMES = ["a", "b", "r#a", "a", "b", "lib", "main", "tests", "\xc3\xa9", "\xe9", ".", "/"]
ITEMS = [
    "fn f() {}", "fn g() { 1 }", "use a::{b, c};", "const A: B = B { c: 1 };", "const fn h() {}", "static A: B = {1};",
    "type A = B<{ 1 }>;", "impl A<{ 1 }, { 2 }> {}", "struct A;", ";", "m! { #[test] fn f() {} }", "mod a b;",
    "const unsafe fn u() {}", "const { 1 } fn c() {}", 'extern "C" {}', "mod (a);",
]  # fmt: skip
# Whole tokens and comments that hide, or only seem to hide, the end of an item.
EXPRESSIONS = [
    '"}"', '"\\"}"', '"\\\\"', 'r"\\"', 'r##"}"#"##', 'br#"{"#', 'cr"}"', 'c"}"', '"a"r"\\""', "'}'", "b'{'", "'\\''",
    "'''", "'\"'", "'\\u{7d}'", "'\xc3\xa9'", "'\xf0\x9f\xa6\x80'", "'a", "'r#a", "'r#\"}\"", 'r#r"\\""',
    '\xc3\xa9r"\\""', '\xc2\x85r"\\"', 'a\xe2\x80\xa8r"\\"', '\xc2\xa0r"\\""', "/* /* } */ } */", "/*/ } */", "// }\n",
    f"'\\a{'}' * 16}'", f"'\\a{'}' * 17}'", "'\n'", "'\\\n'", "'a'r\"\\\"\"",
]  # fmt: skip
LEADS = ["", " ", "\n", "\n", "\r\n", "\n// c\n", "/* c */", "\x0b", "\xc2\x85", "\xe2\x80\x8e", "\xe2\x80\xa9"]
HEADS = ["//! d\n", "/*! d */", "#![cfg(test)]", "#! [cfg(all(test))]", "#![allow(a)]", "#![test]", "\n"]
PREFIXES = [
    "\xef\xbb\xbf",
    "#!/bin/run\n",
    "#!/bin/run",
    "\xef\xbb\xbf#!a'\n",
    "#! /* c */ [a]",
    "#!//! d\n[a]",
    "#!/*\n",
]
TAILS = ["", "", "\n", "\n", "// end", "//! end"]
STRAY_PIECES = [*"'\"{}()#!;,>\\\0\x1c\xff", "/*", "*/", "//", "//!", "r#", "pub ", "mod "]


def make_item(random, depth):
    attributes = random.sample(ATTRIBUTES, random.choice([0, 0, 1, 1, 2]))
    name = random.choice(MODULE_NAMES)
    form = random.choice(["plain", "function", "declaration", "declaration", "inline"])
    if form == "function":
        text = f"fn f() {{ {random.choice(EXPRESSIONS)} }}"
    elif form == "declaration":
        text = f"mod {name};"
        while random.random() < 0.3:
            attributes.append(f"#[path = {random.choice(PATH_VALUES)}]")
    elif form == "inline" and depth < 3:
        text = f"mod {name} {{{make_scope(random, depth + 1)}}}"
    else:
        text = random.choice(ITEMS)
    return random.choice(LEADS) + "".join(attributes) + random.choice(["", "", "pub ", "pub(crate) "]) + text


def make_scope(random, depth):
    head = random.sample(HEADS, random.choice([0, 0, 0, 1, 2]))
    items = [make_item(random, depth) for _ in range(random.randrange(4))]
    return "".join(head + items) + random.choice(LEADS)


def make_source(random):
    source = make_scope(random, 0) + random.choice(TAILS)
    if random.random() < 0.15:
        source = random.choice(PREFIXES) + source
    if random.random() < 0.02:
        depth = random.choice([16, 17])
        source += "\n" + "mod a {" * depth + "#[test] fn f() {}" + "}" * depth
    if random.random() < 0.1:
        place = random.randrange(len(source) + 1)
        source = source[:place] + random.choice(STRAY_PIECES) + source[place:]
    return source


def make_declarations(random):
    """A source that has only modules."""
    source = random.choice([""] * 9 + ["#![cfg(test)]"])
    for _ in range(random.randrange(3)):
        path = random.choice(["", "", f"#[path = {random.choice(PATH_VALUES)}]"])
        item = f"{path} mod {random.choice(MODULE_NAMES)};"
        if random.random() < 0.3:
            item = f"mod {random.choice(MODULE_NAMES)} {{ {item} }}"
        source += random.choice(["", "#[cfg(test)]"]) + item
    return source


def make_versions(random):
    """Two sources that have some items in common, in any order."""
    items = [make_item(random, 0) for _ in range(5)]
    shared = ["".join(random.choices(items, k=random.randrange(5))) for _ in range(2)]
    return [make_source(random) + "\n" * bool(text) + text for text in shared]
