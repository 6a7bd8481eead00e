#!/bin/sh
# Two scripted agents get the same mission. A witness, who has only the collection, grades them again.
set -eu
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
one_fails() { "$@" || [ $? -eq 1 ]; } # exf exits with 1 unless every agent is VERIFIED

echo "\$ exf mission mission.toml --agent 'careful=sh agents/careful.sh' --agent 'hasty=sh agents/hasty.sh' -o results"
one_fails env EXF_HOME="$scratch/author" exf mission mission.toml \
    --agent 'careful=sh agents/careful.sh' --agent 'hasty=sh agents/hasty.sh' -o "$scratch/results"

echo
echo '$ exf witness results --signer author.pub'
one_fails env EXF_HOME="$scratch/witness" exf witness "$scratch/results" --signer "$scratch/author/key.pub"
