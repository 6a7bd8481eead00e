# Copy this to .github/workflows/, fill in the three values under `env`, and store a private key from
# `exf keygen -o KEY` as the secret EXF_WITNESS_KEY. Publish KEY.pub, which is what others give to `--witness`.
name: Witness

# Not pull_request: a fork gets no secrets, so it cannot witness.
on:
  workflow_dispatch:
  push:
    branches: [main]
    paths: ["exhibits/**"]

permissions:
  contents: read

env:
  EXF_REPOSITORY: "" # OWNER/NAME of the copy of exf that you use
  EXF_COMMIT: "" # the commit of it that you have reviewed
  EXF_AUTHORS: "" # whose exhibits may run here: a fingerprint, SHA256:..., on each line

jobs:
  witness:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      # Without them, checkout would take this repository for exf.
      - if: env.EXF_REPOSITORY == '' || env.EXF_COMMIT == ''
        run: |
          echo "::error title=exf::fill in EXF_REPOSITORY and EXF_COMMIT in this workflow"
          exit 1
      - uses: actions/checkout@v5
        with:
          repository: ${{ env.EXF_REPOSITORY }}
          ref: ${{ env.EXF_COMMIT }}
          path: exf
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          path: project
          persist-credentials: false
      - uses: ./exf
        with:
          mode: witness
          path: project
          exhibits: exhibits/*.exf # or the folder of a collection
          signers: ${{ env.EXF_AUTHORS }}
          key: ${{ secrets.EXF_WITNESS_KEY }} # here alone, never under `env`, where every step would get it
          artifact-name: witnessed
