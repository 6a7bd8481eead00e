import pytest

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import FILE, Entry, Tree
from exhibit_format.model.records import Trace
from verifier.ecosystems.python.analysis.drift.comparison import compare, find_roots
from verifier.ecosystems.python.analysis.drift.project import Layout, Project
from verifier.reuse.drift_delta import apply_delta, make_delta

TEST = "tests/test_it.py"
SHOP = {
    TEST: "from shop import total\ndef test_it(bill): assert total(bill)\ndef test_other(): assert 1\n",
    "tests/conftest.py": (
        "import pytest\n@pytest.fixture\ndef bill(net): return net\n"
        "@pytest.fixture(name='net')\ndef make_net(): return 100\n@pytest.fixture\ndef spare(): return 2\n"
    ),
    "shop/__init__.py": "from .bills import *\n",
    "shop/bills.py": (
        "from . import rates as r\nfrom math import floor\n"
        "def total(net): return net + tax(net)\ndef tax(net): return floor(net * r.VAT['eu'])\ndef refund(): return 3\n"
    ),
    "shop/rates.py": "VAT = {'eu': 0.2}\nOTHER = 5\n",
}


def project(files, layout):
    objects = ObjectStore("sha1")
    entries = {path: Entry(FILE, objects.add("blob", text.encode())) for path, text in files.items()}
    return Project(Tree(objects, entries), layout)


def drift(old, new, *, called=None, loaded=(), depth=3, test="test_it", qualified=True):
    layout = Layout()
    before, after = project(old, layout), project(new, layout)
    trace = Trace(side="fixed", tree="0" * 40, called=called or {}, loaded=loaded)
    roots = find_roots(before, [f"{TEST}::{test}"], trace, qualified=qualified)
    found = compare(before, after, roots, depth, lambda path: path.startswith("tests/"))
    delta = make_delta(found.old.nodes, found.new.nodes, exhibit="", side="fixed", depth=depth)
    assert apply_delta(found.old.nodes, delta) == found.new.nodes
    return found


def edited(files, old, new):
    [path] = [path for path, text in files.items() if old in text]
    return files | {path: files[path].replace(old, new)}


def changes(found):
    return {(each.symbol or each.path, each.change) for each in found.changed}


def suspects(found):
    return {name for each in found.unknown for name in each.suspects}


def using(source, expression="m.f()"):
    return {TEST: f"import m\ndef test_it(): assert {expression}\n", "m.py": source}


def test_a_constant_three_steps_away_is_reported_with_its_path():
    [change] = drift(SHOP, edited(SHOP, "0.2", "0.3")).changed
    assert (change.path, change.symbol, change.kind) == ("shop/rates.py", "VAT", "constant")
    assert change.via == (f"{TEST}::test_it", "shop/bills.py::total", "shop/bills.py::tax", "shop/rates.py::VAT")


def test_depth_counts_from_what_ran():
    new = edited(SHOP, "0.2", "0.3")
    short = drift(SHOP, new, depth=2)
    assert not short.changed
    assert [each.symbol for each in short.old.beyond] == ["VAT"]
    assert changes(drift(SHOP, new, depth=1, called={"shop/bills.py": ("tax",)})) == {("VAT", "modified")}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("OTHER = 5", "OTHER = 6"),
        ("return 3", "return 4"),
        ("return 2", "return 4"),
        ("assert 1", "assert 2"),
        ("VAT = {'eu': 0.2}", '"""Rates."""\n\n# why\nVAT = {\n    u"eu": .20,\n}\n"About VAT."'),
        ("def total(net): return net + tax(net)", 'def total(net,):\n  """Sum."""\n  return (net+tax(net))'),
        ("from . import rates as r", "import os\nimport shop.rates as r"),
        ("from .bills import *", "from shop.bills import total"),
    ],
)
def test_unrelated_edits_and_respellings_are_no_change(old, new):
    found = drift(SHOP, edited(SHOP, old, new), loaded=tuple(SHOP))
    assert (found.changed, found.unknown) == ([], [])


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("import floor", "import ceil as floor", {("tax", "rebound")}),
        ("return 100", "return 0", {("make_net", "modified")}),
        ("OTHER = 5", "VAT['eu'] = 1", {("VAT", "modified")}),
        ("OTHER = 5", "if OTHER:\n  VAT.clear()", {("VAT", "modified")}),
        ("def refund()", "def floor(x)", {("floor", "added"), ("tax", "rebound")}),
        ("VAT = {", "TAX = {", {("VAT", "removed"), ("tax", "rebound")}),
        ("def test_it(", "def test_renamed(", {("test_it", "removed")}),
        ("fixture\ndef spare", "fixture(autouse=True)\ndef spare", {("spare", "modified"), ("test_it", "rebound")}),
        ("import *", "import *\nfrom . import rates\nrates.VAT = {}", {("<module>", "added")}),
    ],
)
def test_what_counts_as_a_change(old, new, expected):
    assert changes(drift(SHOP, edited(SHOP, old, new), loaded=tuple(SHOP))) == expected


