"""Calls the JavaScript verifier's modules, with one Node process for a whole table of cases."""

import functools
import json
import shutil
import subprocess

import pytest

from verifier.publish.browser import PAGE
from verifier.support.cache import locked

FOLDER = PAGE.parent
NODE = shutil.which("node") or shutil.which("nodejs")
needs_node = pytest.mark.skipif(not (NODE and shutil.which("npm")), reason="Node or npm is not installed")

DRIVER = """
import {{ text }} from "node:stream/consumers";
import * as module from {module};
const hex = (digits) => Uint8Array.from(Buffer.from(digits, "hex"));
const results = [];
for (const given of JSON.parse(await text(process.stdin))) results.push(await ({function})(given));
console.log(JSON.stringify(results));
"""


@functools.cache
def install_packages():
    """Run `npm install` for the JavaScript verifier, unless that was done for today's package.json."""
    wanted = (FOLDER / "package.json").read_bytes()
    stamp = FOLDER / "node_modules/.installed"
    with locked(FOLDER / ".npmrc"):
        if not stamp.exists() or stamp.read_bytes() != wanted:
            subprocess.run(["npm", "install", "--no-audit", "--no-fund", "--ignore-scripts"], cwd=FOLDER, check=True)
            stamp.write_bytes(wanted)


def for_each(module, function, cases):
    """What `function`, JavaScript that may use `module` and `hex`, gives for each case."""
    install_packages()
    script = DRIVER.format(module=json.dumps((FOLDER / module).as_uri()), function=function)
    done = subprocess.run(
        [NODE, "--input-type=module", "-e", script], input=json.dumps(cases), capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
