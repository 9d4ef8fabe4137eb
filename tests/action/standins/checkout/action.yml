name: checkout
description: Stands in for actions/checkout under act.
inputs:
  repository: {description: As in the real one., default: ""}
  ref: {description: As in the real one., default: ""}
  path: {description: As in the real one., default: ""}
  fetch-depth: {description: As in the real one., default: ""}
  submodules: {description: As in the real one., default: ""}
  lfs: {description: As in the real one., default: ""}
  token: {description: As in the real one., default: ""}
runs:
  using: composite
  steps:
    - shell: bash
      run: '"$STANDIN_PYTHON" -I "$STANDINS/standin.py" checkout'
      env:
        WITH_REPOSITORY: ${{ inputs.repository }}
        WITH_REF: ${{ inputs.ref }}
        WITH_SUBMODULES: ${{ inputs.submodules }}
        WITH_LFS: ${{ inputs.lfs }}
        WITH_TOKEN: ${{ inputs.token }}
        WITH_PATH: ${{ inputs.path }}
        WITH_FETCH_DEPTH: ${{ inputs.fetch-depth }}
