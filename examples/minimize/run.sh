#!/bin/sh
# A fix comes with a rambling test. `exf pack --minimize` packs only what shows the bug and says what is right.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export EXF_HOME="${EXF_HOME:-$scratch/home}"
commit() { git add --all && git -c user.name=Example -c user.email=example@example.org commit --quiet --no-gpg-sign -m "$1"; }

git -c init.defaultBranch=main init --quiet "$scratch/shop"
cd "$scratch/shop"
cat >shop.py <<'END'
def stock(levels, sku):
    return levels[sku]
END
commit "Count stock"

cat >shop.py <<'END'
def stock(levels, sku):
    return levels.get(sku, 0)
END
mkdir tests
cat >tests/test_shop.py <<'END'
import json

from shop import stock


def test_known_sku():
    assert stock({"desk": 2}, "desk") == 2


def test_unknown_sku():
    levels = {"desk": 2}
    print(json.dumps(levels))

    # Nobody has ever ordered chairs.
    chairs = stock(levels, "chair")
    assert chairs == 0
END
commit "Give an unknown SKU no stock, not a KeyError"

echo '$ exf pack --minimize -o ../fix.exf'
exf pack --minimize --minimize-budget 600 --reruns 1 -o ../fix.exf

echo
echo '$ exf show ../fix.exf'
exf show ../fix.exf --signer "$EXF_HOME/key.pub"

echo
echo '$ exf verify ../fix.exf'
exf verify ../fix.exf --signer "$EXF_HOME/key.pub" --reruns 1
