#!/bin/sh
# A Case of Exhibit A names two commits and brings a test. exf runs the test itself, and packs what it finds.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export EXF_HOME="${EXF_HOME:-$scratch/home}"
commit() { git add --all && git -c user.name=Example -c user.email=example@example.org commit --quiet --no-gpg-sign -m "$1"; }

git -c init.defaultBranch=main init --quiet "$scratch/shop"
cd "$scratch/shop"
echo 'def stock(levels, sku): return levels[sku]' >shop.py
commit "Count stock"
echo 'def stock(levels, sku): return levels.get(sku, 0)' >shop.py
commit "Give an unknown SKU no stock"

cat >../case.json <<END
{
  "id": "0123456789ab",
  "base_commit": "$(git rev-parse HEAD~)",
  "target_commit": "$(git rev-parse HEAD)",
  "claim_text": "An unknown SKU raises KeyError",
  "test_file": {"path": "test_sku.py", "code": "from shop import stock\\ndef test_sku(): assert stock({}, 'x') == 0\\n"},
  "run_command": "python3 -m pytest -x -q test_sku.py",
  "verdict": "VERIFIED"
}
END
cd ..

echo '$ exf import case.json --repo shop --reruns 2 -o case.exf'
exf import case.json --repo shop --reruns 2 -o case.exf

echo
echo '$ exf verify case.exf --no-replay'
exf verify case.exf --no-replay --signer "$EXF_HOME/key.pub"
