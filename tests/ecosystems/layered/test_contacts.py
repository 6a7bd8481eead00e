"""Which contacts the events of a traced run give."""

import json
from types import SimpleNamespace

import pytest

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import FILE, Entry, Tree, changed_paths
from tests.ecosystems.layered.test_changes import SYNTAXES
from verifier.ecosystems.interfaces import Comparison, RunRequest
from verifier.ecosystems.layered.contacts import reached
from verifier.ecosystems.layered.marks import marked, marked_files
from verifier.ecosystems.layered.text_reading import line_that_reads


def tree_of(files, objects):
    return Tree(objects, {path: Entry(FILE, objects.add("blob", text.encode())) for path, text in files.items()})


def request_for(own, other, test="test('t', () => {})"):
    objects = ObjectStore()
    tree = tree_of(own | {"a.test.js": test}, objects)
    other_tree = None if other is None else tree_of(other | {"a.test.js": test}, objects)
    changed = changed_paths(tree.files, other_tree.files) if other_tree else set(own)
    comparison = Comparison(tree=other_tree, build=None, changed=changed, is_test_file=lambda path: ".test." in path)
    unused = dict.fromkeys(("installation", "settings", "build", "config", "exact", "seed", "max_processes", "sides"))
    return RunRequest(tree=tree, tests=["a.test.js::t"], comparison=comparison, **unused)


def job_that(request, *, runs=False, reads=(), compiles=()):
    """Return the output of a job in which every mark `runs` or none does."""
    marks = [mark for file in marked_files(request, SYNTAXES).values() for mark in file.contacts] if runs else []
    events = [{"event": "mark", "id": mark} for mark in marks]
    events += [{"event": "accessed", "path": path} for path in reads]
    events += [{"event": "loaded", "path": path} for path in compiles]
    return SimpleNamespace(events=b"not an event\n" + "".join(json.dumps(event) + "\n" for event in events).encode())


def contacts(request, *, build=None, **in_tests):
    builds = [job_that(request, **build)] if build else []
    found = reached(job_that(request, **in_tests), request, SYNTAXES, builds).contacts
    return [" ".join((contact.how, contact.path, contact.name)).strip() for contact in found]


def test_only_a_changed_function_that_runs_is_called():
    request = request_for(
        {"a.js": "function f() { 1 } function g() {}"}, {"a.js": "function f() { 2 } function g() {}"}
    )
    assert contacts(request, runs=True) == ["called a.js f"]
    assert contacts(request, reads=["a.js"], compiles=["a.js"], build={"reads": ["a.js"]}) == []


def test_marking_leaves_the_side_and_its_store_alone():
    request = request_for({"a.js": "x = 1", "b.js": "// new"}, {"a.js": "x = 2", "b.js": "// old"})
    blobs = dict(request.tree.objects.blobs)
    tree = marked(request, SYNTAXES).tree
    assert changed_paths(tree.files, request.tree.files) == {"a.js"}
    assert tree.read("b.js") == b"// new"
    assert request.tree.objects.blobs == blobs


@pytest.mark.parametrize("path", ["a.js", "a.go", "a.rs", "A.java", "a.c"])
def test_a_comment_is_never_reached(path):
    request = request_for({path: "// new\n"}, {path: "// old\n"})
    everything = {"runs": True, "reads": [path], "compiles": [path]}
    assert contacts(request, build=everything, **everything) == []


def test_a_file_with_a_load_mark_counts_only_by_that():
    request = request_for({"a.js": "x = 1"}, {"a.js": "x = 2"})
    assert contacts(request, runs=True) == ["loaded a.js"]
    assert contacts(request, reads=["a.js"], build={"reads": ["a.js"]}) == []


