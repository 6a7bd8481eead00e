#!/bin/sh
# A reporter packs a failing test. A maintainer tries it on their HEAD and on a patch, and then packs the fix.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export EXF_HOME="${EXF_HOME:-$scratch/home}"
commit() { git add --all && git -c user.name=Example -c user.email=example@example.org commit --quiet --no-gpg-sign -m "$1"; }
maintainer() {
    wanted=$1 && shift
    printf '\n$ exf %s\n' "$*"
    exf "$@" && status=0 || status=$?
    test "$status" = "$wanted"
}

git -c init.defaultBranch=main init --quiet "$scratch/shop"
cd "$scratch/shop"
mkdir tests
cat >shop.py <<'END'
def stock(levels, sku):
    return levels[sku]
END
cat >tests/test_shop.py <<'END'
from shop import stock


def test_unknown_sku():
    assert stock({}, "chair") == 0
END
commit "Count stock"
exf keygen -o ../reporter >/dev/null
exf keygen -o ../maintainer >/dev/null
exf pack --buggy HEAD --test tests/test_shop.py --expect KeyError --reruns 2 \
    --claim "An unknown SKU raises KeyError" --key ../reporter -o ../report.exf

maintainer 1 retest ../report.exf --signer ../reporter.pub --at HEAD

# A patch that only weakens the test gains nothing.
printf 'def test_unknown_sku():\n    pass\n' >tests/test_shop.py
git diff --no-ext-diff --no-color --src-prefix=a/ --dst-prefix=b/ >../cheat.patch
git checkout --quiet -- tests
maintainer 1 retest ../report.exf --signer ../reporter.pub --patch ../cheat.patch

cat >shop.py <<'END'
def stock(levels, sku):
    return levels.get(sku, 0)
END
commit "Give an unknown SKU no stock"
maintainer 0 retest ../report.exf --signer ../reporter.pub --at HEAD --pack --key ../maintainer -o ../fix.exf
maintainer 0 verify ../fix.exf --signer ../maintainer.pub
