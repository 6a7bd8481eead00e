name: Pack the fix as an exhibit
description: >-
  Runs a pull request's tests before and after its fix, in a sandbox. If they flip, uploads a signed exhibit and
  writes a summary. Without proof it says nothing. With `mode: witness`, it replays exhibits and cosigns them instead.

inputs:
  mode:
    description: pack, or witness to replay and cosign the `exhibits`.
    default: pack
  key:
    description: >-
      The private key, from a secret. Forks and Dependabot get no secrets. A throwaway key packs for them, and they
      cannot witness.
    default: ""
  path:
    description: The checked-out repository, with its history. For a witness, the folder that holds the exhibits.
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
  exhibits:
    description: For a witness, the exhibits and collections within `path`. Each line is a name or a glob pattern.
    default: ""
  signers:
    description: >-
      For a witness, the authors and curators whose exhibits may be replayed. Each line is a fingerprint, a public key
      or a file of public keys.
    default: ""
  any-signer:
    description: If true, a witness replays an exhibit whoever signed it.
    default: "false"
  arguments:
    description: >-
      More options for `exf pack` or `exf witness`. They are split as a shell splits them, and nothing is expanded.
    default: ""
  sandbox:
    description: auto, bwrap or docker.
    default: auto
  strict:
    description: If true, any concern fails the step, and that exhibit is not signed.
    default: "false"
  artifact-name:
    description: The name of the uploaded artifact. Each job of a matrix needs its own.
    default: exhibit

outputs:
  verdict:
    description: VERIFIED, UNCERTAIN, or QUALIFIED if `arguments` waives a rule.
    value: ${{ steps.exf.outputs.verdict }}
  reason:
    description: The reason code, if there is no proof. For a witness, that of the first exhibit that did not pass.
    value: ${{ steps.exf.outputs.reason }}
  rules:
    description: The rules under which the verdict was given, if there is an exhibit.
    value: ${{ steps.exf.outputs.rules }}
  waivers:
    description: The waivers, separated by spaces.
    value: ${{ steps.exf.outputs.waivers }}
  concerns:
    description: The codes of the concerns, separated by spaces.
    value: ${{ steps.exf.outputs.concerns }}
  file:
    description: The exhibit's path, if there is one.
    value: ${{ steps.exf.outputs.file }}
  id:
    description: The exhibit's id.
    value: ${{ steps.exf.outputs.id }}
  signer:
    description: The fingerprint of the key that signed or cosigned.
    value: ${{ steps.exf.outputs.signer }}
  throwaway-key:
    description: true if that key was made for this run alone, otherwise false.
    value: ${{ steps.exf.outputs.throwaway-key }}
  reproduced:
    description: For a witness, how many exhibits were reproduced and cosigned.
    value: ${{ steps.exf.outputs.reproduced }}
  failed:
    description: For a witness, how many exhibits or collections did not pass.
    value: ${{ steps.exf.outputs.failed }}
  folder:
    description: For a witness, the folder of cosigned copies, if anything was signed.
    value: ${{ steps.exf.outputs.folder }}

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
    - id: exf
      name: Pack or witness
      shell: bash
      env:
        EXF_KEY: ${{ inputs.key }}
        EXF_ACTION_MODE: ${{ inputs.mode }}
        EXF_ACTION_PATH: ${{ inputs.path }}
        EXF_ACTION_BASE: ${{ inputs.base }}
        EXF_ACTION_HEAD: ${{ inputs.head }}
        EXF_ACTION_CLAIM: ${{ inputs.claim }}
        EXF_ACTION_EXHIBITS: ${{ inputs.exhibits }}
        EXF_ACTION_SIGNERS: ${{ inputs.signers }}
        EXF_ACTION_ANY_SIGNER: ${{ inputs.any-signer }}
        EXF_ACTION_STRICT: ${{ inputs.strict }}
        EXF_ACTION_ARGUMENTS: ${{ inputs.arguments }}
        EXF_ACTION_SANDBOX: ${{ inputs.sandbox }}
      run: '"$RUNNER_TEMP/exf-venv/bin/python" -I -B "$GITHUB_ACTION_PATH/action"'
    - if: steps.exf.outputs.file != ''
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.exf.outputs.file }}
        if-no-files-found: error
    # One exhibit that fails does not cost the others their signatures.
    - if: ${{ !cancelled() && steps.exf.outputs.folder != '' }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.exf.outputs.folder }}
        include-hidden-files: true
        if-no-files-found: error
