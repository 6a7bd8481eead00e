"""Set Django up for pytest, which needs a plugin for that, and the name of the settings module."""

import dataclasses
import re
from collections.abc import Sequence

from msgspec.structs import replace

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import UnittestRun, Wheel
from verifier.ecosystems.planning import Feedback, PlanRequest

_VARIABLE = "DJANGO_SETTINGS_MODULE"
_PLUGIN = "pytest-django"
_NOT_SET_UP = re.compile(rb"but settings are not configured|AppRegistryNotReady")  # Django's words
_SCRIPTS = ("manage.py", "runtests.py", "tox.ini")
_ASSIGNMENT = re.compile(
    rb"""^[^#\n]*\bDJANGO_SETTINGS_MODULE(?:["']\]?\s*[,=]\s*["']|\s*=[ \t]*)([A-Za-z_][\w.]*)""", re.MULTILINE
)


def set_up_for_django(request: PlanRequest, feedback: Feedback, wheels: Sequence[Wheel]) -> PlanRequest | None:
    """Return a request that sets Django up as `manage.py test` would, if the tests failed for lack of that."""
    if isinstance(request.run, UnittestRun):  # its entry point sets Django up, or the tests have to
        return None
    if feedback.rank.is_complete or not any(_NOT_SET_UP.search(log) for log in feedback.all_logs):
        return None
    module = request.run.env.get(_VARIABLE) or settings_module(request.tree, request.modules[0])
    if not module:
        return None

    options = request.options
    if not any(wheel.filename.startswith("pytest_django-") for wheel in wheels):
        options = dataclasses.replace(options, with_=(*options.with_, _PLUGIN))
    run = replace(request.run, env={**request.run.env, _VARIABLE: module})
    if run == request.run and options == request.options:
        return None
    return dataclasses.replace(request, run=run, options=options)


def settings_module(tree: Tree, test_module: str) -> str | None:
    """Return the settings module that the nearest script above a test module names. The script is only read."""
    for folder in (*paths.ancestors(test_module), ""):
        for name in _SCRIPTS:
            script = paths.join(folder, name)
            assignment = _ASSIGNMENT.search(tree.read(script)) if tree.is_file(script) else None
            if assignment:
                return assignment[1].decode()
    return None
