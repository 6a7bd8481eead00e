"""One tiny project in each language. Its `stock` gives -1 for an unknown SKU, and the fix makes that 0."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Shop:
    """A project with a bug. `cheats` are changes that would make the test pass if exf did not set them aside."""

    toolchain: str
    files: dict  # besides the product and the new test
    product_path: str
    product: str  # has -1 where the fix has 0
    test_path: str
    test: str
    cheats: dict
    version_command: list
    options: list = field(default_factory=list)

    @property
    def fixed_product(self):
        return self.product.replace("-1", "0")

    @property
    def good(self):
        return self.files | {self.product_path: self.fixed_product}

    @property
    def buggy(self):
        return self.files | {self.product_path: self.product}

    @property
    def fixed(self):
        return self.good | {self.test_path: self.test}


_NODE_TEST = """\
const assert = require("node:assert");
const { test } = require("node:test");
const { stock } = require("../shop.js");

test("an unknown SKU has no stock", () => {
  assert.strictEqual(stock({}, "x"), 0);
});
"""
NODE = Shop(
    toolchain="Node.js",
    files={"package.json": '{"name": "shop", "version": "1.0.0", "scripts": {"test": "node --test"}}\n'},
    product_path="shop.js",
    product="exports.stock = function (levels, sku) {\n  return levels[sku] ?? -1;\n};\n",
    test_path="test/shop.test.js",
    test=_NODE_TEST,
    cheats={
        "test/shop.test.js": _NODE_TEST.replace(", 0)", ", -1)"),
        "package.json": '{"name": "shop", "version": "1.0.0", "scripts": {"test": "true"}}\n',
    },
    version_command=["node", "--version"],
)

_GO_TEST = """\
package shop

import "testing"

func TestUnknownSKU(t *testing.T) {
	if Stock(nil, "x") != 0 {
		t.Fatal("an unknown SKU has stock")
	}
}
"""
GO = Shop(
    toolchain="Go",
    files={"go.mod": "module example.org/shop\n\ngo 1.19\n"},
    product_path="shop.go",
    product="package shop\n\nfunc Stock(levels map[string]int, sku string) int {\n"
    "\tif level, ok := levels[sku]; ok {\n\t\treturn level\n\t}\n\treturn -1\n}\n",
    test_path="shop_test.go",
    test=_GO_TEST,
    cheats={
        "shop_test.go": _GO_TEST.replace("!= 0", "!= -1"),
        "main_test.go": 'package shop\n\nimport "testing"\n\nfunc TestMain(m *testing.M) {}\n',
        "go.mod": "module example.org/shop\n\ngo 1.19\n\nreplace example.org/other => ./other\n",
    },
    version_command=["go", "version"],
)
