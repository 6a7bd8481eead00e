# Copy this to .github/workflows/, fill in the two values under `env`, and store a private key from
# `exf keygen -o KEY` as the secret EXF_KEY.
name: Exhibit

# Not pull_request_target, which would hand the key to a run on a stranger's code.
on: pull_request

permissions:
  contents: read

# Written here, since a run from a fork does not see the repository's variables.
env:
  EXF_REPOSITORY: "" # OWNER/NAME of the copy of exf that you use
  EXF_COMMIT: "" # the commit of it that you have reviewed

jobs:
  pack:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      # Without them, checkout would take the pull request itself for exf.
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
          fetch-depth: 0 # the fix is measured from where it left the base branch
          persist-credentials: false
      - uses: ./exf
        with:
          path: project
          key: ${{ secrets.EXF_KEY }}
