name: Agent Economics
description: Gate a change on an agent's evidence. The step passes only on SCALE or ADOPT.

inputs:
  evidence:
    description: An evidence folder or a bundle, for `evaluate --ci`. Give this or `plan`.
    default: ""
  plan:
    description: A study's plan, for `frontier`. Give this or `evidence`.
    default: ""
  expect-contract:
    description: The contract digest to accept, or `any`. An empty value matches nothing.
    default: any
  expect-evidence:
    description: The evidence digest to accept, or `any`. An empty value matches nothing. Not for a plan.
    default: any
  expect-plan:
    description: The plan digest to accept, or `any`. An empty value matches nothing. Only for a plan.
    default: any
  assume:
    description: Assumptions, one FIELD=VALUE a line. Not for a plan.
    default: ""
  accept:
    description: The codes of doubts to accept, separated by commas, spaces or line breaks.
    default: ""
  by:
    description: The names to split the decision by, one a line. Not for a plan.
    default: ""
  gate-segments:
    description: Whether a segment that fails also fails the step, as `true` or `false`. It needs `by`.
    default: "false"
  since:
    description: The first day whose tasks count, such as 2026-09-21. Not for a plan.
    default: ""
  until:
    description: The last day whose tasks count. Not for a plan.
    default: ""
  previous:
    description: An earlier JSON report, to say what has changed. Not for a plan.
    default: ""
  drop:
    description: The arms that were stopped early, one a line. Only for a plan.
    default: ""
  signing-key:
    description: A private key as PEM text, from a secret, to sign the JSON report with. If it is empty, nothing is signed.
    default: ""
  signing-passphrase:
    description: The passphrase of an encrypted key, from a secret.
    default: ""
  args:
    description: More flags for the command, quoted as in a shell. Nothing in them is expanded.
    default: ""

outputs:
  decision:
    description: SCALE, ASSIST, STOP, ADOPT, HOLD or INCOMPLETE. With `gate-segments`, it is that of the worst segment.
    value: ${{ steps.gate.outputs.decision }}
  saving-usd:
    description: What the agent saved over the baseline, in dollars. A loss is negative. Not for a plan.
    value: ${{ steps.gate.outputs.saving-usd }}
  selected-arm:
    description: The arm to adopt, if any.
    value: ${{ steps.gate.outputs.selected-arm }}
  contract-digest:
    description: The digest of the checks.
    value: ${{ steps.gate.outputs.contract-digest }}
  evidence-digest:
    description: The digest of the evidence; for a plan, of the selected arm's.
    value: ${{ steps.gate.outputs.evidence-digest }}
  plan-digest:
    description: The digest of the plan, if there is one.
    value: ${{ steps.gate.outputs.plan-digest }}
  signed-report:
    description: The signed report, if there is a signing key.
    value: ${{ steps.gate.outputs.signed-report }}
  report-dir:
    description: A new folder that holds this run's reports.
    value: ${{ steps.gate.outputs.report-dir }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false
    - id: gate
      shell: bash
      env:
        AE_PYTHON: ${{ steps.python.outputs.python-path }}
        AE_EVIDENCE: ${{ inputs.evidence }}
        AE_PLAN: ${{ inputs.plan }}
        AE_EXPECT_CONTRACT: ${{ inputs.expect-contract }}
        AE_EXPECT_EVIDENCE: ${{ inputs.expect-evidence }}
        AE_EXPECT_PLAN: ${{ inputs.expect-plan }}
        AE_ASSUME: ${{ inputs.assume }}
        AE_ACCEPT: ${{ inputs.accept }}
        AE_BY: ${{ inputs.by }}
        AE_GATE_SEGMENTS: ${{ inputs.gate-segments }}
        AE_SINCE: ${{ inputs.since }}
        AE_UNTIL: ${{ inputs.until }}
        AE_PREVIOUS: ${{ inputs.previous }}
        AE_DROP: ${{ inputs.drop }}
        AE_SIGNING_KEY: ${{ inputs.signing-key }}
        AE_SIGNING_PASSPHRASE: ${{ inputs.signing-passphrase }}
        AE_ARGS: ${{ inputs.args }}
      # setup-python sets the library path only if it may update the job's environment, and a self-hosted runner needs it.
      run: |
        export LD_LIBRARY_PATH="${AE_PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$AE_PYTHON" -I -X utf8 "$GITHUB_ACTION_PATH/action/gate.py"
