"""Options and settings go only to the languages that can use them."""

import pytest

from exhibit_format.errors import UsageError
from tests.ecosystems.shops import GO
from tests.helpers.cli import BUGGY, FIXED, call
from tests.helpers.declared import tree_of
from tests.helpers.repos import make_repo
from verifier.pack.language_choice import language_of_files, settings_for
from verifier.pack.settings import Settings


@pytest.mark.parametrize(
    ("option", "named"),
    [
        ("--python=3.12", "--toolchain"),
        ("--with=six", "is for Python, not for Go"),
        ("--image=golang", "is for Python"),
        ("--pytest-arg=-x", "--runner-arg"),
        ("--minimize", "--minimize"),
        ("--install-scripts", "is for JavaScript"),
        ("--rules=flip/1", "leave out --rules"),
        ("--build=make && make install", "no shell"),
        ("--build=make 'all", "quotes closed"),
    ],
)
def test_an_option_that_cannot_be_used_is_refused_before_any_work(tmp_path, option, named):
    make_repo(tmp_path / "repo", GO.buggy, GO.fixed)
    done = call("pack", "--repo", tmp_path / "repo", "-o", tmp_path / "a.exf", option, "--json")
    assert done.result == (2, "usage", "bad-option")
    assert named in done.data["message"] + done.data["hint"]


def test_a_toolchain_in_a_layer_needs_a_sandbox(tmp_path):
    make_repo(tmp_path / "repo", GO.buggy, GO.fixed)
    done = call("pack", "--repo", tmp_path / "repo", "-o", tmp_path / "a.exf", "--sandbox=none", "--json")
    assert done.result == (5, "cannot-run", "no-sandbox")


def test_a_command_that_uses_no_jdk_has_no_toolchain_to_choose(tmp_path):
    make_repo(tmp_path / "repo", BUGGY, FIXED)
    options = ["--command=make check", "--junit-xml=report.xml", "--test=tests/test_shop.py", "--toolchain=21"]
    done = call("pack", "--repo", tmp_path / "repo", "-o", tmp_path / "a.exf", *options, "--json")
    assert done.result == (2, "usage", "bad-option")
    assert "JDK" in done.data["message"]


def test_python_takes_its_interpreter_from_toolchain(tmp_path):
    make_repo(tmp_path / "repo", BUGGY, FIXED)
    done = call("pack", "--repo", tmp_path / "repo", "-o", tmp_path / "a.exf", "--toolchain=3.99", "--json")
    assert done.result == (5, "cannot-run", "no-python")


def test_settings_for_another_language_are_passed_over():
    go = language_of_files(tree_of(GO.fixed), (), (), Settings())
    settings = Settings(with_=("six",), runner="django", runner_args=("--noinput",), reruns=2)
    assert settings_for(settings, go) == Settings(reruns=2)


def test_a_command_in_the_settings_serves_a_language_that_has_no_runner():
    files = {"lib/a.c": "", "lib/test_a.c": "", "lib/exf.toml": 'command = "ctest"\n'}
    assert language_of_files(tree_of(files), ["lib/a.c", "lib/test_a.c"], (), Settings()).name == "command"
    del files["lib/exf.toml"]
    with pytest.raises(UsageError, match="no runner of its own"):
        language_of_files(tree_of(files), ["lib/a.c", "lib/test_a.c"], (), Settings())
