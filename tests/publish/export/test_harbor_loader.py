"""Harbor's own loader. It needs Python 3.12, so EXF_TEST_HARBOR_PYTHON names an interpreter that has `harbor`."""

import json
import os
import subprocess

import pytest

from tests.publish.export.harbor_tasks import real_tasks, settings_of

HARBOR_PYTHON = os.environ.get("EXF_TEST_HARBOR_PYTHON")

LOAD = """
import json, sys
from harbor.models.task.task import Task
from harbor.models.task.verifier_mode import resolve_verifier_environment_definition
for folder in sys.argv[1:]:
    assert Task.is_valid_dir(folder)
    task = Task(folder)
    grader = resolve_verifier_environment_definition(task.config, task.paths)
    print(json.dumps({
        "name": task.name,
        "instruction": task.instruction,
        "metadata": task.config.metadata,
        "grader": grader.directory.name,
        "networks": [task.config.environment.network_mode, grader.config.network_mode],
        "hooks": len(task.config.verifier.collect),
    }))
"""


@pytest.mark.skipif(not HARBOR_PYTHON, reason="needs EXF_TEST_HARBOR_PYTHON")
def test_harbor_loads_every_task_and_grades_it_in_a_container_of_its_own(shared_folder, cache):
    tasks = real_tasks(shared_folder, cache)
    folders = [tasks.folder / name for name in tasks.result["tasks"]]
    lines = subprocess.check_output([HARBOR_PYTHON, "-c", LOAD, *folders], text=True).splitlines()
    assert lines
    for folder, line in zip(folders, lines, strict=True):
        assert json.loads(line) == {
            "name": f"exf/{folder.name}",
            "instruction": (folder / "instruction.md").read_text(),
            "metadata": settings_of(folder)["metadata"],
            "grader": "tests",
            "networks": ["no-network", "no-network"],
            "hooks": 1,
        }
