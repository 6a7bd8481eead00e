name: Pack the fix as an exhibit
description: >-
  Runs a pull request's tests before and after its fix, in a sandbox. If they flip, uploads a signed exhibit and
  writes a summary. Without proof it says nothing.

inputs:
  key:
    description: The private key, from a secret. Forks and Dependabot get no secrets, and a throwaway key signs for them.
    default: ""
  path:
    description: The checked-out repository, with its history.
    default: .
  base:
    description: >-
      The revision that the fix branched from. In a pull request it defaults to the base branch, and commits that the
      base branch already has never count as part of the fix.
    default: ""
  head:
    description: The last commit of the fix.
    default: ${{ github.event.pull_request.head.sha }}
  claim:
    description: What the bug is.
    default: ${{ github.event.pull_request.title }}
  arguments:
    description: More options for `exf pack`. They are split as a shell splits them, and nothing is expanded.
    default: ""
  sandbox:
    description: auto, bwrap or docker.
    default: auto
  strict:
    description: If true, any concern fails the step, and no exhibit is written.
    default: "false"
  artifact-name:
    description: The name of the uploaded artifact. Each job of a matrix needs its own.
    default: exhibit

outputs:
  verdict:
    description: VERIFIED, UNCERTAIN, or QUALIFIED if `arguments` waives a rule.
    value: ${{ steps.pack.outputs.verdict }}
  reason:
    description: The reason code, if there is no proof.
    value: ${{ steps.pack.outputs.reason }}
  rules:
    description: The rules under which the verdict was given, if there is an exhibit.
    value: ${{ steps.pack.outputs.rules }}
  waivers:
    description: The waivers, separated by spaces.
    value: ${{ steps.pack.outputs.waivers }}
  concerns:
    description: The codes of the concerns, separated by spaces.
    value: ${{ steps.pack.outputs.concerns }}
  file:
    description: The exhibit's path, if there is one.
    value: ${{ steps.pack.outputs.file }}
  id:
    description: The exhibit's id.
    value: ${{ steps.pack.outputs.id }}
  signer:
    description: The fingerprint of the key that signed it.
    value: ${{ steps.pack.outputs.signer }}
  throwaway-key:
    description: true if that key was made for this run alone, otherwise false.
    value: ${{ steps.pack.outputs.throwaway-key }}

# Values reach the scripts as variables only, so that no title or branch name is ever read as shell code.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install exf and a sandbox
      shell: bash
      env:
        EXF_ACTION_PYTHON: ${{ steps.python.outputs.python-path }}
        EXF_ACTION_SANDBOX: ${{ inputs.sandbox }}
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"
    - id: pack
      name: Pack the fix
      shell: bash
      env:
        EXF_KEY: ${{ inputs.key }}
        EXF_ACTION_PATH: ${{ inputs.path }}
        EXF_ACTION_BASE: ${{ inputs.base }}
        EXF_ACTION_HEAD: ${{ inputs.head }}
        EXF_ACTION_CLAIM: ${{ inputs.claim }}
        EXF_ACTION_STRICT: ${{ inputs.strict }}
        EXF_ACTION_ARGUMENTS: ${{ inputs.arguments }}
        EXF_ACTION_SANDBOX: ${{ inputs.sandbox }}
      run: '"$RUNNER_TEMP/exf-venv/bin/python" -I "$GITHUB_ACTION_PATH/action/pack.py"'
    - if: steps.pack.outputs.file != ''
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.pack.outputs.file }}
        if-no-files-found: error