@pytest.mark.parametrize(
    ("source", "symbol"),
    [
        ("K = 1\ndef f(x=K): return x", "K"),
        ("def d(g): return 1\n@d\ndef f(): pass", "d"),
        ("class A:\n  K = 1\nclass B(A):\n  def g(self): return self.K\ndef f(): return B().g()", "A.K"),
        ("class A:\n  def g(self): return self.K\nclass B(A):\n  K = 1\ndef f(): return B().g()", "B.K"),
        ("class A:\n  def __init__(self): self.x = 1\ndef f(): return A()", "A.__init__"),
        ("class A:\n  K = 1\ndef f(): return getattr(A, 'K')", "A.K"),
        ("import enum\nclass A(enum.Enum):\n  K = 1\ndef f(): return list(A)", "A.K"),
        ("K = 1\ndef f():\n  from m import K as k\n  return k", "K"),
        ("K = 1\ndef f(): return [K for K in K]", "K"),
        ("K = 1\ndef f():\n  global K\n  K += 2", "K"),
        ("import os\nif os.x > 1:\n  def f(): pass", "f"),
        ("import os\nif os.x > 1:\n  from a import g\nelse:\n  from b import g\ndef f(): g()", "g"),
    ],
)
def test_references_that_are_followed(source, symbol):
    assert changes(drift(using(source), using(source.replace("1", "7")))) == {(symbol, "modified")}


@pytest.mark.parametrize(
    "source", ["K = 1\ndef f(K): return K", "class A:\n  K = 1\n  def g(self): return 1\ndef f(): return A()"]
)
def test_what_is_shadowed_or_unused_is_not_followed(source):
    assert not drift(using(source), using(source.replace("1", "7"))).changed


def test_the_order_of_fields_counts():
    source = "import dataclasses\n@dataclasses.dataclass\nclass f:\n  {}: int\n  {}: int"
    assert changes(drift(using(source.format("a", "b")), using(source.format("b", "a")))) == {("f", "modified")}


@pytest.mark.parametrize(("name", "qualified"), [("A.g.<locals>.inner", True), ("inner", False), ("g", False)])
def test_the_trace_finds_what_no_reference_names(name, qualified):
    source = "K = 1\nclass A:\n  def g(self):\n    def inner(): return K\ndef f(): pass"
    [change] = drift(
        using(source), using(source.replace("1", "7")), called={"m.py": (name,)}, qualified=qualified
    ).changed
    assert change.via == (f"{TEST}::test_it", "...", "m.py::A.g", "m.py::K")


def test_an_inherited_test_and_its_set_up():
    base = "class Base:\n  def setUp(self): self.x = 1\n  def test_it(self): assert 2\n"
    files = {TEST: "from base import Base\nclass TestIt(Base): pass\n", "tests/base.py": base}
    found = drift(files, files | {"tests/base.py": base.replace("1", "3").replace("2", "4")}, test="TestIt::test_it[a]")
    assert changes(found) == {("Base.setUp", "modified"), ("Base.test_it", "modified")}


def test_data_counts_only_if_it_was_loaded():
    old, new = (SHOP | {"rates.csv": text, "README": text} for text in "ab")
    assert changes(drift(old, new, loaded=("rates.csv",))) == {("rates.csv", "modified")}


@pytest.mark.parametrize(
    ("files", "suspect"),
    [
        (using("K = 1\ndef f(n): return globals()[n]"), "m.py::K"),
        (using("K = 1", "getattr(m, input())"), "m.py::K"),
        (using("class f:\n  K = 1\n  def __call__(self, n): return getattr(self, n)"), "m.py::f.K"),
        (using("import importlib\ndef f(n): importlib.import_module(n)") | {"p.py": "K = 1"}, "p.py::K"),
        (using("def f(): return 1 ?? 2"), "m.py"),
        (using("from p._fast import f") | {"p/__init__.py": "", "p/_fast.c": "1"}, "p/_fast.c"),
    ],
)
def test_what_cannot_be_followed_is_unknown_and_matters_if_something_changed_behind_it(files, suspect):
    same = drift(files, files)
    assert same.unknown
    assert not suspects(same)
    found = drift(files, edited(files, "1", "7"))
    assert (found.changed, suspects(found)) == ([], {suspect})


def test_a_file_that_no_longer_parses_is_unknown_and_not_removed():
    found = drift(SHOP, edited(SHOP, "OTHER = 5", "OTHER ?= 5"))
    assert (found.changed, suspects(found)) == ([], {"shop/rates.py"})


def test_circles_end():
    files = using("from n import *\nfrom n import f, B\nclass A(B): pass", "m.f(m.A().x)")
    files["n.py"] = "from m import *\nfrom m import f, A\nclass B(A): pass"
    assert "m.f is declared in no Python source" in [each.why for each in drift(files, files).unknown]


def test_an_attribute_of_self_is_not_sought_in_unrelated_classes():
    source = "class A:\n  def __init__(self): self.go = 0\nclass B:\n  def go(self): return 1\ndef f(): return A(), B()"
    assert not drift(using(source), using(source.replace("1", "7"))).changed


def test_annotations_count_but_come_last_and_stubs_for_type_checkers_do_not():
    old = "class A: pass\ndef g(): return 1\ndef f(x): return g(), A()"
    new = "class A:\n  if TYPE_CHECKING:\n    def __len__(self): ...\ndef g(): return 2\ndef f(x: int): return g(), A()"
    found = [(each.symbol, each.detail) for each in drift(using(old), using(new)).changed]
    assert found == [("g", None), ("f", "only its annotations differ")]


def test_a_blind_spot_does_not_suspect_what_is_out_of_play():
    source = "class f:\n  def idle(self): return 1\n  def __call__(self, n): return getattr(self, n)"
    assert not suspects(drift(using(source), using(source.replace("1", "7")), called={"m.py": ("f.__call__",)}))
    files = using("def f(text): exec(text)")
    assert not suspects(drift(files, files | {"docs/conf.py": "title = 1"}))


def test_a_class_inside_a_function_binds_its_own_names():
    files = using("def f():\n  class Schema:\n    name = 1\n  return Schema")
    assert not drift(files, files).unknown
