"""Telling a name that does not exist from a real failure, in the words of compilers and mocking libraries."""

import pytest

from verifier.ecosystems.node.guest.missing_names import missing_export, missing_module, missing_value

IMPORTS = "import lib, { added, parse } from '../src';\n"


@pytest.mark.parametrize(
    ("message", "line", "name"),
    [
        ("(0 , _src.added) is not a function", "added()", "added"),
        ("(0 , src_1.added) is not a function", "added()", "added"),
        ("(0 , __vite_ssr_import_1__.added) is not a function", "added()", "added"),
        ("_src.default.extra is not a constructor", "new lib.extra()", "extra"),
        ("_src.default[name] is not a function", "lib[name]()", "name"),
        ("(0 , _src.default)(...).total is not a function", "lib().total()", "total"),
        ("(intermediate value).total is not a function", "new lib().total()", "total"),
        ("expected not to throw, but 'TypeError: lib.extra is not a function' was thrown", "lib.extra()", "extra"),
        ("Right-hand side of 'instanceof' is not an object", "error instanceof lib.Extra", "lib.Extra"),
        ("Property `extra` does not exist in the provided object", "jest.spyOn(lib, 'extra')", "extra"),
        ("Cannot stub non-existent property extra", "sinon.stub(lib, 'extra')", "extra"),
        ("expected undefined to be 3", "expect(lib.total).toBe(3)", "total"),
        ("'undefined' == 'function'", "assert.equal(typeof lib.total, 'function')", "total"),
        ("Cannot read properties of undefined (reading 'top')", "lib.LIMITS.top", "LIMITS"),
        ("expected undefined to be 3", "expect(lib.total()).toBe(3)", None),
        ("expected undefined to be 3", "expect(parse().total).toBe(3)", None),
        ("expected 2 to be 3", "expect(lib.total).toBe(3)", None),
        ("(0 , _src.parse)(...).map is not a function", "parse().map(String)", None),
        ("parse is not a function or its return value is not iterable", "const [a] = parse()", None),
        ("result.then is not a function", "const result = parse(); result.then()", None),
        ("Cannot read properties of undefined (reading 'id')", "parse().user.id", None),
        ("expected not to throw, but 'TypeError: inner.run is not a function' was thrown", "parse()", None),
    ],
)
def test_a_value_is_missing_only_if_the_test_asked_the_product_for_it(message, line, name):
    assert missing_value(message, IMPORTS + line, 2, {"total", "run"}) == name


@pytest.mark.parametrize(
    "message",
    [
        "Cannot find module './new'\nRequire stack:\n- a.test.js\n- other.js",
        "Cannot find module './new' imported from a.test.js",
        "Cannot find module './new' from 'a.test.js'",
        'Failed to resolve import "./new" from "a.test.js". Does the file exist?',
        "Failed to load url ./new (resolved id: ./new) in a.test.js. Does the file exist?",
    ],
)
def test_each_loader_names_the_module_and_its_importer(message):
    assert missing_module(message) == ("./new", "a.test.js", True)


def test_a_link_error_names_the_export():
    assert missing_export("The requested module '../a.js' does not provide an export named 'added'") == "added"
