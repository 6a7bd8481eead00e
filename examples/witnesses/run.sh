#!/bin/sh
# An author, two witnesses and a stranger, each with a home of their own, take one exhibit from fix to verdict.
# Needs exf and git on PATH, and your package index for pytest. It writes only in FOLDER, by default a new temporary one.
#
# usage: run.sh [FOLDER]
set -eu

work=${1:-$(mktemp -d)}
mkdir -p "$work"
cd "$work"
work=$PWD
unset EXF_KEY

step() { printf '\n== %s\n' "$*"; }

# as PERSON ARGUMENT...: run exf with that person's keys, trust file and cache.
as() {
    person=$1
    shift
    printf '%s$ exf %s\n' "$person" "$*"
    EXF_HOME="$work/homes/$person" exf "$@"
}

# refused CODE COMMAND...: the command has to end with that exit code.
refused() {
    wanted=$1
    shift
    code=0
    "$@" || code=$?
    [ "$code" -eq "$wanted" ] || { echo "expected exit code $wanted, not $code" >&2; exit 1; }
}

commit() {
    git -C shop add --all
    git -C shop -c user.name=Author -c user.email=author@example.org -c commit.gpgsign=false commit --quiet -m "$1"
}

step "Each signer makes a key, and publishes its public half"
for name in author witness1 witness2; do
    as $name keygen
    cp "homes/$name/key.pub" "$name.pub"
done

step "The author fixes a bug and packs it"
git -c init.defaultBranch=main init --quiet shop
printf 'def stock(levels, sku):\n    return levels[sku]\n' > shop/shop.py
commit "Look up stock"
printf 'def stock(levels, sku):\n    return levels.get(sku, 0)\n' > shop/shop.py
mkdir shop/tests
printf 'from shop import stock\n\n\ndef test_unknown_sku():\n    assert stock({}, "x") == 0\n' > shop/tests/test_shop.py
commit "An unknown SKU has no stock"
as author pack --repo shop --reruns 2 -o fix.exf

step "The author cannot be a witness"
refused 2 as author witness fix.exf

step "The first witness replays it, and cosigns the file itself"
as witness1 witness fix.exf --signer author.pub

step "The second works on a copy, and sends back only a small attestation"
cp fix.exf copy.exf
as witness2 trust add author author.pub
as witness2 witness copy.exf -o witness2.json
as author attach fix.exf witness2.json

step "The stranger trusts nobody yet: keys in the file count for nothing"
refused 4 as stranger verify fix.exf

step "One witness is too few, and two can vouch for an author whom the stranger does not know"
as stranger trust add witness1 witness1.pub --role witness
refused 4 as stranger verify fix.exf --vouch --min-witnesses 2
as stranger trust add witness2 witness2.pub --role witness
as stranger verify fix.exf --vouch --min-witnesses 2

step "A witness loses their key. Once it is revoked, it no longer counts"
as stranger trust revoke witness2
as stranger trust list
refused 4 as stranger verify fix.exf --vouch --min-witnesses 2

step "Everything went as it should. The files are in $work"
