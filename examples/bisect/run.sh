#!/bin/sh
# Among 64 commits, one breaks `stock` and eight do not build. The exhibit of the later fix finds the one.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export EXF_HOME="${EXF_HOME:-$scratch/home}"
commit() { git add --all && git -c user.name=Example -c user.email=example@example.org commit --quiet --no-gpg-sign -m "$1"; }

git -c init.defaultBranch=main init --quiet "$scratch/shop"
cd "$scratch/shop"
number=0
while [ $number -le 64 ]; do
    if [ $number -lt 41 ]; then lookup='levels.get(sku, 0)'; else lookup='levels[sku]'; fi
    printf '"""The shop."""\n\nEDITION = %s\n\n\ndef stock(levels, sku):\n    return %s\n' $number "$lookup" >shop.py
    case $number in
    30 | 31 | 32 | 33 | 34 | 47 | 48 | 49) name=misspelt ;; # the back end finds no module of this name
    *) name=shop ;;
    esac
    cat >pyproject.toml <<END
[build-system]
requires = ["flit_core>=3.4"]
build-backend = "flit_core.buildapi"

[project]
name = "$name"
version = "1.0"
description = "A shop"
END
    commit "Edition $number"
    [ $number -gt 0 ] || git tag --no-sign v0
    number=$((number + 1))
done

printf '"""The shop."""\n\n\ndef stock(levels, sku):\n    return levels.get(sku, 0)\n' >shop.py
mkdir tests
cat >tests/test_shop.py <<'END'
from shop import stock


def test_unknown_sku():
    assert stock({}, "chair") == 0
END
commit "Give an unknown SKU no stock, not a KeyError"
exf keygen -o ../key >/dev/null
exf pack --key ../key --reruns 2 -o ../fix.exf

echo
echo '$ exf bisect fix.exf --good v0'
exf bisect ../fix.exf --signer ../key.pub --good v0
