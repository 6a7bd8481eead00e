import json
from datetime import UTC, datetime

import pytest

from exhibit_format.errors import UsageError
from verifier.batch import cells
from verifier.batch.manifest import read_manifest
from verifier.ecosystems.options import EnvironmentOptions
from verifier.pack.request import PackRequest

PLAIN = 'id,repo,fixed,test,python,claim\na,shop,1234e56,"t.py::x[1, 2]",3.10,Café\nb,shop,main,,,\n'
ROWS = [
    {"id": "a", "repo": "shop", "fixed": "1234e56", "tests": ["t.py::x[1, 2]"], "python": "3.10", "claim": "Café"},
    {"id": "b", "repo": "shop", "fixed": "main", "tests": None},
]
SEMICOLONS = "ID ; Repo;Fixed;Tests;Python;Claim;\r\na; shop;1234e56;t.py::x[1, 2];3,10;Café;\r\n;;;\r\nb;shop;main\r\n"
SAVED = {
    "mark-and-crlf": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old-mac": PLAIN.replace("\n", "\r").encode(),
    "windows-1252": PLAIN.encode("cp1252"),
    "semicolons": SEMICOLONS.encode(),
    "sep-line": f"sep=;\r\n{SEMICOLONS}".encode(),
    "utf-16-tabs": SEMICOLONS.replace(";", "\t").encode("utf-16"),
    "title-and-blank-rows": f"Our fixes,,\n\n{PLAIN}\n,,,\n".encode(),
    "utf-16-without-mark": PLAIN.encode("utf-16-be"),
    "markdown-fence": f"```csv\n{PLAIN}```\n".encode(),
    "comment-with-a-quote": PLAIN.replace("\nb,", '\n# on hold,"ask Bo\nb,').encode(),
    "guarded-number": PLAIN.replace("3.10", '"=""3.10"""').encode(),
    "json": json.dumps(ROWS, indent=2).encode("utf-16"),
    "json-numbers": json.dumps(ROWS).replace('"3.10"', "3.10").replace('"1234e56"', "1234e56").encode(),
    "json-wrapped": json.dumps({"fixes": ROWS}).encode(),
    "json-by-name": json.dumps({row["id"]: {k: v for k, v in row.items() if k != "id"} for row in ROWS}).encode(),
    "json-commented": f"// ours\n{json.dumps(ROWS)}".encode(),
    "json-lines": "\r\n\r\n".join(map(json.dumps, ROWS)).encode("utf-8-sig"),
}


@pytest.fixture
def read(tmp_path):
    def read(data, **defaults):
        (tmp_path / "fixes.txt").write_bytes(data.encode() if isinstance(data, str) else data)
        return read_manifest(tmp_path / "fixes.txt", PackRequest(**defaults))

    return read


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_fixes(read, form):
    fixes = read(SAVED[form]).fixes
    assert fixes == read(PLAIN).fixes
    assert fixes[0].request == PackRequest(
        repo="shop",
        fixed="1234e56",
        tests=("t.py::x[1, 2]",),
        claim="Café",
        environment=EnvironmentOptions(python="3.10"),
    )


