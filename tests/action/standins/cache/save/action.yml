name: cache-save
description: Stands in for actions/cache/save under act.
inputs:
  path: {description: As in the real one., default: ""}
  key: {description: As in the real one., default: ""}
runs:
  using: composite
  steps:
    - id: cache
      shell: bash
      run: '"$STANDIN_PYTHON" -I "$STANDINS/standin.py" cache-save'
      env:
        WITH_PATH: ${{ inputs.path }}
        WITH_KEY: ${{ inputs.key }}
