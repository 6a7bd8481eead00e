"""Calls the JavaScript verifier's modules, with one Node process for a whole table of cases."""

import json
import shutil
import subprocess

import pytest

from verifier.publish.browser import PAGE

FOLDER = PAGE.parent
NODE = shutil.which("node") or shutil.which("nodejs")
needs_node = pytest.mark.skipif(not NODE, reason="Node is not installed")

DRIVER = """
import {{ text }} from "node:stream/consumers";
import * as module from {module};
const hex = (digits) => Uint8Array.from(Buffer.from(digits, "hex"));
const results = [];
for (const given of JSON.parse(await text(process.stdin))) results.push(await ({function})(given));
console.log(JSON.stringify(results));
"""


def for_each(module, function, cases):
    """What `function`, JavaScript that may use `module` and `hex`, gives for each case."""
    script = DRIVER.format(module=json.dumps((FOLDER / module).as_uri()), function=function)
    done = subprocess.run(
        [NODE, "--input-type=module", "-e", script], input=json.dumps(cases), capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