@pytest.mark.parametrize(
    ("reader", "cell", "expected"),
    [
        (
            cells.test_ids,
            "a.py::t[x, y; z],b.py::u[1]; c.py d.py::v",
            ("a.py::t[x, y; z]", "b.py::u[1]", "c.py", "d.py::v"),
        ),
        (cells.test_ids, "a.py::t[[1], [2]] a.py::t[a] b]", ("a.py::t[[1], [2]]", "a.py::t[a] b]")),
        (cells.test_ids, "a.py::t[1]\r\nmy tests/b.py", ("a.py::t[1]", "my tests/b.py")),
        (cells.test_ids, '["a.py::t[x, y]"]', ("a.py::t[x, y]",)),
        (cells.test_ids, "['a.py::t', \"b.py::u[']\"]", ("a.py::t", "b.py::u[']")),
        (cells.test_ids, "['a.py::t'\n 'b.py::u']", ("a.py::t", "b.py::u")),
        (
            cells.requirements,
            "a[x,y]>=1,<2, b; os_name == 'posix';c d",
            ("a[x,y]>=1,<2", "b; os_name == 'posix'", "c", "d"),
        ),
        (cells.requirements, "attrs >= 20; python_dateutil", ("attrs >= 20", "python_dateutil")),
        (cells.arguments, "-m 'not slow'", ("-m", "not slow")),
        (cells.variables, "A=x,y=z; B=two words C=", {"A": "x,y=z", "B": "two words", "C": ""}),
        (cells.variables, {"A": "1"}, {"A": "1"}),
        (cells.moment, "1700000000000", datetime(2023, 11, 14, 22, 13, 20, tzinfo=UTC)),
        (cells.flag, "FALSE", False),
    ],
)
def test_a_cell(reader, cell, expected):
    assert reader(cell) == expected


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("repo,Reruns\n\nshop,many\n", "row 3, column 'Reruns': it takes a whole number"),
        ("repo,fixed\nshop,1.23E+56\n", "row 2, column 'fixed': a spreadsheet has turned"),
        ("repo,python\nshop,3.1\n", "row 2, column 'python': a spreadsheet may have"),
        ("repo,exclude-newer\nshop,01/02/2024\n", "row 2, column 'exclude-newer': it takes a date"),
        ("repo,test\nshop,a.py::t[1,2]\n", "row 2: it has 3 cells"),
        ('repo,claim\nshop,"open\nshop,b\n', "row 2: a double quote is never closed"),
        ("id,repo\na,shop\na,shop\n", "row 3: the id 'a' is also that of row 2"),
        ("repo,fixed,Fixed\nshop,a,b\n", "column 'Fixed': an earlier column says otherwise"),
        ("id,repo\nTotal,\n", "row 2: it names no code"),
        ("repo,patch\nshop,diff\n", "row 2: it has a patch but nothing to apply it to"),
        ('{"repo": "a"}\n{"repo": }\n', "line 2, column 10: this is not valid JSON"),
        ('{"repo": "a"}\n\n{"repo": ["a"]}\n', "line 3, column 'repo': it takes one piece of text"),
        ('{"repo": "a", "repo": "b"}', "the key 'repo' is there twice"),
        ('{"repo": "a", "reruns": Infinity}', "column 'reruns': it takes a whole number"),
        ("repo,fixed\nshop,a\nfixed,repo\nb,shop\n", "row 3: it is a second header"),
        (b"repo,claim\nshop,\x81\n", "is not text in a known encoding"),
        (PLAIN.encode("utf-16")[:-1], "is not text in a known encoding"),
        ("[1]", "entry 1: a fix has to be an object"),
        ("shop,4f2a9c1\n", "has no header"),
        ("repo,fixed\n", "lists no fixes"),
        ("", "lists no fixes"),
        ("PK\3\4", "is a workbook"),
    ],
)
def test_a_mistake_is_named_with_its_place(read, text, said):
    with pytest.raises(UsageError) as caught:
        read(text)
    assert (caught.value.reason, said in caught.value.message) == ("bad-manifest", True), caught.value


def test_an_unknown_column_gets_a_note(read):
    assert read("repo,fixd,owner\nshop,a,me\n").notes == [
        "the column 'fixd' is ignored; did you mean fixed?",
        "the column 'owner' is ignored",
    ]


def test_names_are_given_made_plain_or_made_up(read):
    manifest = read(f"id,repo,fixed\nBug #12,x,a\n,../shop.git,{'ab' * 20}\n,shop,{'ab' * 20}\n")
    assert [fix.name for fix in manifest.fixes] == ["Bug-12", "shop-abababababab", "shop-abababababab-2"]
    assert "'Bug #12' becomes Bug-12" in manifest.notes[0]


def test_a_row_overrides_the_options_and_its_digest_follows_both(read):
    text = "repo,reruns,env\nshop,2,B=row\nshop,,\n"
    own, plain = read(text, reruns=7, env={"A": "1", "B": "2"}).fixes
    assert (own.request.reruns, own.request.env, plain.request.reruns) == (2, {"A": "1", "B": "row"}, 7)
    again = read(text, reruns=8, env={"B": "2", "A": "1"}).fixes
    assert (again[0].digest == own.digest, again[1].digest == plain.digest) == (True, False)


def test_a_swe_bench_row_keeps_its_patch_and_not_the_image_of_the_harness(read):
    row = {"instance_id": "o__n-1", "repo": "o/n", "base_commit": "abc", "patch": " a\r\n \n", "image": "sweb.eval"}
    manifest = read(json.dumps(row | {"FAIL_TO_PASS": '["t.py::a"]', "PASS_TO_PASS": "[]", "problem_statement": "Hm"}))
    [fix] = manifest.fixes
    assert (fix.name, fix.patches.code, manifest.notes) == ("o__n-1", b" a\r\n \n", [])
    assert fix.request == PackRequest(repo="o/n", buggy="abc", tests=("t.py::a",), claim="Hm")


def test_a_quoted_cell_is_neither_a_comment_nor_a_fence(read):
    manifest = read('claim,repo\n"# KeyError\n```\n# stock\n```",shop\n')
    assert [fix.request.claim for fix in manifest.fixes] == ["# KeyError\n```\n# stock\n```"]
    assert manifest.notes == []


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("claim,repo\n# KeyError,shop\nplain,shop\n", "ignored as a comment: row 2"),
        ('claim,repo\n"# on hold, for now",\nplain,shop\n', "ignored as a comment: row 2"),
        ("buggy,fixed\na,b\nbuggy,fixed\n", "repeat of the header: row 3"),
        ('{"repo": "shop", "reruns": NaN, "claim": NaN}', "NaN is read as an empty cell"),
        ('{"python": "3.9", "fixes": [{"repo": "shop"}]}', "beside the list of fixes is ignored: 'python'"),
    ],
)
def test_what_is_passed_over_is_noted(read, text, said):
    manifest = read(text)
    assert len(manifest.fixes) == 1
    [note] = manifest.notes
    assert said in note
