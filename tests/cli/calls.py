"""One sound call of every command, to be made in the `desk` fixture's folder."""

import shlex

import typer

from verifier.cli.main import build_app

CALLS = {
    "pack": "--repo shop --key my-key -o out.exf",
    "import": "case.eef --key my-key -o out.exf",
    "keygen": "-o out.key",
    "verify": "fix.exf --no-replay",
    "show": "fix.exf",
    "unpack": "fix.exf out",
    "shell": "fix.exf",
    "page": "--no-replay -o out.html",
    "retest": "partial.exf --pack --patch fix.patch --key my-key -o out.exf",
    "bisect": "fix.exf --repo shop --good HEAD~",
    "drift": "fix.exf --at shop --save-delta out.json",
    "strength": "fix.exf --key my-key -o out.json",
    "witness": "fix.exf --no-replay --key my-key -o out.json",
    "attach": "fix.exf witnessed.json",
    "timestamp": "fix.exf --tsa http://127.0.0.1/ --key my-key",
    "trust add": "friend my-key.pub --trust other-signers",
    "trust list": "",
    "trust remove": "nobody",
    "trust revoke": "spare-key.pub --revoked other-revoked",
    "mine": "shop -o out.csv",
    "batch": "fixes.csv --key my-key -o out --report out.json",
    "collect": "out fix.exf --key my-key",
    "extract": "set one -o out.exf",
    "ledger": "",
    "investigate": "--repo shop --buggy HEAD~ --fixed HEAD --claim bug --agent 'mine=sh agent.sh' -o out.exf",
    "mission": "mission.toml --agent 'mine=sh agent.sh' --key my-key -o out",
    "mcp": "shop",
    "export swebench": "set -o out.jsonl",
    "export image": "set one -o out",
    "export bag": "set -o out",
    "export harbor": "set -o out",
    "mirror push": "set ./out",
    "mirror pull": "./mirror -o out",
    "demo": "-o out.exf",
    "doctor": "",
    "cache": "",
    "cache prune": "",
}


def sound_call(name):
    return [*name.split(), *shlex.split(CALLS[name])]


def parameters_by_command():
    """Return the parameters of every command that can be called, by its name."""
    found = {}
    for name, command in typer.main.get_command(build_app()).commands.items():
        below = getattr(command, "commands", {})
        if not below or command.invoke_without_command:
            found[name] = command.params
        found |= {f"{name} {word}": each.params for word, each in below.items()}
    return found


def contents(folder):
    """Return the bytes of every file below the folder. Lock files do not count."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(folder): path.read_bytes() for path in files}
