name: cache-restore
description: Stands in for actions/cache/restore under act.
inputs:
  path: {description: As in the real one., default: ""}
  key: {description: As in the real one., default: ""}
  restore-keys: {description: One prefix., default: ""}
outputs:
  cache-matched-key: {description: As in the real one., value: "${{ steps.cache.outputs.key }}"}
runs:
  using: composite
  steps:
    - id: cache
      shell: bash
      run: '"$STANDIN_PYTHON" -I "$STANDINS/standin.py" cache-restore'
      env:
        WITH_PATH: ${{ inputs.path }}
        WITH_KEY: ${{ inputs.key }}
        WITH_RESTORE_KEYS: ${{ inputs.restore-keys }}
