import os
import shlex
import socket
import subprocess
import sys
import tempfile
import tomllib

import pytest

from exhibit_format.errors import CannotRun, UsageError
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import EXECUTABLE, FILE, GITLINK, SYMLINK, Entry, Tree
from tests.helpers.agents import scripted
from tests.helpers.repos import write_files
from verifier.agents.execution import Access, parse_agent, run_agent
from verifier.sandbox.context import Context

SECRET = "dummy-secret-4711"


@pytest.fixture
def tree():
    objects = ObjectStore("sha1")
    files = {name: Entry(FILE, objects.add("blob", b"old\n")) for name in ("edited", "deleted", "kept", "a/mode")}
    return Tree(objects, files | {"module": Entry(GITLINK, "1" * 40)})


@pytest.fixture
def command(tree, cache):
    def call(text, brief="Do it", read_only=False, keep=None, **access):
        shop = Context(cache=cache)
        return run_agent(parse_agent(text), brief, tree, Access(**access), shop, read_only=read_only, keep=keep)

    return call


@pytest.fixture
def run(command, tmp_path):
    return lambda script, **options: command(scripted(tmp_path, script), **options)


def test_the_whole_tree_comes_back(run, tree):
    done = run(
        "echo new >edited; rm deleted; chmod +x a/mode; ln -s /etc/passwd link; mkfifo pipe\n"
        "mkdir locked .git a/__pycache__ .pytest_cache; touch locked/in .git/x a/__pycache__/x .pytest_cache/x\n"
        "chmod 0 locked/in locked; echo said; echo aside >&2; exit 3"
    )
    modes = {path: entry.mode for path, entry in done.tree.files.items()}
    unchanged = {"kept": FILE, "module": GITLINK}
    assert modes == {"edited": FILE, "a/mode": EXECUTABLE, "link": SYMLINK, "locked/in": FILE, **unchanged}
    assert done.tree.objects is tree.objects and done.tree.files["kept"] == tree.files["kept"]
    assert (done.tree.read("edited"), done.tree.read("link")) == (b"new\n", b"/etc/passwd")
    assert (done.status, done.stopped, done.stdout, done.log) == (3, None, b"said\n", b"said\naside\n")


def test_the_brief_is_one_word_and_the_standard_input(command):
    brief = "it's $(two) `words`; {brief}"
    done = command("""a=sh -c 'printf "%s|%s|" "$#" "$1"; cat' - =={brief}""", brief)
    assert done.stdout.decode() == f"1|=={brief}|{brief}"


def test_a_read_only_tree_cannot_be_written(run, tree):
    done = run('cat kept >"$EXF_OUTPUTS/copy"; chmod u+w . edited; echo x >edited || touch new', read_only=True)
    assert done.status and done.tree is tree and done.outputs.read("copy") == b"old\n"


def test_a_background_writer_has_ended_before_the_tree_is_read(run):
    done = run("setsid sh -c 'sleep 60; echo late >edited' & echo early >edited")
    assert (done.tree.read("edited"), done.stopped) == (b"early\n", None)


def test_an_agent_that_hangs_is_stopped_however_much_it_prints(run):
    done = run("echo begun >edited; trap '' ABRT; while :; do echo busy; sleep 0.1; done", seconds=2)
    assert (done.stopped, done.collected, done.tree.read("edited")) == ("time", True, b"begun\n")


def test_a_ceiling_ends_it_and_nothing_of_its_work_counts(run, tree, monkeypatch):
    monkeypatch.setenv("EXF_MAX_PROCESSES", "10")
    done = run("echo new >edited; for n in 1 2 3 4 5 6 7 8 9; do sleep 60 & done; exec sleep 60")
    assert (done.stopped, done.collected, done.tree) == ("processes", False, tree)


def test_a_path_that_no_tree_can_hold_is_the_agents_fault(run):
    done = run(f"mkdir -p {'d/' * 130} && touch {'d/' * 130}file")
    assert (done.stopped, done.collected) == ("output", False)


