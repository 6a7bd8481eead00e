#!/bin/sh
# After a fix is packed, the code moves on: first its layout, then a constant three steps from the test.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export EXF_HOME="${EXF_HOME:-$scratch/home}"
commit() { git add --all && git -c user.name=Example -c user.email=example@example.org commit --quiet --no-gpg-sign -m "$1"; }

git -c init.defaultBranch=main init --quiet "$scratch/shop"
cd "$scratch/shop"
echo 'VAT_PERCENT = 20' >rates.py
cat >shop.py <<'END'
import rates

def tax(net):
    return net * rates.VAT_PERCENT // 100

def total(net):
    return net - tax(net)
END
commit "Add up a bill"

sed -i 's/net - tax/net + tax/' shop.py
cat >test_shop.py <<'END'
from shop import total

def test_total():
    assert total(100) == 120
END
commit "Add the tax to the bill"
exf pack --reruns 1 -o ../fix.exf >/dev/null

sed -i 's/return net + tax(net)/return (net+tax( net ))  # gross/' shop.py
echo 'CURRENCY = "EUR"' >>rates.py
commit "Tidy up, and name the currency"
echo '$ exf drift fix.exf'
exf drift ../fix.exf --signer "$EXF_HOME/key.pub"

sed -i 's/20/21/' rates.py
commit "Raise the rate"
echo
echo '$ exf drift fix.exf --budget 2000'
exf drift ../fix.exf --signer "$EXF_HOME/key.pub" --budget 2000 || test $? = 1
