#!/bin/sh
# From history to a dated, witnessed dataset: mine, batch, witness and timestamp, then a bag and Harbor tasks.
# Needs exf and git on PATH, your package index, and a time-stamping authority of your choice with its root certificate.
# It mines the given clones, or else a small repository that it makes. It writes only in FOLDER.
#
# usage: run.sh FOLDER TSA_URL TSA_ROOT [CLONE...]
set -eu
[ $# -ge 3 ] || { echo "usage: $0 FOLDER TSA_URL TSA_ROOT [CLONE...]" >&2; exit 2; }

mkdir -p "$1"
work=$(realpath "$1")
authority=$2
authority_root=$(realpath "$3")
shift 3
unset EXF_KEY

step() { printf '\n== %s\n' "$*"; }

# as PERSON ARGUMENT...: run exf with that person's keys, trust file and cache.
as() {
    person=$1
    shift
    printf '%s$ exf %s\n' "$person" "$*"
    EXF_HOME="$work/homes/$person" exf "$@"
}

commit() {
    git -C "$work/shop" add --all
    git -C "$work/shop" -c user.name=Author -c user.email=author@example.org -c commit.gpgsign=false commit -q -m "$1"
}

make_shop() {
    git -c init.defaultBranch=main init --quiet "$work/shop"
    printf 'def stock(levels, sku):\n    return levels[sku]\n' >"$work/shop/shop.py"
    commit "Look up stock"
    printf 'def stock(levels, sku):\n    return levels.get(sku, 0)\n' >"$work/shop/shop.py"
    printf 'from shop import stock\n\n\ndef test_unknown_sku():\n    assert stock({}, "x") == 0\n' >"$work/shop/test_shop.py"
    commit "Fix the crash on an unknown SKU"
    printf 'A shop.\n' >"$work/shop/README.md"
    commit "Describe the shop"
}

if [ $# = 0 ]; then
    make_shop
    set -- "$work/shop"
fi

step "The builder chooses fixes by a stated rule: the newest one of each repository"
as builder mine "$@" --per-repo 1 -o "$work/fixes.csv"
cd "$work"

step "The builder and the witness each make a key"
for name in builder witness; do
    as $name keygen
    cp "homes/$name/key.pub" "$name.pub"
done

step "The builder packs them. Exit code 1 means that some gave no exhibit, and the report counts those"
as builder batch fixes.csv -o fixes --reruns 2 --report report.json --public || [ $? = 1 ]

step "The witness replays and cosigns every exhibit"
as witness witness fixes --signer builder.pub

step "The authority dates them"
as builder timestamp fixes --tsa "$authority"

step "The builder writes a bag for an archive, and tasks for Harbor"
as builder export bag fixes -o bag --tsa-root "$authority_root" \
    --title "Example fixes" --creator "Example Lab" --publisher "Example Lab" --license CC-BY-4.0
as builder export harbor fixes -o tasks --tsa-root "$authority_root"

step "A stranger checks the bag's signatures, witness and dates"
as stranger verify bag/data/collection --no-replay --signer builder.pub --witness witness.pub --min-witnesses 1 \
    --tsa-root "$authority_root"

step "The bag is $work/bag, and the tasks are in $work/tasks"
