name: unbenchmaxxed gate
description: Decides on newly invented tasks whether a model may replace another.

inputs:
  baseline:
    description: The model in use. Without it, set a gate in args.
    default: ""
  candidates:
    description: The models that would replace it, separated by commas.
    required: true
  budget:
    description: A hard cap on what one attempt spends, in USD.
    default: ""
  args:
    description: Further arguments of ubx. They are split at spaces outside quotes, and nothing is expanded.
    default: ""
  passphrase:
    description: A secret of 20 characters or more, which encrypts paid answers. Without it none is kept.
    default: ""
  timeout-minutes:
    description: When to stop and save. Keep it ten minutes under the job's own limit.
    default: "345"

outputs:
  verdict:
    description: pass, fail, inconclusive or invalid; empty if the gate did not judge.
    value: ${{ steps.report.outputs.verdict }}
  reports:
    description: The folder with report.json, report.md, report.html, report.csv and gate.xml.
    value: ${{ steps.prepare.outputs.folder }}/reports/latest

# Inputs reach a script only as variables: an expression in `run` would be pasted into its text.
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version: "3.12"
    - name: Install
      shell: bash
      run: |
        python -I -m venv "$RUNNER_TEMP/ubx"
        "$RUNNER_TEMP/ubx/bin/pip" install --quiet "$GITHUB_ACTION_PATH"

    - name: Prepare
      id: prepare
      shell: bash
      env:
        GATE_INPUTS: ${{ inputs.baseline }} | ${{ inputs.candidates }} | ${{ inputs.args }} | ${{ toJSON(matrix) }}
        PASSPHRASE: ${{ inputs.passphrase }}
      run: |
        if [ -n "$PASSPHRASE" ] && [ "${#PASSPHRASE}" -lt 20 ]; then
          echo "::error::Others can read the cache, so the passphrase needs 20 characters or more: use openssl rand -hex 32"
          exit 1
        fi
        # One workflow run may hold several gates, and each has its own suite.
        name="ubx-$(sha256sum <<<"$GITHUB_JOB $GITHUB_ACTION $GATE_INPUTS" | cut -c 1-12)"
        mkdir -p "$RUNNER_TEMP/$name"
        printf '%s\n' "name=$name" "folder=$RUNNER_TEMP/$name" "keep=${PASSPHRASE:+true}" >>"$GITHUB_OUTPUT"

    - uses: actions/cache/restore@v5
      if: steps.prepare.outputs.keep == 'true'
      with:
        path: ${{ steps.prepare.outputs.folder }}/private.tar.gpg
        key: ${{ steps.prepare.outputs.name }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ steps.prepare.outputs.name }}-${{ github.run_id }}-
    - name: Decrypt what an earlier attempt paid for
      if: steps.prepare.outputs.keep == 'true'
      shell: bash
      env:
        FOLDER: ${{ steps.prepare.outputs.folder }}
        PASSPHRASE: ${{ inputs.passphrase }}
      run: |
        cd "$FOLDER"
        [ -e private.tar.gpg ] || exit 0
        gpg --batch --no-symkey-cache --passphrase-fd 3 --decrypt private.tar.gpg 3<<<"$PASSPHRASE" | tar -x .private

    - name: Compare the models
      id: gate
      shell: bash
      env:
        GATE_BASELINE: ${{ inputs.baseline }}
        GATE_CANDIDATES: ${{ inputs.candidates }}
        GATE_BUDGET: ${{ inputs.budget }}
        GATE_ARGS: ${{ inputs.args }}
        GATE_MINUTES: ${{ inputs.timeout-minutes }}
        GATE_FOLDER: ${{ steps.prepare.outputs.folder }}
      # With exec, a cancel reaches the run itself.
      run: exec "$RUNNER_TEMP/ubx/bin/python" -I "$GITHUB_ACTION_PATH/action/gate.py"

    - name: Encrypt what was paid for
      id: encrypt
      if: always() && steps.prepare.outputs.keep == 'true' && steps.gate.outcome != 'skipped'
      shell: bash
      env:
        FOLDER: ${{ steps.prepare.outputs.folder }}
        PASSPHRASE: ${{ inputs.passphrase }}
      run: |
        cd "$FOLDER"
        mkdir -p .private
        tar -c .private |
          gpg --batch --no-symkey-cache --passphrase-fd 3 --symmetric --cipher-algo AES256 \
            --s2k-count 65011712 3<<<"$PASSPHRASE" >private.tar.gpg
    - uses: actions/cache/save@v5
      if: always() && steps.encrypt.outcome == 'success'
      with:
        path: ${{ steps.prepare.outputs.folder }}/private.tar.gpg
        key: ${{ steps.prepare.outputs.name }}-${{ github.run_id }}-${{ github.run_attempt }}

    - name: Read the verdict
      id: report
      if: always() && steps.gate.outcome != 'skipped'
      shell: bash
      env:
        REPORT: ${{ steps.prepare.outputs.folder }}/reports/latest/report.json
      run: |
        [ -e "$REPORT" ] || exit 0
        "$RUNNER_TEMP/ubx/bin/python" -I -c 'import json, sys
        print("verdict=" + (json.load(sys.stdin)["gate"] or {}).get("verdict", ""))' <"$REPORT" >>"$GITHUB_OUTPUT"
    - uses: actions/upload-artifact@v5
      if: always() && steps.gate.outcome != 'skipped'
      with:
        name: ${{ steps.prepare.outputs.name }}-${{ github.run_attempt }}
        path: |
          ${{ steps.prepare.outputs.folder }}/reports/latest
          ${{ steps.prepare.outputs.folder }}/private.tar.gpg
        if-no-files-found: ignore
