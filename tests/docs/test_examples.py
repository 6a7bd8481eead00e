"""Follow each page of the manual from top to bottom, in a fresh copy of one small world."""

import glob
from itertools import pairwise

import pytest
from typer.main import get_command

from exhibit_format import PublicKey
from tests.docs.pages import MANUAL, TUTORIAL, Command, File, Program, commands_of, examples_of, name_of
from tests.docs.world import World
from tests.helpers.repos import write_files
from verifier.cli.main import build_app, run

# Whoever follows these has a key of their own and trusts no one. Whoever follows the rest is the world's author.
FOR_STRANGERS = {"library", "recipients", "reuse", "trust", "verifying", "witnesses"}
OUTSIDE = [each for page in MANUAL for each in commands_of(page) if each.needs_the_outside]


@pytest.fixture(scope="module")
def world(tmp_path_factory, cache):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("EXF_KEY", raising=False)
        return World(tmp_path_factory.mktemp("world"), cache)


@pytest.mark.parametrize("page", [page for page in MANUAL if examples_of(page) and page != TUTORIAL], ids=name_of)
def test_the_examples_work(page, world, tmp_path, monkeypatch, capfd):
    outputs = [name for each in commands_of(page) for option, name in pairwise(each.arguments) if option == "-o"]
    shop = world.copy(tmp_path, without=outputs)
    home = world.new_home(tmp_path / "home", as_author=page.stem not in FOR_STRANGERS)
    fingerprint = PublicKey.from_openssh((shop / "bob.pub").read_text()).fingerprint
    placeholders = {"SHA256:...": fingerprint, "REPOSITORY": ".", "COMMIT": "HEAD"}
    monkeypatch.chdir(shop)
    examples = examples_of(page)
    write_files(shop, {each.name: each.text for each in examples if isinstance(each, File)})
    for example in examples:
        match example:
            case Program(source):
                exec(compile(source, name_of(page), "exec"), {})
            case Command(arguments=arguments, needs_the_outside=False):
                # Other tests are using the shared cache, so none of it may be pruned.
                monkeypatch.setenv("EXF_HOME", str(tmp_path / "spare" if arguments[:1] == ["cache"] else home))
                check(example, [each for word in arguments for each in expand(placeholders.get(word, word))], capfd)


def expand(word):
    return sorted(glob.glob(word)) if "*" in word else [word]


def check(command, arguments, capfd):
    capfd.readouterr()
    code = run(arguments)
    command.check(code, "".join(capfd.readouterr()))


@pytest.mark.parametrize("command", OUTSIDE, ids=lambda command: " ".join(command.arguments))
def test_a_command_that_needs_the_outside_is_at_least_well_formed(command):
    parser, arguments = get_command(build_app(command.arguments[0])), command.arguments
    while hasattr(parser, "commands"):
        parser, arguments = parser.commands[arguments[0]], arguments[1:]
    assert not parser.make_context("exf", arguments).args  # it raises on an unknown, missing or ill-typed option
