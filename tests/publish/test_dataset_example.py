import json
import os
import sys
import tomllib
from pathlib import Path

import bagit

from tests.helpers.cli import ROOT, User
from tests.helpers.trust import tool
from tests.helpers.tsa import Authority


def test_the_example_goes_from_history_to_a_bag_and_to_harbor_tasks(tmp_path, cache, monkeypatch):
    work = tmp_path / "work"
    for name in ("builder", "witness", "stranger"):
        User(work / "homes" / name, cache)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    authority = Authority(tmp_path / "authority")
    with authority.serving() as address:
        tool("sh", ROOT / "examples/dataset/run.sh", work, address, authority.root)

    selection = json.loads((work / "report.json").read_bytes())["selection"]
    assert (selection["commits"], selection["chosen"]) == (3, 1)
    assert bagit.Bag(str(work / "bag")).validate()
    [entry] = json.loads((work / "bag/data/exhibits.json").read_bytes())
    [task] = [tomllib.loads(path.read_text()) for path in work.glob("tasks/*/task.toml")]
    assert entry["claim"] == "Fix the crash on an unknown SKU"
    assert entry["trusted_time"] == task["metadata"]["trusted_time"] is not None
