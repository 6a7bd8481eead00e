#!/bin/sh
# A fix that brings no test, and a scripted agent that needs two tries. Then the same agent on a false claim.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export EXF_HOME="${EXF_HOME:-$scratch/home}"
commit() { git add --all && git -c user.name=Example -c user.email=example@example.org commit --quiet --no-gpg-sign -m "$1"; }

mkdir "$scratch/agent"
cat >"$scratch/agent/agent.sh" <<'END'
# The brief is on standard input. After a refusal it says why.
if grep -q 'was refused'; then levels='{}'; else levels='{"tea": 0}'; fi
printf 'from shop import stock\n\ndef test_stock():\n    assert stock(%s, "tea") == 0\n' "$levels" >"$EXF_OUTPUTS/test.py"
echo unintended >"$EXF_OUTPUTS/intent"
END

git -c init.defaultBranch=main init --quiet "$scratch/shop"
cd "$scratch/shop"
printf 'def stock(levels, sku):\n    return levels[sku]\n' >shop.py
commit "Look up the stock"
printf 'def stock(levels, sku):\n    return levels.get(sku, 0)\n' >shop.py
commit "An unknown SKU has no stock"

echo '$ exf investigate --claim "stock() raises for an unknown SKU" --buggy HEAD~1 --fixed HEAD --agent ...'
exf investigate --claim "stock() raises for an unknown SKU" --buggy HEAD~1 --fixed HEAD \
    --agent "script=sh ../agent/agent.sh" --reruns 1 -o ../found.exf

echo
echo '$ exf investigate --claim "It still raises" --buggy HEAD --expect KeyError --agent ...'
exf investigate --claim "It still raises" --buggy HEAD --expect KeyError \
    --agent "script=sh ../agent/agent.sh" --reruns 1 --attempts 1 -o ../nothing.exf || test $? = 1
test ! -e ../nothing.exf
