"""What differs in meaning between two versions of a source file."""

import pytest

from verifier.ecosystems.go.syntax import SYNTAXES as GO
from verifier.ecosystems.junit.syntax import SYNTAXES as JUNIT
from verifier.ecosystems.layered.changes import compare
from verifier.ecosystems.layered.syntax import syntax_for
from verifier.ecosystems.node.syntax import SYNTAXES as NODE
from verifier.ecosystems.rust.syntax import SYNTAXES as RUST

SYNTAXES = (*NODE, *GO, *RUST, *JUNIT)
TOP = "<top level>"


def differences(ending, own, other):
    change = compare(own.encode(), None if other is None else other.encode(), syntax_for(ending, SYNTAXES))
    names = [change.functions[position].name for position in sorted(change.changed)]
    return [*names, TOP] if change.top_level else names


@pytest.mark.parametrize(
    ("ending", "one", "other"),
    [
        (".js", "function f(a) { return a }", "/** Doc. */\r\nfunction f(\r\n  a,\r\n) {\r\n  return (a); // why\r\n}"),
        (".js", "x = {'a': 'it\\'s', b: [1, 2]}", 'x = {a: "it\'s", b: [1, 2,],};'),
        (".js", "f(a => a)\n;[1].map(g)", "f((a) => a);\n[1].map(g);"),
        (".js", "class A { x = 1; f() {} g() {} }", "class A {\n x = 1\n g() {}\n f() {}\n}"),
        (".js", "exports.version = '1.2.3'", "exports.version = '1.2.4'"),
        (".js", "import {a} from 'a'", "import {b, a} from 'a'; import c from 'c'"),
        (".js", "function f(a: ?T) { return 1 }", "// @flow\nfunction f(a: ?T) { /* why */ return 1 }"),
        (".jsx", "x = <a>b c</a>", "x = (\n <a>\n  {/* why */}\n  b\n  c\n </a>\n)"),
        (".ts", "function f(a, b) { return g(a).c }", "function f<T>(a: T, b?: 1): T { return (g<T>(a) as U)!.c }"),
        (".ts", "export const a = 1", "import type {T} from 't'; export interface I {}; export const a: T = 1"),
        (".ts", "class A { x = 1; f() {} }", "class A implements I { private readonly x = 1; override f(): void {} }"),
        (".ts", "export {a}", "export type T = 1; export type {U} from 'u'; declare const b: 1; export {a, type V}"),
        (".tsx", "x = <a b={c}/>", "x = <a b={c satisfies D} />"),
        (
            ".go",
            "package a\nfunc F() { g(1); h() }",
            "// Doc.\npackage a\n\nfunc F() {\n\tg(\n1,\n) // why\n\th()\n}\n",
        ),
        (".go", 'package a\nconst Version = "1.2.3"', 'package a\n//go:generate x\nconst Version = "1.3.0"'),
        (".go", 'package a\nimport "os"', 'package a\nimport (\n"fmt"\n"os"\n)'),
        (
            ".rs",
            "fn f() { m![1, 2] }",
            '//! Doc.\n/// Doc.\n#[doc = "a"]\n#[allow(x)]\nfn f() { /* a /* b */ */ m![1, 2,] }',
        ),
        (".rs", "fn f() {}", "fn f() {}\n#[cfg(test)]\nmod tests { #[test] fn t() {} }"),
        (".rs", "use a::b;\nuse a::c;", "use a::{c, b, d};"),
        (".rs", "fn f() { match a { _ => {} } }", "fn f() { match a { _ => {}, } }"),
        (".java", "class A { void f() {} }", "import a.B;\n/** Doc. */ class A {\n@Override void f() { // why\n} }"),
        (".java", "enum E { A, B }", "enum E { A, B, }"),
        (".java", "class A { void f(int a) {} void f() {} }", "class A { void f() {} void f(int a) {} }"),
        (".c", "#define A(x) (x+1)\n", "/* why */\n#  define A(x) (x + \\\n 1) // why\n"),
        (".c", "API int f(void) ATTR { EACH(a) { g(); } }", "API int\nf(void) ATTR {\n/* why */ EACH(a) { g(); } }"),
        (".h", '#define LIB_VERSION "1.2.3"\n', '#define LIB_VERSION "1.2.4"\n'),
    ],
)
def test_comments_layout_types_and_versions_are_no_change(ending, one, other):
    assert differences(ending, one, other) == []
    assert differences(ending, other, one) == []


