name: mullover
description: Propose a verified fix for a failing check, or verify a pull request's change.

inputs:
  command:
    description: "`debug` proposes a fix, and `verify` scrutinises the change since `base`."
    required: true
  check:
    description: The shell command that decides, such as `pytest -q`. It runs in a sandbox.
    required: true
  model:
    description: A model's spec, as for `-m`. `debug` needs one. Pass its key in `env`.
    default: ""
  symptom:
    description: What is wrong, or what the change is meant to fix.
    default: ""
  base:
    description: For `verify`, the revision before the change.
    default: HEAD^
  args:
    description: More arguments, one a line, such as `--max-cost=1`. No shell reads them.
    default: ""
  working-directory:
    description: Where the check runs.
    default: .
  artifact:
    description: The artifact's name, which must differ between the jobs of a matrix.
    default: mullover

outputs:
  verified:
    description: "`true` if there is a verified fix, or the change passed with no doubt."
    value: ${{ steps.run.outputs.verified }}
  folder:
    description: The folder that was uploaded as the artifact.
    value: ${{ steps.run.outputs.folder }}

# Inputs reach the scripts only as variables, since an expression in `run` becomes shell code.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.11"
        update-environment: false # the check keeps the job's own Python

    - name: Install mullover
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"

    - name: Run mullover
      id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_CHECK: ${{ inputs.check }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_SYMPTOM: ${{ inputs.symptom }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_ARGS: ${{ inputs.args }}
      run: bash "$GITHUB_ACTION_PATH/action/run.sh"

    - if: ${{ always() && steps.run.outputs.folder }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.run.outputs.folder }}
