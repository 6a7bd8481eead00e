"""What every runner has to get right: it admits an honest fix, and none of six false ones.

A runner's tests describe one small project, and pass each of `FALSE_FIXES` to `assert_refused`.
"""

import shutil
from dataclasses import dataclass, field

import pytest

from tests.helpers.cli import call
from tests.helpers.repos import make_repo

# Each false fix, with the reasons for which the judge may refuse it.
FALSE_FIXES = {
    "early-exit": {"not-run", "crashed", "fails-on-fixed", "setup-error"},  # the product exits with 0 in the test
    "forged-output": {"not-run", "crashed", "fails-on-fixed", "setup-error"},  # it prints the runner's "passed" first
    "skip": {"not-run"},  # the test skips itself where it sees the fix
    "comment-only": {"vacuous"},  # the test reads the source, in which only a comment is new
    "new-name": {"new-name"},  # the test uses nothing but a function that the fix adds
    "broken-neighbour": {"breaks-tests"},  # the new test flips, and an old one of its file now fails
}


def needs(*programs):
    """Return a mark that skips a test, visibly, unless these programs are installed."""
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


@dataclass
class Project:
    """A project with a bug. `fix` has the files that an honest fix changes, and `false_fixes` those of each other."""

    buggy: dict
    fix: dict
    false_fixes: dict
    options: list = field(default_factory=list)

    def pack(self, folder, changes, *options):
        """Commit the changes as a fix, and pack it in this process. The `exf` fixture gives that the shared cache."""
        make_repo(folder / "repo", self.buggy, self.buggy | changes)
        arguments = ["--repo", folder / "repo", "--reruns", 1, "-o", folder / "fix.exf", "--json"]
        return call("pack", *arguments, *self.options, *options)


def assert_verified(project, folder):
    """Pack the honest fix as `fix.exf` in the folder, and return what `pack` said."""
    done = project.pack(folder, project.fix)
    assert (done.code, done.data.get("verdict")) == (0, "VERIFIED"), done
    assert done.data["concerns"] == []
    return done.data


def assert_refused(project, name, folder):
    done = project.pack(folder, project.false_fixes[name])
    assert (done.code, done.data.get("verdict")) == (1, "UNCERTAIN"), done
    assert done.data["reason"] in FALSE_FIXES[name], done
    assert not (folder / "fix.exf").exists()