@pytest.mark.parametrize(
    ("ending", "own", "other", "expected"),
    [
        (".js", "function f() { return\n1 }", "function f() { return 1 }", ["f"]),
        (".js", "x = (a + b) * c", "x = a + b * c", [TOP]),
        (".js", "x = [a, , ]", "x = [a, ]", [TOP]),
        (".js", "x = `a ${b} `", "x = `a ${b}`", [TOP]),
        (".js", "x = '// a'", "x = '// b'", [TOP]),
        (".js", "x = 'a'", "x = a", [TOP]),
        (".js", "for (;a;) b", "for (;;a) b", [TOP]),
        (".js", "const MIN_VERSION = '1.2.3'", "const MIN_VERSION = '1.2.4'", [TOP]),
        (".js", "(function () { function f() { a } })()", "(function () { function f() { b } })()", ["<anonymous>.f"]),
        (".js", "function f() { g(() => 1) }", "function f() { g(() => 2) }", ["f.<anonymous>"]),
        (".js", "a(() => 1); b(() => 2)", "a(() => 2); b(() => 1)", ["<anonymous>"]),
        (".js", "a(() => 0); b(() => 1); c(() => 2)", "b(() => 1); c(() => 2)", ["<anonymous>", TOP]),
        (".js", "A.prototype.f = function () { a }", "A.prototype.f = function () { b }", ["A.prototype.f"]),
        (".js", "const o = { f: () => 1, g() { a } }", "const o = { f: () => 2, g() { b } }", ["o.f", "o.g"]),
        (".js", "function f() {} function unused() {}", "function f() {}", ["unused"]),
        (".js", "import a from 'a'", "import a from 'b'", [TOP]),
        (".js", "import 'polyfill'", "", [TOP]),
        (".js", "function f() {}", None, ["f", TOP]),
        (".js", "// only a comment", None, []),
        (".ts", "class A { constructor(private a) {} }", "class A { constructor(a) {} }", ["A.constructor"]),
        (".ts", "enum E { A = 1 }", "enum E { A = 2 }", [TOP]),
        (".ts", "class A { @a f() {} }", "class A { @b f() {} }", ["A.f"]),
        (".ts", "x = a ? b : !c", "x = a ? b : c", [TOP]),
        (".go", "package a\nfunc (t *T[K]) F() { a() }", "package a\nfunc (t *T[K]) F() { b() }", ["T.F"]),
        (".go", "//go:build linux\n\npackage a", "//go:build darwin\n\npackage a", [TOP]),
        (".go", "package a\n//go:embed a\nvar s string", "package a\n//go:embed b\nvar s string", [TOP]),
        (".go", 'package a\n// #define A 1\nimport "C"', 'package a\n// #define A 2\nimport "C"', [TOP]),
        (".go", 'package a\nimport _ "image/png"', "package a", [TOP]),
        (".go", "package a\ntype T struct { A int `a` }", "package a\ntype T struct { A int `b` }", [TOP]),
        (".rs", "impl From<A> for B { fn from() { a } }", "impl From<A> for B { fn from() { b } }", ["B.From<A>.from"]),
        (".rs", "fn f() -> T { a }", "fn f() -> T { a; }", ["f"]),
        (".rs", "fn f() { m![0; 2] }", "fn f() { m![0, 2] }", ["f"]),
        (".rs", "#[inline] fn f() {}", "", ["f"]),
        (".rs", "macro_rules! m { ($($a:tt),*) => {} }", "macro_rules! m { ($($a:tt);*) => {} }", [TOP]),
        (".rs", "macro_rules! m { ($($a:tt),*) => {} }", "macro_rules! m { ($($a:tt)*) => {} }", [TOP]),
        (".rs", "pub use a::b;", "", [TOP]),
        (".rs", "fn f() {}\n#[cfg(test)]\nmod tests { fn t() {} }", None, ["f", TOP]),
        (".java", "class A { class B { B() { a(); } } }", "class A { class B { B() { b(); } } }", ["A.B.B"]),
        (".java", "class A { static int a = 1; }", "class A { static int a = 2; }", [TOP]),
        (".c", "char *f(void) { return a; }", "char *f(void) { return b; }", ["f"]),
        (".c", "#define A 1\n", "#define A 2\n", [TOP]),
        (".cpp", "namespace n { int A::f() { return 1; } }", "namespace n { int A::f() { return 2; } }", ["n.A.f"]),
    ],
)
def test_a_change_belongs_to_the_innermost_function(ending, own, other, expected):
    assert differences(ending, own, other) == expected


def test_deep_nesting_is_no_problem():
    chain = " + a" * 20_000
    assert differences(".js", f"function f() {{ return 1{chain} }}", f"function f() {{ return 2{chain} }}") == ["f"]
