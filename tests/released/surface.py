"""What programs may rely on. `python -m tests.released.surface` pins what is new, and never unpins anything.

A surface is a set of facts. Each has a topic, a name and a detail, such as ("options of exf pack", "--thin", "switch").
An empty detail says only that the name exists.
"""

import ast
import json
import re
import sys
import tempfile
from pathlib import Path

from tests.released import tour
from tests.released.programs import TODAY

RELEASED = Path(__file__).with_name("surface-0.1.0.json")
ADDED = Path(__file__).with_name("surface-added.json")
_DETAIL_SEPARATOR = "; "
_KEYED_BY_DATA = ("binds", "dropped", "env", "failures", "index", "reasons", "results", "skipped", "unscored")
# Whether there is any advice for people depends on the machine.
_SOMETIMES_NULL = ("hint", "remedy")
_SOMETIMES_EMPTY = "warnings[]"
_REQUIREMENT = re.compile(r"requires (?P<arguments>\d+) arguments and the options (?P<options>.*)")
_JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", list: "array", dict: "object"}


def declared_facts(program, folder):
    """Return the facts about a program's options, library and MCP tools."""
    topics = json.loads(program.run_python(folder, Path(__file__).with_name("introspect.py")))
    return {
        (topic, name, detail)
        for topic, names in topics.items()
        for name, details in names.items()
        for detail in ("", *details)
    }


def printed_facts(printed):
    """Return the facts about the JSON that each command line of the tour printed, and about its exit code."""
    facts = set()
    for line, objects in printed.items():
        topic = f"exf {line} --json"
        facts.add((topic, "(exit)", ""))
        facts.add((topic, "(exit)", f"{tour.EVERY_LINE[line]} with status {objects[-1]['status']}"))
        if reason := objects[-1]["reason"]:
            facts.add((topic, "(exit)", f"reason {reason}"))
        facts |= {(topic, path, detail) for each in objects for path, detail in _fields(each, "")}
    return facts


def _fields(value, prefix):
    """Yield the path of every field within a JSON value, once with no detail and once with its type."""
    if isinstance(value, list):
        path = f"{prefix.removesuffix('.')}[]"
        for item in value:
            if not path.endswith(_SOMETIMES_EMPTY):
                yield from _typed(path, item)
            yield from _fields(item, f"{path}.")
    elif isinstance(value, dict):
        keyed_by_data = prefix.removesuffix(".").rpartition(".")[2] in _KEYED_BY_DATA
        for name, item in value.items():
            path = prefix + ("*" if keyed_by_data else name)
            yield from _typed(path, item)
            yield from _fields(item, f"{path}.")


def _typed(path, value):
    yield path, ""
    if value is not None and not path.endswith(_SOMETIMES_NULL):
        yield path, _JSON_TYPES[type(value)]


def read_facts(path):
    return {
        (topic, name, detail)
        for topic, names in json.loads(path.read_text()).items()
        for name, details in names.items()
        for detail in ("", *details.split(_DETAIL_SEPARATOR))
    }


def write_facts(path, facts):
    topics = {}
    for topic, name, detail in sorted(facts):
        names = topics.setdefault(topic, {})
        names[name] = _DETAIL_SEPARATOR.join(filter(None, [names.get(name), detail]))
    path.write_text(json.dumps(topics, indent=1) + "\n")


def pin(facts, released=RELEASED, added=ADDED):
    """Add to the file `added` those of `facts` that are not pinned yet, and return them."""
    new = facts - read_facts(released) - read_facts(added)
    write_facts(added, read_facts(added) | new)
    return new


def broken(pinned, facts):
    """Return the pinned facts that no longer hold. A command may come to require less than it did."""
    return {fact for fact in pinned - facts if not any(_requires_less(each, fact) for each in facts)}


def _requires_less(new, old):
    if new[:2] != old[:2]:
        return False
    now, before = _REQUIREMENT.fullmatch(new[2]), _REQUIREMENT.fullmatch(old[2])
    if not now or not before:
        return False
    fewer_options = set(ast.literal_eval(now["options"])) <= set(ast.literal_eval(before["options"]))
    return fewer_options and int(now["arguments"]) <= int(before["arguments"])


def describe(facts):
    """Return a line for each fact."""
    return "\n".join(f"  {topic} | {name} | {detail or 'exists'}" for topic, name, detail in sorted(facts))


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "files")
        folder.mkdir()
        facts = printed_facts(tour.take_tour(TODAY, folder, Path(scratch, "cache"))) | declared_facts(TODAY, folder)
    print(f"Newly pinned:\n{describe(pin(facts)) or '  nothing'}")
    if gone := broken(read_facts(RELEASED) | read_facts(ADDED), facts):
        sys.exit(f"These are pinned, and no longer hold. Restore them:\n{describe(gone)}")


if __name__ == "__main__":
    main()
