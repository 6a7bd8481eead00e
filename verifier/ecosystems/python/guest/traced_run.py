"""Run the script of a `pytest/2` job, with the steps that its trace needs before and after."""

import base64
import json
import os
import runpy
import sys

from . import contact_tracer, tracer
from .assertions import assertions_in
from .channel import Channel
from .file_watch import FileWatch
from .python_changes import compare


def main() -> None:
    channel = Channel(sys.argv[1])
    with open(os.path.join(os.path.dirname(sys.argv[1]), "job", "trace.json"), encoding="utf-8") as file:
        plan = json.load(file)
    own_tracer = contact_tracer.of_this_process()
    own_tracer.runs_pytest = True
    tracer.Tracer.follow_calls(own_tracer, False)  # comparing would be several times slower under the tracer

    for path, (own, other) in plan["python_files"].items():
        change = compare(base64.b64decode(own), None if other is None else base64.b64decode(other))
        channel.send("compared", path=path, **change)
    names = plan["test_functions"]
    modules = plan["test_modules"].items()
    own_tracer.watch_assertions({path: assertions_in(base64.b64decode(source), names) for path, source in modules})
    watch = FileWatch([os.path.join(channel.request["work"], path) for path in plan["watched"]])

    tracer.pause()
    try:
        runpy.run_module(f"_exf.{channel.request['traced_script']}", run_name="__main__")
    finally:
        for filename in watch.accessed():
            channel.send("accessed", path=channel.in_tree(filename))


if __name__ == "__main__":
    main()
