"""The rules that are written to be cheap on deep trees give the answers of their plain statements.

Round trips and git's tree ids are in tests/format.
"""

import io
import zipfile
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from exhibit_format import Rejected
from exhibit_format.envelope import strict_json
from exhibit_format.git import paths
from exhibit_format.git.trees import lay_over
from exhibit_format.model import collection
from exhibit_format.model.records import RunRecord
from exhibit_format.model.wheels import wheel_blob
from exhibit_format.rules.python import test_files
from tests.helpers.exhibits import key
from tests.helpers.format import quick


def paths_of(*names):
    return st.lists(st.sampled_from(names), min_size=1, max_size=4).map("/".join)


odd_paths = paths_of("a", "b", "")
plain_paths = paths_of("a", "b", "a.b")
project_paths = paths_of("src", "testing", "tests", "a", "__init__.py", "test_a.py")


@quick
@given(st.frozensets(odd_paths), st.frozensets(odd_paths), st.lists(odd_paths, min_size=10))
def test_the_most_specific_place_decides(places, removed, asked):
    for path in asked:
        nearest = next((each for each in (path, *paths.ancestors(path)) if each in places | removed), None)
        assert test_files.TestFiles(places, removed)(path) == (nearest in places - removed)


@quick
@given(st.sets(project_paths, min_size=10))
def test_a_testing_folder_counts_only_outside_packages(files):
    def in_product(folder):
        return any(paths.name(each) == "src" or f"{each}/__init__.py" in files for each in paths.ancestors(folder))

    holders = {folder for path in files if paths.name(path) == "test_a.py" for folder in paths.ancestors(path)}
    always = {folder for folder in holders if paths.name(folder) == "tests"}
    outside = {folder for folder in holders if paths.name(folder).startswith("test") and not in_product(folder)}
    assert test_files.test_folders(files) == always | outside


@quick
@given(st.sets(plain_paths), st.sets(plain_paths))
def test_laying_over_drops_exactly_what_collides(below, above):
    kept = {path for path in below if not any(paths.is_within(path, o) or paths.is_within(o, path) for o in above)}
    merged = lay_over(dict.fromkeys(below, "below"), dict.fromkeys(above, "above"))
    assert merged == dict.fromkeys(kept, "below") | dict.fromkeys(above, "above")


@quick
@given(names=st.sets(plain_paths | plain_paths.map("{}/".format), max_size=5))
def test_a_wheel_is_refused_just_if_a_file_is_also_a_folder(tmp_path_factory, names):
    path, accepted = tmp_path_factory.getbasetemp() / "names.whl", False
    with zipfile.ZipFile(path, "w") as archive:
        for name in names:
            archive.writestr(name, b"")
    with suppress(Rejected):
        accepted = bool(wheel_blob(path))
    assert accepted != any(other.startswith(f"{name}/") for name in names for other in names)


@quick
@given(st.lists(st.binary(min_size=32, max_size=32).map(bytes.hex), unique=True), st.text(min_size=1))
def test_a_collection_reads_back(ids, title):
    entries = [collection.Entry(each, f"bug-{n}" if n % 2 else None) for n, each in enumerate(ids)]
    said = {"curator": key("a").public_key.openssh, "created": "2025-01-01T00:00:00Z", "producer": "", "title": title}
    predicate = collection.IndexPredicate(count=len(entries), previous=None, **said)
    index = collection.read_index(collection.sign_index(predicate, entries, key("a")))
    assert index.predicate == predicate
    assert collection.read_entries(io.BytesIO(b"".join(entry.line for entry in entries)), index) == entries


@quick
@given(st.text(), st.text(), st.integers(-255, 255))
def test_a_record_reads_back_and_encodes_to_the_same_bytes(test, said, status):
    call = {"outcome": "failed", "raised": {"exception": said, "message": said}}
    fields = {"side": "buggy", "tree": "0" * 40, "hash_seed": 1, "ending": "exited", "exit_status": status}
    fields |= {"reported_status": None, "tests": [{"id": test, "call": call}], "changed": [said]}
    record = strict_json.convert(fields, RunRecord, "bad-record", "it")
    again = strict_json.decode(written := strict_json.encode(record), RunRecord, "bad-record", "it")
    assert (again, strict_json.encode(again)) == (record, written)