def test_a_secret_reaches_the_agent_and_nothing_that_it_leaves(run, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", SECRET)
    monkeypatch.setenv("OTHER", "not passed")
    done = run(
        'echo "${#TOKEN} $OTHER"; printf %.8s "$TOKEN"; sleep 0.1; echo "${TOKEN#????????}"; env >&2\n'
        'echo "$TOKEN" | tee edited "name-$TOKEN" "$EXF_OUTPUTS/out" /tmp/plain | base64 >~/coded\n'
        'ln -s "$TOKEN" link; cat /proc/[0-9]*/cmdline >~/arguments',
        variables=("TOKEN",),
        keep=tmp_path / "kept",
    )
    assert done.stdout == b"17 \n[redacted]\n" and b"script.sh" in done.home.read("arguments")
    assert SECRET.encode() not in done.log and b"TOKEN=[redacted]" in done.log
    in_tree = {"work/edited", "work/name-[redacted]", "work/link"}
    assert set(done.redacted) == {"log", "outputs/out", "tmp/plain", "home/coded", *in_tree}
    assert not any(SECRET.encode() in done.tree.objects.read(oid) for oid in done.tree.objects.blobs)
    assert (tmp_path / "kept/tmp/plain").read_text() == "[redacted]\n"
    assert (tmp_path / "kept").stat().st_mode & 0o777 == 0o700
    assert len({done.home_digest, done.tmp_digest}) == 2


def test_a_secret_in_the_brief_is_refused(run, monkeypatch):
    monkeypatch.setenv("TOKEN", SECRET)
    with pytest.raises(UsageError, match="secret-in-input"):
        run("true", brief=f"Use {SECRET}", variables=("TOKEN",))


@pytest.mark.parametrize("mounted", [False, True], ids=["beside-the-script", "in-a-named-folder"])
def test_what_is_private_stays_hidden_within_a_shown_folder(command, tmp_path, monkeypatch, mounted):
    private = dict.fromkeys(["signing", "exf/key", "results/other/tree.py", "kept/earlier"], "private")
    folder = write_files(tmp_path / "shown", {"helper": "public", **private})
    folder.chmod(0o755)
    monkeypatch.setenv("EXF_HOME", str(folder / "exf"))
    agent = scripted(tmp_path / "agent" if mounted else folder, f"cd {folder}; cat helper {' '.join(private)}; touch x")
    hidden = (folder / "signing", folder / "results")
    done = command(agent, paths=(folder,) if mounted else (), hidden=hidden, keep=folder / "kept")
    assert done.stdout == b"public" and done.status and not (folder / "x").exists()
    assert str(tmp_path).encode() not in done.log and not done.tmp.files


def test_of_the_users_home_only_the_script_is_shown(command, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(write_files(tmp_path, {"notes": "private"})))
    assert command(scripted(tmp_path, f"ls {tmp_path}")).stdout == b"script.sh\n"
    for path in (tmp_path, tmp_path.parent, os.environ["EXF_HOME"]):
        with pytest.raises(UsageError, match="private or too wide"):
            command("a=true", paths=(path,))


def test_a_private_key_beside_the_script_is_left_out_unasked(run, exf, tmp_path):
    assert exf("keygen", "-o", tmp_path / "spare").code == 0
    assert run(f"ls {tmp_path}").stdout == b"script.sh\nspare.pub\n"


@pytest.mark.parametrize(
    "text", ["./direct", "sh inner/../direct", "python3 -u main.py", f"{shlex.quote(sys.executable)} main.py", "tool"]
)
def test_a_script_in_a_private_folder_simply_runs(command, tmp_path, monkeypatch, text):
    shell = "#!/bin/sh\necho ran\n"
    files = {"direct": shell, "bin/tool": shell, "main.py": "import inner.part", "inner/part.py": "print('ran')"}
    write_files(tmp_path, files)
    for path in (tmp_path, *tmp_path.rglob("*")):
        path.chmod(0o700)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    assert command(f"a={text}").log == b"ran\n"


def test_a_script_runs_in_the_virtual_environment_beside_it(command, tmp_path, monkeypatch):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / ".venv"], check=True)
    write_files(next(tmp_path.glob(".venv/lib/*/site-packages")), {"installed.py": "print('ran')"})
    monkeypatch.chdir(write_files(tmp_path, {".main.py": "import installed"}))
    assert command("a=.venv/bin/python -X utf8 .main.py").log == b"ran\n"


def test_a_file_that_is_only_an_argument_is_not_shown(command, tmp_path):
    notes = write_files(tmp_path / "elsewhere", {"notes": "private"}) / "notes"
    done = command(f"{scripted(tmp_path / 'agent', 'cat $1')} {notes}")
    assert done.status and b"private" not in done.log


def test_a_program_in_the_users_home_runs_alone(command, tmp_path, monkeypatch):
    write_files(tmp_path, {"tool": f"#!/bin/sh\nls {tmp_path}\n", "notes": ""}).joinpath("tool").chmod(0o700)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert command("a=tool").log == b"tool\n"


@pytest.mark.parametrize(("preset", "first"), [("claude", "--print"), ("codex", "exec")])
def test_a_preset_starts_a_stand_in_installed_as_npm_would(command, tmp_path, monkeypatch, preset, first):
    package = {"cli/main": '#!/bin/sh\necho "$1"; cat - "$(dirname "$(realpath "$0")")/../data"', "data": "!"}
    program = write_files(tmp_path / "lib/node_modules/agent", package) / "cli/main"
    program.chmod(0o755)
    (write_files(tmp_path / "bin", {}) / preset).symlink_to(program)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    assert command(preset).log.decode() == f"{first}\nDo it!"


