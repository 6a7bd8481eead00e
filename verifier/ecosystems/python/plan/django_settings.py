"""Tests written for Django's own runner, which pytest can run once it has the plugin and the name of the settings."""

import dataclasses
import re

from msgspec.structs import replace

from exhibit_format.git import paths
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.test_ids import file_of
from verifier.pack.environment_search import EnvironmentAttempt
from verifier.pack.proposal import Proposal

_VARIABLE, _PLUGIN = "DJANGO_SETTINGS_MODULE", "pytest-django"
_NOT_SET_UP = re.compile(rb"but settings are not configured|AppRegistryNotReady")  # Django's words
_RUNNERS = ("manage.py", "runtests.py", "tox.ini")
_NAMED = re.compile(
    rb"""^[^#\n]*\bDJANGO_SETTINGS_MODULE(?:["']\]?\s*[,=]\s*["']|\s*=[ \t]*)([A-Za-z_][\w.]*)""", re.MULTILINE
)


def set_up_for_django(proposal: Proposal, environment_attempt: EnvironmentAttempt) -> Proposal | None:
    """A second proposal, if the first failed for want of what `manage.py test` would have done."""
    logs = (run.log for runs in environment_attempt.candidates.runs.values() for run in runs)
    if environment_attempt.choice.complete or not any(map(_NOT_SET_UP.search, logs)):
        return None
    if not (module := proposal.run.env.get(_VARIABLE) or settings_module(proposal)):
        return None
    wheels, environment = environment_attempt.plan.environment.wheels, proposal.environment
    if not any(wheel.filename.startswith("pytest_django-") for wheel in wheels):
        environment = dataclasses.replace(environment, with_=(*environment.with_, _PLUGIN))
    run = replace(proposal.run, env={**proposal.run.env, _VARIABLE: module})
    second = dataclasses.replace(proposal, run=run, environment=environment)
    return None if (run, environment) == (proposal.run, proposal.environment) else second


def settings_module(proposal: Proposal) -> str | None:
    """As the nearest runner above the tests names it. The runner is only read."""
    tree = proposal.states.get(FIXED, proposal.states[BUGGY])
    for folder in (*paths.ancestors(file_of(proposal.claim.tests[0])), ""):
        for path in (paths.join(folder, name) for name in _RUNNERS):
            if tree.is_file(path) and (found := _NAMED.search(tree.read(path))):
                return found[1].decode()
    return None
