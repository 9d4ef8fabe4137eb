name: download-artifact
description: Stands in for actions/download-artifact under act.
inputs:
  pattern: {description: As in the real one., default: ""}
  path: {description: As in the real one., default: ""}
runs:
  using: composite
  steps:
    - shell: bash
      run: '"$STANDIN_PYTHON" -I "$STANDINS/standin.py" download-artifact'
      env:
        WITH_PATTERN: ${{ inputs.pattern }}
        WITH_PATH: ${{ inputs.path }}
