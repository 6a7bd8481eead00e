"""Marked code builds under the strictest settings, keeps its line numbers, and says exactly what ran."""

import json
import subprocess

import pytest

from tests.ecosystems.contract import needs
from tests.ecosystems.layered.test_changes import SYNTAXES
from verifier.ecosystems.layered.marks import mark_file
from verifier.ecosystems.layered.syntax import syntax_for

pytestmark = pytest.mark.slow


def run_marked(folder, files, *commands):
    """Mark every function of the files, run the commands, and return the last one's output and what ran, in order."""
    contacts = {}
    for path, source in files.items():
        syntax = syntax_for(path, SYNTAXES)
        marked = mark_file(path, source.encode(), None, syntax, "/dev/stderr")
        (folder / path).write_bytes(marked.content)
        contacts |= marked.contacts
    for command in commands:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stdout + done.stderr
    ran = [contacts[json.loads(line)["id"]] for line in done.stderr.splitlines()]
    return done.stdout.split(), [contact.name or contact.path for contact in ran]


JAVASCRIPT = """\
#!/usr/bin/env node
'use strict'
class Base { constructor(n) { this.n = n } }
class Child extends Base {
  constructor() { super(1) }
  get value() { return this.n }
  static field = () => ({ a: 1 })
}
function strict() { 'use strict'
  return this === undefined }
function* counted() { yield 1 }
const curried = a => async b => a + b
function unused() {}
for (let i = 0; i < 1000; i++) new Child().value
console.log(Child.field().a, strict(), [...counted()][0], new Error().stack.match(/:(\\d+):/)[1])
console.log(require('vm').runInNewContext(`(${unused})()`))
curried(1)(2)
const last = () => 1"""


@needs("node")
@pytest.mark.parametrize("preload", ["", "delete process.getBuiltinModule"], ids=["new node", "old node"])
def test_javascript(tmp_path, preload):
    (tmp_path / "preload.js").write_text(preload)
    printed, ran = run_marked(tmp_path, {"a.js": JAVASCRIPT}, ["node", "-r", "./preload.js", "a.js"])
    assert printed == ["1", "true", "1", "15", "undefined"]
    assert ran == [
        *("a.js", "Base.constructor", "Child.constructor", "Child.value", "Child.field"),
        *("strict", "counted", "curried", "curried.<anonymous>"),
    ]


GO = """\
package main // import "example.org/a"

import ("fmt"; "runtime")

type List[T any] struct{}

func (l *List[T]) Len() int { return 0 }

var table = func() int { return 1 }()

func unused() {}

func main() {
	for i := 0; i < 1000; i++ { new(List[int]).Len() }
	_, _, line, _ := runtime.Caller(0)
	fmt.Println(table, line)
} // no line end"""


@needs("go")
def test_go(tmp_path):
    printed, ran = run_marked(tmp_path, {"a.go": GO}, ["go", "build", "a.go"], ["./a"])
    assert printed == ["1", "15"]
    assert ran == ["<anonymous>", "a.go", "main", "List.Len"]


RUST_LIBRARY = """\
#![no_std]
#![deny(warnings)]
#![forbid(unsafe_code, rust_2018_idioms, unused_qualifications, unused_results)]
pub const fn constant() -> u32 { 1 }
pub const ONE: u32 = constant();
pub trait Value { fn get(&self) -> u32 { *&ONE } }
impl Value for u8 {}
pub fn documented() -> [u32; 1] {
    //! Inner documentation.
    #![allow(clippy::all)]
    [line!()]
}
macro_rules! define { ($name:ident) => { pub fn $name() {} } }
define!(made);
pub fn unused() {}
"""
RUST_MAIN = """\
extern crate library;
use library::Value;
fn main() {
    for _ in 0..1000 { library::made(); 0u8.get(); }
    println!("{}", library::documented()[0]);
}
"""


@needs("rustc")
def test_rust(tmp_path):
    printed, ran = run_marked(
        tmp_path,
        {"library.rs": RUST_LIBRARY, "main.rs": RUST_MAIN},
        ["rustc", "--edition=2021", "--crate-type=lib", "library.rs"],
        ["rustc", "--edition=2015", "-L.", "main.rs"],
        ["./main"],
    )
    assert printed == ["11"]
    assert ran == ["main", "Value.get", "documented"]


JAVA = """\
public class Main {
    interface Shape { default int sides() { return 0; } int area(); }
    record Point(int x) { Point { assert x > 0; } }
    enum Kind { A { int size() { return 1; } }; int size() { return 0; } }
    Main() { this(1); }
    Main(int n) { super(); }
    static void unused() {}
    public static void main(String[] args) {
        for (int i = 0; i < 1000; i++) { new Point(Kind.A.size()); }
        new Main();
        Shape shape = () -> 1;
        System.out.println(shape.sides() + " " + new Throwable().getStackTrace()[0].getLineNumber());
    }
} // no line end"""


@needs("javac", "java")
def test_java(tmp_path):
    build = ["javac", "-Xlint:all", "-Werror", "Main.java"]
    printed, ran = run_marked(tmp_path, {"Main.java": JAVA}, build, ["java", "Main"])
    assert printed == ["0", "12"]
    assert ran == ["Main.main", "Main.Kind.A.size", "Main.Point.Point", "Main.Main", "Main.Main", "Main.Shape.sides"]


C_FILES = {
    "a.h": "#ifndef A_H\n#define A_H\nstatic __inline__ int twice(int n) { return 2 * n; }\n#endif\n",
    "names.h": "X(first)\nX(second)\n",
    "a.c": """\
\ufeff#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include "a.h"
#include "a.h"
#define X(name) name,
enum names {
#include "names.h"
    count };
int unused(void);
int unused(void) { return 0; }
int main(void) {
    int i, sum = 0;
    errno = 7;
    for (i = 0; i < 1000; i++) sum += twice(1);
    printf("%d %d %d %d", sum, count, errno, __LINE__);
    return 0;
}
""",
}
STRICT = ["-Wall", "-Wextra", "-Wshadow", "-Wredundant-decls", "-pedantic", "-Werror", "-O2"]


@needs("gcc")
def test_c(tmp_path):
    build = ["gcc", "-std=c89", "-Wmissing-prototypes", "-Wnested-externs", *STRICT, "a.c"]
    printed, ran = run_marked(tmp_path, C_FILES, build, ["./a.out"])
    assert printed == ["2000", "2", "7", "16"]
    assert sorted(ran) == ["a.c", "a.h", "main", "twice"]


CPP = """\
#define EXPORT
#define MY_CONSTEXPR constexpr
constexpr int one() { return 1; }
MY_CONSTEXPR int two() { return 2; }
class EXPORT Plain { public: int n; };
namespace n {
template <class T> struct Box {
    Box(T t) : held(t) {}
    Box(const Box &) = default;
    const T &operator*() const noexcept { return held; }
    T held;
};
}
int main() { static_assert(one() + two() == 3, ""); return *n::Box<int>([] { return 0; }()); }
"""


@needs("g++")
def test_cpp(tmp_path):
    _, ran = run_marked(tmp_path, {"a.cpp": CPP}, ["g++", "-std=c++11", *STRICT, "a.cpp"], ["./a.out"])
    assert ran == ["a.cpp", "main", "n.Box.Box", "n.Box.operator*"]
