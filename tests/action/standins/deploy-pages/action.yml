name: deploy-pages
description: Stands in for actions/deploy-pages under act.
inputs:
  artifact_name: {description: As in the real one., default: github-pages}
runs:
  using: composite
  steps:
    - shell: bash
      run: '"$STANDIN_PYTHON" -I "$STANDINS/standin.py" deploy-pages'
      env:
        WITH_NAME: ${{ inputs.artifact_name }}
        WITH_PATH: ""
