#!/bin/sh
# An author commits a fix and packs it. A stranger, who has only the file and the author's public key, verifies it.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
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
from shop import stock


def test_unknown_sku():
    assert stock({}, "chair") == 0
END
commit "Give an unknown SKU no stock, not a KeyError"

echo '$ exf pack -o fix.exf'
EXF_HOME=$scratch/author exf pack -o fix.exf
cp "$scratch/author/key.pub" author.pub

echo
echo '$ exf verify fix.exf --signer author.pub'
EXF_HOME=$scratch/stranger exf verify fix.exf --signer author.pub
