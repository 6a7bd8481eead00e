from datetime import UTC, datetime

import pytest

from exhibit_format.errors import UsageError
from tests.helpers.declared import tree_of
from verifier.ecosystems.options import EnvironmentOptions
from verifier.pack.settings import Settings, nearest_settings, read_settings


def settings_of(text, folder=""):
    path = f"{folder}/pyproject.toml".lstrip("/")
    return read_settings(tree_of({path: f"\ufeff[tool.exf]\n{text}\n".replace("\n", "\r\n")}), folder)


def test_every_setting_in_a_loose_spelling():
    text = """
        Python = "3.12"
        with = "pytest<9"
        extras = ["a", "b"]
        GROUP = "test"
        requirement = "ci.txt"
        projects = "."
        exclude_newer = 2025-01-31
        no_build = true
        env = {A = "b=c", N = 1}
        pytest_args = "-W 'ignore: x'"
        test-files = "../data"
        reruns = "3"
        timeout = 60
        also = "tests/test_a.py::test_b"
    """
    assert settings_of(text, "app") == Settings(
        python="3.12",
        with_=("pytest<9",),
        extras=("a", "b"),
        groups=("test",),
        requirement_files=("app/ci.txt",),
        projects=("app",),
        exclude_newer=datetime(2025, 1, 31, 23, 59, 59, tzinfo=UTC),
        no_build=True,
        env={"A": "b=c", "N": "1"},
        pytest_args=("-W", "ignore: x"),
        test_files=("data",),
        reruns=3,
        timeout=60,
        also=("app/tests/test_a.py::test_b",),
    )


@pytest.mark.parametrize("files", [{}, {"pyproject.toml": "[project]"}, {"pyproject.toml": "broken ["}])
def test_no_table_means_no_settings(files):
    assert read_settings(tree_of(files)) == Settings()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("extar = 'a'", "did you mean extra?"),
        ("sandbox = 'none'", "on the command line"),
        ("from_venv = '.venv'", "on the command line"),
        ("withhold = '.env'", "give --withhold on the command line"),
        ("waive = 'new-name'", "give --waive on the command line"),
        ("python = '/tmp/python'", "a version in quotes"),
        ("python = 3.10", "a version in quotes"),
        ("with = 'a @ file:///tmp/a-1-py3-none-any.whl'", "no paths"),
        ("with = 'a-1-py3-none-any.whl'", "no paths"),
        ("requirements = '/tmp/list.txt'", "inside the repository"),
        ("project = '..'", "inside the repository"),
        ("reruns = 0", "from 1 to"),
        ("reruns = true", "from 1 to"),
        ("env = ['A']", "NAME=value"),
        ("exclude-newer = 'soon'", "a date"),
        ("extra = 'a'\nextras = 'b'", "two spellings"),
        ("extra = [", "not valid TOML"),
    ],
)
def test_bad_settings(text, said):
    with pytest.raises(UsageError) as caught:
        settings_of(text)
    assert caught.value.reason == "bad-settings"
    assert said in f"{caught.value.message} {caught.value.hint}"


def test_the_command_line_wins():
    settings = Settings(python="3.9", with_=("My_Tool<2", "b"), extras=("x",), groups=("g",))
    filled = settings.fill(EnvironmentOptions(python="3.12", with_=("my-tool==3",), extras=("y",)))
    assert filled == EnvironmentOptions(python="3.12", with_=("b", "my-tool==3"), extras=("y",), groups=("g",))


@pytest.mark.parametrize("heading", ["", "[tool.exf]\n"])
def test_exf_toml_has_the_same_keys_at_its_top(heading):
    text = f'{heading}toolchain = "22"\nbuild = ["npm run \'a b\'", ["tsc", "-b"]]\ntest-file = "data"\n'
    expected = Settings(toolchain="22", build=(("npm", "run", "a b"), ("tsc", "-b")), test_files=("web/data",))
    assert read_settings(tree_of({"web/exf.toml": text}), "web") == expected


def test_the_nearest_settings_are_taken_whole():
    files = {
        "exf.toml": "reruns = 2\ntimeout = 9",
        "a/exf.toml": "reruns = 3",
        "b/exf.toml": "",
        "c/pyproject.toml": "",
    }
    found = [nearest_settings(tree_of(files), folder) for folder in ("a/deep", "b", "c")]
    assert found == [Settings(reruns=3), Settings(), Settings(reruns=2, timeout=9)]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"exf.toml": "reruns = 2", "pyproject.toml": "[tool.exf]\ntimeout = 9"}, "both exf.toml and"),
        ({"exf.toml": "reruns: 2"}, "exf.toml is not valid TOML"),
        ({"exf.toml": "rerun_count = 2"}, "exf.toml has no setting"),
        ({"exf.toml": 'toolchain = "/usr/bin/node"'}, "must be a version"),
        ({"exf.toml": 'build = "make | tee log"'}, "no shell"),
    ],
)
def test_a_faulty_exf_toml_is_named(files, message):
    with pytest.raises(UsageError, match=message):
        read_settings(tree_of(files))


def test_a_toolchain_on_the_command_line_outranks_the_python_of_the_settings():
    assert Settings(python="3.9").fill(EnvironmentOptions(toolchain="3.12")) == EnvironmentOptions(toolchain="3.12")
