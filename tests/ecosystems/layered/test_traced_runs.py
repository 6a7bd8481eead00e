"""A real traced run tells a changed file that was used from one that was only looked at."""

import pytest

from tests.ecosystems.contract import Project, needs

pytestmark = [pytest.mark.slow, needs("node"), pytest.mark.usefixtures("exf")]

PRODUCT = "const data = require('./data.json')\nexports.used = () => data.n\nexports.unused = () => 1\n"
PROJECT = Project(
    buggy={"package.json": '{"scripts": {"test": "node --test"}}', "index.js": PRODUCT, "data.json": '{"n": 1}'},
    fix={},
    false_fixes={},
)
TEST = """\
const assert = require('node:assert')
const { used } = require('..')
const path = require.resolve('..')
require('node:test').test('t', () => { %s })
"""


def test_a_data_file_that_the_product_reads_is_reached(tmp_path):
    done = PROJECT.pack(tmp_path, {"data.json": '{"n": 2}', "test/a.test.js": TEST % "assert.equal(used(), 2)"})
    assert (done.data["verdict"], done.data["reach"]) == ("VERIFIED", "read"), done


def test_a_changed_function_that_is_only_read_as_text_is_not(tmp_path):
    test = TEST % "used(); assert.match(require('fs').readFileSync(path, 'utf8'), /=> 2/)"
    done = PROJECT.pack(tmp_path, {"index.js": PRODUCT.replace("=> 1", "=> 2"), "test/a.test.js": test})
    assert (done.data["verdict"], done.data["reason"]) == ("UNCERTAIN", "vacuous"), done
