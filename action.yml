name: skillvigil
description: Has a real agent use each Agent Skill, and opens an issue only when one is really broken, with proof.
author: skillvigil
branding:
  icon: eye
  color: purple

# A setting's input is empty by default, so that skillvigil.yml decides.
inputs:
  command:
    description: "`all` (run, then publish), `plan`, `run`, `publish`, `repair` or `propose`."
    default: all
  path:
    description: A repository, a folder of skills or one skill.
    default: .
  config:
    description: A settings file, in place of skillvigil.yml.
    default: ""
  skills:
    description: Only these skills. Names, paths or globs, separated by commas or new lines. With `repair`, one path.
    default: ""
  agents:
    description: The agents to test with, separated by commas or new lines. Their CLIs are installed.
    default: ""
  model:
    description: The agent's model, or `local`, which needs no key.
    default: ""
  judge-model:
    description: The judge's model.
    default: ""
  base-url:
    description: An OpenAI-compatible endpoint.
    default: ""
  api-key:
    description: The key of the agent's model.
    default: ""
  judge-api-key:
    description: The key of the judge's model, if it is another.
    default: ""
  skill-env:
    description: NAME=VALUE lines. Variables that skills declare in skillvigil.yml, and further agents' keys.
    default: ""
  github-token:
    description: Writes the issues and the pull request comment. No skill gets it.
    default: ${{ github.token }}
  create-issues:
    description: "`true` opens, updates and closes issues. Otherwise the log says what would be done."
    default: ""
  repair:
    description: "`true` lists the failures that have had no repair in the output `repairs`. Needs `create-issues`."
    default: ""
  repair-calls:
    description: "With `command: repair`, the most model requests."
    default: "200"
  repair-dir:
    description: "The folder that `command: repair` writes. With `propose`, the one to read, or a folder of them."
    default: ""
  changed-since:
    description: Only skills that changed since this revision. On a pull request, its base, unless `skills` is given.
    default: ""
  state:
    description: "A folder for history and probes. With `publish`, the shards' results are added to it."
    default: ""
  probe:
    description: "`first` or `only` replays the commands of earlier passes, with no model. Needs `state`."
    default: ""
  http:
    description: "`replay` runs on the cases' recordings, with no network. `auto` does so on pull requests. By default `live`."
    default: ""
  against:
    description: "What fails on this revision too is not counted. On a pull request, its base; `none` turns that off."
    default: ""
  run-scripts:
    description: "`lint` starts the skills' scripts, in the sandbox and with no key. `false` turns that off."
    default: "true"
  shard:
    description: With `run`, only part I of N, such as 2/4.
    default: ""
  shards:
    description: With `plan`, the number of jobs in the matrix. By default one a skill, up to 256.
    default: ""
  split:
    description: With `run` and `shard`, the output `split` of `plan`.
    default: ""
  run-dir:
    description: The run folder to write. With `publish` or `propose`, the one to read, or a folder of them.
    default: ""
  scope:
    description: Keeps apart the issues and comments of several workflows in one repository.
    default: ""
  fail-on:
    description: "`fail`: a skill failed. `error`: that, or one could not be tested. `never`."
    default: error
  args:
    description: Further flags of `skillvigil run` (with `publish` or `propose`, of `skillvigil publish`). No shell reads them.
    default: ""

outputs:
  status:
    description: "The worst status of any skill: `fail`, `error`, `flaky`, `pass` or `skip`."
    value: ${{ steps.skillvigil.outputs.status }}
  exit-code:
    description: The CLI's exit code, whatever `fail-on` says.
    value: ${{ steps.skillvigil.outputs.exit-code }}
  results-file:
    description: The path of results.json.
    value: ${{ steps.skillvigil.outputs.results-file }}
  report-file:
    description: The path of report.html. From `publish`, it covers all the jobs.
    value: ${{ steps.skillvigil.outputs.report-file }}
  status-dir:
    description: A folder with the status page and the badge. Only a full run of the default branch has one.
    value: ${{ steps.skillvigil.outputs.status-dir }}
  run-dir:
    description: The run folder.
    value: ${{ steps.skillvigil.outputs.run-dir }}
  failed-skills:
    description: The names of the skills that failed, one a line.
    value: ${{ steps.skillvigil.outputs.failed-skills }}
  matrix:
    description: From `plan`, a job matrix. Each entry has `shard`, `name` and `id`.
    value: ${{ steps.skillvigil.outputs.matrix }}
  repairs:
    description: "With `repair: true`, a job matrix whose entries have `skill` and `issue`. Empty if there is nothing to repair."
    value: ${{ steps.skillvigil.outputs.repairs }}
  split:
    description: From `plan`, which shard each skill is in, so that a job which lost `state` still runs its own.
    value: ${{ steps.skillvigil.outputs.split }}
  has-work:
    description: "`true` if there are skills to run."
    value: ${{ steps.skillvigil.outputs.has-work }}
  artifact-prefix:
    description: From `plan`, a name for artifacts that no other plan of the same workflow run has.
    value: ${{ steps.skillvigil.outputs.artifact-prefix }}
  changed-since:
    description: The commit that changes were counted from, if they were.
    value: ${{ steps.skillvigil.outputs.changed-since }}
  keep-state:
    description: "`true` if `state` has learnt from the default branch, and so should be cached."
    value: ${{ steps.skillvigil.outputs.keep-state }}

