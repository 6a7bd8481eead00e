"""Print the options, library and MCP tools of the exf that this interpreter has, as JSON: facts by topic and name.

It is run as a script, by the release too, and finds everything through the `exf` command and `exhibit_format.__all__`.
"""

import dis
import inspect
import io
import json
import os
import runpy
import sys
import types
import typing
from contextlib import redirect_stderr
from pathlib import Path
from unittest.mock import patch

import anyio
import msgspec
import typer.main
from mcp import Client, StdioServerParameters

import exhibit_format

EXF = str(Path(sys.executable).with_name("exf"))
PUBLIC = {name: getattr(exhibit_format, name) for name in exhibit_format.__all__}
_PRIVATE = "(private)"
_BY_POSITION = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_STARRED = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def start_exf(instead_of_app):
    """Start `exf` with a function in place of the call to its typer app, and return the exit code."""
    with (
        patch.object(typer.Typer, "__call__", autospec=True, side_effect=instead_of_app),
        patch.object(sys, "argv", [EXF, "--help"]),
        redirect_stderr(io.StringIO()),
    ):
        try:
            runpy.run_path(EXF, run_name="__main__")
        except SystemExit as ending:
            return ending.code


def command_line():
    """Return the facts about every command, and the exit codes that no input can bring about."""
    apps = []
    start_exf(lambda app, *arguments, **options: apps.append(app))
    topics = dict(command_topics("exf", typer.main.get_command(apps[0])))
    topics["exit codes"] = {"a bug": [str(start_exf(RuntimeError))], "Ctrl-C": [str(start_exf(KeyboardInterrupt))]}
    return topics


def command_topics(name, command):
    """Yield a topic for a command, and for each one below it."""
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    options = [each for each in command.params if each.param_type_name == "option"]
    names = {f"argument {number}": parameter_facts(each) for number, each in enumerate(arguments, 1)}
    names |= {flag: parameter_facts(each) for each in options for flag in (*each.opts, *each.secondary_opts)}
    required_options = sorted(each.opts[0] for each in options if each.required)
    required_arguments = sum(each.required for each in arguments)
    names["(call)"] = [f"requires {required_arguments} arguments and the options {required_options}"]
    yield f"options of {name}", names
    for word, below in getattr(command, "commands", {}).items():
        yield from command_topics(f"{name} {word}", below)


def parameter_facts(parameter):
    facts = ["switch" if getattr(parameter, "is_flag", False) else "value"]
    if parameter.multiple or parameter.nargs == -1:
        facts.append("repeatable")
    if parameter.default:
        facts.append(f"default {parameter.default}")
    return facts + [f"choice {choice}" for choice in getattr(parameter.type, "choices", ())]


def library():
    """Return a topic for each public name."""
    topics = {}
    for name, value in PUBLIC.items():
        if inspect.isclass(value):
            topics[f"library: {name}"] = class_facts(value)
        elif callable(value):
            topics[f"library: {name}"] = signature_facts("", value)
        else:
            topics[f"library: {name}"] = {"(value)": [type(value).__name__]}
    return topics


def class_facts(cls):
    """Return the facts about a class's bases, constructor, fields, properties and methods, inherited ones included."""
    bases = [base.__name__ for base in cls.__mro__[1:] if base in PUBLIC.values() or base is Exception]
    names = {"(class)": [f"is a {base}" for base in bases]}
    if not getattr(cls, "_is_protocol", False):
        names |= signature_facts("", cls)
    for name, annotation in typing.get_type_hints(cls).items():
        if not name.startswith("_"):
            names[f".{name}"] = type_facts("holds", annotation)
    own_classes = [base for base in cls.__mro__ if base.__module__.startswith("exhibit_format")]
    for name in {name for base in own_classes for name in vars(base) if not name.startswith("_")}:
        member = getattr(cls, name)
        if isinstance(member, property):
            names[f".{name}"] = type_facts("holds", typing.get_type_hints(member.fget)["return"])
        elif inspect.isroutine(member) and callable(member):
            names |= signature_facts(f".{name}", member)
        else:
            names.setdefault(f".{name}", [])
    if inspect.isfunction(cls.__init__):
        for instruction in dis.get_instructions(cls.__init__):
            if instruction.opname == "STORE_ATTR" and not instruction.argval.startswith("_"):
                names.setdefault(f".{instruction.argval}", [])
    return names


def signature_facts(name, function):
    """Return the facts about a call, and about each of its parameters."""
    signature = inspect.signature(function)
    annotations = typing.get_type_hints(function)
    if inspect.isclass(function) and not issubclass(function, msgspec.Struct):
        annotations = annotations | typing.get_type_hints(function.__init__)
    parameters = list(signature.parameters.values())
    required = sorted(each.name for each in parameters if each.default is each.empty and each.kind not in _STARRED)
    names = {f"{name}()": [f"requires {required}"]}
    if not inspect.isclass(function):
        names[f"{name}()"] += type_facts("returns", annotations["return"])
    for position, parameter in enumerate(parameters):
        facts = [parameter.kind.description]
        if parameter.kind in _BY_POSITION:
            facts.append(f"position {position}")
        if isinstance(parameter.default, str | int | float | tuple | None):
            facts.append(f"default {parameter.default!r}")
        if parameter.name in annotations:
            facts += type_facts("takes", annotations[parameter.name])
        names[f"{name}({parameter.name})"] = facts
    return names


def type_facts(verb, annotation):
    """Return a fact for each public alternative of a type, so that a wider type only adds facts."""
    origin = typing.get_origin(annotation)
    if origin in (typing.Union, types.UnionType):
        return [fact for each in typing.get_args(annotation) for fact in type_facts(verb, each)]
    if origin is typing.Literal:
        return [f"{verb} {each!r}" for each in typing.get_args(annotation)]
    name = type_name(annotation)
    return [] if _PRIVATE in name else [f"{verb} {name}"]


def type_name(annotation):
    """Return a type's name with no module in it. A class that may be renamed, since it is not public, has none."""
    if origin := typing.get_origin(annotation):
        return f"{type_name(origin)}[{', '.join(map(type_name, typing.get_args(annotation)))}]"
    if getattr(annotation, "__module__", "").startswith("exhibit_format") and annotation not in PUBLIC.values():
        return _PRIVATE
    return getattr(annotation, "__name__", repr(annotation))


async def mcp_tools():
    """Return a topic for each tool that `exf mcp` lists."""
    Path("root").mkdir(exist_ok=True)
    server = StdioServerParameters(command=EXF, args=["mcp", "root"], env=dict(os.environ))
    async with Client(server) as client:
        listed = await client.list_tools()
    topics = {}
    for tool in listed.tools:
        names = {name: schema_facts(schema) for name, schema in tool.input_schema["properties"].items()}
        names["(call)"] = [f"requires {sorted(tool.input_schema.get('required', []))}"]
        topics[f"MCP tool: {tool.name}"] = names
    return topics


def schema_facts(schema):
    facts = [fact for each in schema.get("anyOf", []) for fact in schema_facts(each)]
    facts += [f"choice {choice}" for choice in schema.get("enum", [])]
    facts += [f"{keyword} {schema[keyword]}" for keyword in ("type", "default") if keyword in schema]
    if "items" in schema:
        facts += [f"items of {fact}" for fact in schema_facts(schema["items"])]
    return facts


if __name__ == "__main__":
    print(json.dumps(anyio.run(mcp_tools) | library() | command_line()))