def test_a_function_that_can_have_no_mark_counts_when_it_is_compiled():
    request = request_for({"a.rs": "const fn f() { 1 } fn g() {}"}, {"a.rs": "const fn f() { 2 } fn g() {}"})
    assert contacts(request, reads=["a.rs"]) == []
    assert contacts(request, build={"reads": ["a.rs"]}) == ["loaded a.rs"]
    assert contacts(request, compiles=["a.rs"]) == ["loaded a.rs"]
    assert contacts(request, runs=True) == ["loaded a.rs"]


def test_code_that_runs_in_the_build_is_loaded():
    request = request_for({"build.rs": "fn main() { 1 }"}, {"build.rs": "fn main() { 2 }"})
    assert contacts(request, build={"runs": True}) == ["loaded build.rs"]
    assert contacts(request, build={"reads": ["build.rs"]}) == []


def test_with_one_side_all_product_code_counts():
    assert contacts(request_for({"a.rs": "fn f() {}"}, None), runs=True) == ["called a.rs f"]


def test_a_deleted_file_is_met_on_the_side_that_has_it():
    assert contacts(request_for({}, {"a.js": "x = 1"}), runs=True, reads=["a.js"]) == []
    assert contacts(request_for({"a.js": "x = 1"}, {}), runs=True) == ["loaded a.js"]


@pytest.mark.parametrize(
    ("path", "own", "other", "in_tests", "in_build"),
    [
        ("data.json", "[1]", "[2]", "read", "read"),
        ("data.json", "[1]", "[ 1 ]", None, None),
        ("NEWS.md", "new", "old", "opened", "opened"),
        ("run.sh", "echo 1", "echo 2", "opened", "read"),
        ("package.json", '{"main": "a"}', '{"main": "b"}', "read", "read"),
        ("package.json", '{"main": "a", "description": "new"}', '{"main": "a"}', None, None),
        ("package.json", "[1]", "{", "read", "read"),
        ("Cargo.toml", '[features]\ndefault = ["a"]', "[features]\ndefault = []", "read", "read"),
        ("Cargo.toml", '[package]\nversion = "2"\nreadme = "a"', '[package]\nversion = "1"', None, None),
        ("go.mod", "go 1.22 // why", "go 1.22", None, None),
        ("pom.xml", "<a>\n <!-- why -->\n <version>2</version></a>", "<a><version>1</version></a>", None, None),
    ],
)
def test_files_without_marks(path, own, other, in_tests, in_build):
    request = request_for({path: own}, {path: other})
    assert contacts(request) == []
    assert contacts(request, reads=[path]) == ([f"{in_tests} {path}"] if in_tests else [])
    assert contacts(request, build={"reads": [path]}) == ([f"{in_build} {path}"] if in_build else [])


@pytest.mark.parametrize(("product", "how"), [("x = 1", "opened"), ("require('./schema')", "read")])
def test_data_that_only_a_test_names_is_opened(product, how):
    own, other = ({"a.js": product, "schema.json": text} for text in "12")
    assert contacts(request_for(own, other, "load('schema.json')"), reads=["schema.json"]) == [f"{how} schema.json"]


def test_a_test_that_reads_changed_source_as_text_needs_a_call():
    own, other = ({"a.js": f"x = {number}", "data.json": number} for number in "12")
    request = request_for(own, other, "assert.match(readFileSync('./a.js'), /1/)")
    assert contacts(request, runs=True, reads=["a.js", "data.json"]) == ["opened data.json"]


@pytest.mark.parametrize(
    ("test", "line"),
    [
        ("x\nfs.readFileSync(\n  join(__dirname, '../src/index.js'),\n)", 2),
        ("execSync('grep -q fixed src/index.js')", 1),
        ("import text from '../src/index.js?raw'", 1),
        ("import { readFile, cat } from '../src/index.js'", None),
        ("fs.readFileSync('fixtures/index.js')", None),
        ("fs.readFileSync('src/index.json')", None),
        ("spawnSync('node', ['src/index.js'])", None),
    ],
)
def test_reading_source_is_told_from_using_it(test, line):
    assert line_that_reads(test.encode(), ["src/index.js"]) == line