@pytest.mark.parametrize("network", [False, True])
def test_the_network_is_opt_in(command, network):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        code = f"import socket; socket.create_connection({listener.getsockname()})"
        done = command(f"a={shlex.join([sys.executable, '-c', code])}", network=network)
    assert (done.status == 0) == network and (b"ConnectionRefusedError" in done.log) != network


@pytest.mark.parametrize("text", ["", "unknown", "a=", "a='open", "../a=true", "sh -c x=1", "a=no-such-program-here"])
def test_a_bad_agent_is_a_usage_error(command, text):
    with pytest.raises(UsageError):
        command(text)


def test_without_bubblewrap_no_agent_runs(tree, cache, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(CannotRun, match="only in bubblewrap"):
        run_agent(parse_agent("a=/bin/sh"), "", tree, Access(), Context("none", cache=cache))


@pytest.mark.parametrize("target", ["{packages}/current/bin/main", "../../packages/current/bin/main"])
def test_a_program_behind_a_link_to_its_release_runs_with_its_helpers(command, tmp_path, monkeypatch, target):
    script = '#!/bin/sh\nbasename "$0"; cd "$(dirname "$(realpath "$0")")/.."; cat helpers/data ../../notes\n'
    packages = write_files(tmp_path / "packages", {"notes": "private"})
    release = write_files(packages / "releases/0.1.2-x86_64", {"bin/main": script, "helpers/data": "helper"})
    (release / "bin/main").chmod(0o755)
    (packages / "current").symlink_to(release)
    (write_files(tmp_path / "local/bin", {}) / "tool").symlink_to(target.format(packages=packages))
    monkeypatch.setenv("PATH", f"{tmp_path / 'local/bin'}:{os.environ['PATH']}")
    assert command("a=tool").stdout == b"tool\nhelper"


def test_a_folder_above_bin_that_is_no_release_stays_hidden(command, tmp_path, monkeypatch):
    files = {"bin/tool": f"#!/bin/sh\nls {tmp_path}/manager\n", "credentials": "private"}
    program = write_files(tmp_path / "manager", files) / "bin/tool"
    program.chmod(0o755)
    (write_files(tmp_path / "bin", {}) / "tool").symlink_to(program)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    assert command("a=tool").stdout == b"bin\n"


def test_a_program_found_through_a_link_in_a_reserved_folder_runs(command, tmp_path, monkeypatch):
    """fnm puts such a link on PATH, in /run. Of the reserved folders, any user can write to /dev/shm."""
    files = {"bin/tool": "#!/usr/bin/env engine\n", "bin/engine": "#!/bin/sh\necho ran\n"}
    for name in files:
        write_files(tmp_path / "installation", files).joinpath(name).chmod(0o755)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as shells:
        os.symlink(tmp_path / "installation", f"{shells}/1")
        monkeypatch.setenv("PATH", f"{shells}/1/bin:{os.environ['PATH']}")
        assert command("a=tool").log == b"ran\n"


def stand_in_arguments(command, folder, monkeypatch, preset, **options):
    """Returns the folder that the preset's program starts in, and its arguments."""
    write_files(folder, {preset: '#!/bin/sh\nprintf "%s\\n" "$PWD" "$@"\n'}).joinpath(preset).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    start, *arguments = command(preset, **options).stdout.decode().splitlines()
    return start, arguments


def test_claude_is_told_to_ignore_the_trees_settings(command, tmp_path, monkeypatch):
    _, arguments = stand_in_arguments(command, tmp_path / "bin", monkeypatch, "claude")
    assert {"--bare", "--strict-mcp-config"} <= set(arguments)
    assert arguments[arguments.index("--setting-sources") + 1] == "user"


@pytest.mark.parametrize("read_only", [False, True])
def test_codex_is_told_not_to_trust_the_folder_that_it_starts_in(command, tmp_path, monkeypatch, read_only):
    start, arguments = stand_in_arguments(command, tmp_path / "bin", monkeypatch, "codex", read_only=read_only)
    settings = tomllib.loads(arguments[arguments.index("--config") + 1])
    assert settings["projects"][start] == {"trust_level": "untrusted"}


@pytest.mark.parametrize("work", ["echo said", "touch new", "touch ~/new", 'touch "$EXF_OUTPUTS/new"'])
def test_an_agent_that_did_something_has_started_whatever_its_status(run, work):
    assert run(f"{work}; exit 127").status == 127
