#!/bin/sh
# An author packs a fix in JavaScript with no options, and a reader replays it. Only the author needs Node.js.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export EXF_HOME="${EXF_HOME:-$scratch/home}"
commit() { git add --all && git -c user.name=Example -c user.email=example@example.org commit --quiet --no-gpg-sign -m "$1"; }

git -c init.defaultBranch=main init --quiet "$scratch/shop"
cd "$scratch/shop"
echo '{"name": "shop", "type": "module", "scripts": {"test": "node --test"}}' >package.json
echo 'export const stock = (levels, sku) => levels[sku];' >shop.js
commit "Count stock"

echo 'export const stock = (levels, sku) => levels[sku] ?? 0;' >shop.js
cat >shop.test.js <<'END'
import assert from "node:assert/strict";
import { test } from "node:test";
import { stock } from "./shop.js";

test("an unknown SKU has no stock", () => assert.equal(stock({}, "chair"), 0));
END
commit "Give an unknown SKU no stock"

exf keygen -o ../author >/dev/null
exf pack --reruns 2 --key ../author -o ../fix.exf
exf verify ../fix.exf --signer ../author.pub
