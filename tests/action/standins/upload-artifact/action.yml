name: upload-artifact
description: Stands in for actions/upload-artifact under act.
inputs:
  name: {description: As in the real one., default: ""}
  path: {description: As in the real one., default: ""}
  overwrite: {description: As in the real one., default: ""}
runs:
  using: composite
  steps:
    - shell: bash
      run: '"$STANDIN_PYTHON" -I "$STANDINS/standin.py" upload-artifact'
      env:
        WITH_NAME: ${{ inputs.name }}
        WITH_PATH: ${{ inputs.path }}
        WITH_OVERWRITE: ${{ inputs.overwrite }}
