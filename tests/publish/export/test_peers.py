"""The programs that the exports are for. They are large, so these tests need the extra `peers`.

It can be in another environment, whose interpreter EXF_TEST_PEERS_PYTHON names.
"""

import json
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.helpers.docker import needs_docker
from tests.helpers.exports import collect, rows_of, trusting
from tests.publish.export.instance import built_image, real_instance
from verifier.publish.export.instances import parser_warnings

PEERS_PYTHON = os.environ.get("EXF_TEST_PEERS_PYTHON")

pytestmark = pytest.mark.skipif(not (PEERS_PYTHON or find_spec("swebench")), reason="needs the extra `peers`")

LOAD = """
import datasets, json
from swebench.harness.utils import load_swebench_dataset, make_test_spec
loaded = [load_swebench_dataset(name) for name in ("set.jsonl", "hub/set.parquet")]
loaded += [datasets.load_dataset("hub", split="test").to_list()]
assert len(datasets.load_dataset("json", data_files="set.jsonl", split="train")) == 2
assert all(make_test_spec(row).FAIL_TO_PASS for rows in loaded for row in rows)
print(json.dumps(loaded))
"""


def python(folder, *args):
    offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HOME": str(folder / "hf")}
    argv = [PEERS_PYTHON or sys.executable, *args]
    done = subprocess.run(argv, cwd=folder, env=os.environ | offline, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_swebench_and_datasets_load_both_forms(tmp_path):
    folder = collect(tmp_path / "set", one={"text": "a\u2028b"}, two={})
    (tmp_path / "hub").mkdir()
    for name in ("set.jsonl", "hub/set.parquet"):
        assert trusting("export", "swebench", folder, "-o", tmp_path / name).code == 0
    (tmp_path / "hub/set.md").rename(tmp_path / "hub/README.md")
    assert json.loads(python(tmp_path, "-c", LOAD)) == [rows_of(tmp_path / "set.jsonl")] * 3


@pytest.mark.slow
def test_warnings_agree_with_the_real_parser(tmp_path):
    tests = [f"t.py::t[{each}]" for each in ("a b", "a  c", "a - b", "1m", "a\tb", "é", "a\u00a0z", "x PASSED")]
    script = "import sys; from swebench.harness.log_parsers import parse_log_pytest_v2 as parse\n"
    script += "print(*(test in parse(f'PASSED {test}', None) for test in sys.argv[1:]))"
    assert python(tmp_path, "-c", script, *tests).split() == [str(not parser_warnings([test])) for test in tests]


@needs_docker
def test_the_harness_resolves_the_instance_with_its_own_patch(shared_folder, cache, tmp_path):
    instance = real_instance(shared_folder, cache)
    with built_image(instance):
        options = ("--dataset_name", instance.dataset, "--predictions_path", "gold", "--run_id", f"exf{os.getpid()}")
        python(tmp_path, "-m", "swebench.harness.run_evaluation", *options)
    [report] = tmp_path.glob("logs/**/shop-1/report.json")
    assert json.loads(report.read_bytes())["shop-1"]["resolved"] is True
