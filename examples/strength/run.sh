#!/bin/sh
# One fix, packed with a weak test and then with a strong one. Both are VERIFIED; `exf strength` tells them apart.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export EXF_HOME="${EXF_HOME:-$scratch/home}"
commit() { git add --all && git -c user.name=Example -c user.email=example@example.org commit --quiet --no-gpg-sign -m "$1"; }

git -c init.defaultBranch=main init --quiet "$scratch/shop"
cd "$scratch/shop"
cat >shop.py <<'END'
def postage(total):
    return 5
END
commit "Charge postage"

cat >shop.py <<'END'
def postage(total):
    if total >= 50:
        return 0
    return 5
END
mkdir tests
cat >tests/test_weak.py <<'END'
from shop import postage


def test_large_order():
    assert postage(80) != 5
END
cat >tests/test_strong.py <<'END'
from shop import postage


def test_free_from_fifty():
    assert (postage(49), postage(50), postage(80)) == (5, 0, 0)
END
commit "Send orders of 50 or more free"

cd "$scratch"
for test in weak strong; do
    exf pack --repo shop --test "tests/test_$test.py" --reruns 1 -o "$test.exf" >/dev/null
    echo "\$ exf strength $test.exf --sign"
    exf strength "$test.exf" --signer "$EXF_HOME/key.pub" --sign
    echo
done

echo '$ exf verify weak.exf --no-replay'
exf verify weak.exf --signer "$EXF_HOME/key.pub" --no-replay