runs:
  using: composite
  steps:
    - name: Install skillvigil
      id: install
      shell: bash
      run: |
        for python in python3 python3.1{5,4,3,2,1} "$RUNNER_TOOL_CACHE"/Python/3.1[1-9].*/*/bin/python; do
          if "$python" -I -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            exec "$python" -I "$GITHUB_ACTION_PATH/src/skillvigil/action/install.py"
          fi
        done
        echo "::error title=skillvigil::This runner has no Python 3.11 or later with venv. Run actions/setup-python first."
        exit 1

    # It starts the skills' scripts, so it gets no key. The token only fetches the base.
    # The next step shows its findings, and reports it if it breaks down.
    - name: Lint the skills
      id: lint
      if: ${{ !contains(fromJSON('["run", "publish", "repair", "propose"]'), inputs.command) }}
      continue-on-error: true
      shell: bash
      run: exec "$SKILLVIGIL_PYTHON" -I -u -m skillvigil.action.lint_step 2>&1
      env:
        SKILLVIGIL_PYTHON: ${{ steps.install.outputs.python }}
        SKILLVIGIL_INPUT_PATH: ${{ inputs.path }}
        SKILLVIGIL_INPUT_CONFIG: ${{ inputs.config }}
        SKILLVIGIL_INPUT_SKILLS: ${{ inputs.skills }}
        SKILLVIGIL_INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        SKILLVIGIL_INPUT_CHANGED_SINCE: ${{ inputs.changed-since }}
        SKILLVIGIL_INPUT_PROBE: ${{ inputs.probe }}
        SKILLVIGIL_INPUT_AGAINST: ${{ inputs.against }}
        SKILLVIGIL_INPUT_RUN_SCRIPTS: ${{ inputs.run-scripts }}
        SKILLVIGIL_INPUT_ARGS: ${{ inputs.args }}

    - name: Run skillvigil
      id: skillvigil
      shell: bash
      # -I keeps the checkout off the import path. One stream keeps ::stop-commands:: in order with what it guards.
      run: exec "$SKILLVIGIL_PYTHON" -I -u -m skillvigil.action.step 2>&1
      env:
        SKILLVIGIL_PYTHON: ${{ steps.install.outputs.python }}
        SKILLVIGIL_INPUT_COMMAND: ${{ inputs.command }}
        SKILLVIGIL_INPUT_PATH: ${{ inputs.path }}
        SKILLVIGIL_INPUT_CONFIG: ${{ inputs.config }}
        SKILLVIGIL_INPUT_SKILLS: ${{ inputs.skills }}
        SKILLVIGIL_INPUT_AGENTS: ${{ inputs.agents }}
        SKILLVIGIL_INPUT_MODEL: ${{ inputs.model }}
        SKILLVIGIL_INPUT_JUDGE_MODEL: ${{ inputs.judge-model }}
        SKILLVIGIL_INPUT_BASE_URL: ${{ inputs.base-url }}
        SKILLVIGIL_INPUT_API_KEY: ${{ inputs.api-key }}
        SKILLVIGIL_INPUT_JUDGE_API_KEY: ${{ inputs.judge-api-key }}
        SKILLVIGIL_INPUT_SKILL_ENV: ${{ inputs.skill-env }}
        SKILLVIGIL_INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        SKILLVIGIL_INPUT_CREATE_ISSUES: ${{ inputs.create-issues }}
        SKILLVIGIL_INPUT_REPAIR: ${{ inputs.repair }}
        SKILLVIGIL_INPUT_REPAIR_CALLS: ${{ inputs.repair-calls }}
        SKILLVIGIL_INPUT_REPAIR_DIR: ${{ inputs.repair-dir }}
        SKILLVIGIL_INPUT_CHANGED_SINCE: ${{ inputs.changed-since }}
        SKILLVIGIL_INPUT_STATE: ${{ inputs.state }}
        SKILLVIGIL_INPUT_PROBE: ${{ inputs.probe }}
        SKILLVIGIL_INPUT_AGAINST: ${{ inputs.against }}
        SKILLVIGIL_INPUT_RUN_SCRIPTS: ${{ inputs.run-scripts }}
        SKILLVIGIL_INPUT_HTTP: ${{ inputs.http }}
        SKILLVIGIL_INPUT_LINT_REPORT: ${{ steps.lint.outputs.report }}
        SKILLVIGIL_INPUT_SHARD: ${{ inputs.shard }}
        SKILLVIGIL_INPUT_SHARDS: ${{ inputs.shards }}
        SKILLVIGIL_INPUT_SPLIT: ${{ inputs.split }}
        SKILLVIGIL_INPUT_RUN_DIR: ${{ inputs.run-dir }}
        SKILLVIGIL_INPUT_SCOPE: ${{ inputs.scope }}
        SKILLVIGIL_INPUT_FAIL_ON: ${{ inputs.fail-on }}
        SKILLVIGIL_INPUT_ARGS: ${{ inputs.args }}
