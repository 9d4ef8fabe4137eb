# The reusable workflow: plan, a matrix over the skills, then publish and the gate. See docs/action.md.
#
# `./` is the caller's checkout, so each job fetches the Action from this file's own commit. It reads
# `job.workflow_sha` through JSON because actionlint does not know that property yet.
# `uses: $/` would need no fetch, but cannot name an action at a repository's root, and act cannot run it.
# The secrets are the caller's, so no environment here could hold them, as zizmor would like.
# Permissions are set for each job and not for the workflow, so that `propose` and `pages` can inherit the caller's.
name: Skill QA

on:
  workflow_call:
    inputs:
      path:
        description: A repository, a folder of skills or one skill.
        type: string
        default: .
      config:
        description: A settings file, in place of skillvigil.yml.
        type: string
        default: ""
      skills:
        description: Only these skills. Names, paths or globs, separated by commas or new lines.
        type: string
        default: ""
      agents:
        description: The agents to test with, separated by commas or new lines.
        type: string
        default: ""
      model:
        description: The agent's model, or `local`, which needs no key.
        type: string
        default: ""
      judge-model:
        description: The judge's model.
        type: string
        default: ""
      base-url:
        description: An OpenAI-compatible endpoint.
        type: string
        default: ""
      create-issues:
        description: Open, update and close issues. Otherwise the log says what would be done.
        type: boolean
        default: false
      repair:
        description: "Repair each new failure, and open a draft pull request. Needs `create-issues` and `contents: write`."
        type: boolean
        default: false
      repair-calls:
        description: The most model requests for one repair.
        type: number
        default: 200
      pages:
        description: "Publish the status page and the badge to GitHub Pages. Needs `pages: write` and `id-token: write`."
        type: boolean
        default: false
      changed-since:
        description: Only skills that changed since this revision. On a pull request, its base.
        type: string
        default: ""
      probe:
        description: "`first` or `only` replays the commands of earlier passes, with no model."
        type: string
        default: ""
      http:
        description: "`replay` runs on the cases' recordings, with no network. `auto` does so on pull requests. By default `live`."
        type: string
        default: ""
      against:
        description: What fails on this revision too is not counted. On a pull request, its base; `none` turns that off.
        type: string
        default: ""
      run-scripts:
        description: "`lint` starts the skills' scripts, in the sandbox and with no key. `false` turns that off."
        type: boolean
        default: true
      scope:
        description: Keeps apart the issues and comments of several workflows in one repository.
        type: string
        default: ""
      fail-on:
        description: "`fail`: a skill failed. `error`: that, or one could not be tested. `never`."
        type: string
        default: error
      args:
        description: Further flags of `skillvigil run`.
        type: string
        default: ""
      shards:
        description: The number of balanced jobs. 0 is one a skill, up to 256.
        type: number
        default: 0
      runs-on:
        description: A runner's label, or a JSON list of labels.
        type: string
        default: ubuntu-24.04
      setup:
        description: Bash commands that prepare each runner that tests skills, outside the sandbox and with no keys.
        type: string
        default: ""
      timeout-minutes:
        description: The limit of each job that tests skills.
        type: number
        default: 120
      submodules:
        description: "`true` checks the repository's submodules out too, and `recursive` also theirs."
        type: string
        default: "false"
      lfs:
        description: Download the files that Git LFS stores.
        type: boolean
        default: false
      retention-days:
        description: How long the run folders and the report are kept as artifacts. 0 is the repository's setting.
        type: number
        default: 30
      action-repository:
        description: Where this workflow lives. Needed only where the runner does not say.
        type: string
        default: skillvigil/skillvigil
      action-ref:
        description: The revision of `action-repository`.
        type: string
        default: main
    secrets:
      api-key:
        description: The key of the agent's model.
        required: false
      judge-api-key:
        description: The key of the judge's model, if it is another.
        required: false
      skill-env:
        description: NAME=VALUE lines. Variables that skills declare in skillvigil.yml, and further agents' keys.
        required: false
      checkout-token:
        description: A token that can read the repository and its private submodules.
        required: false
      action-token:
        description: A token that can read your private copy of skillvigil.
        required: false
    outputs:
      status:
        description: "The worst status of any skill: `fail`, `error`, `flaky`, `pass` or `skip`."
        value: ${{ jobs.publish.outputs.status }}
      failed-skills:
        description: The names of the skills that failed, one a line.
        value: ${{ jobs.publish.outputs.failed-skills }}

env:
  # History lives in the Actions cache. Losing it costs tokens and never a verdict, so its steps may fail.
  STATE_KEY: "skillvigil-state:${{ inputs.scope }}:${{ inputs.path }}:"

jobs:
  plan:
    name: plan
    runs-on: ${{ startsWith(inputs.runs-on, '[') && fromJSON(inputs.runs-on) || inputs.runs-on }}
    timeout-minutes: 90 # lint gives up after 60
    permissions:
      contents: read
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
      split: ${{ steps.plan.outputs.split }}
      has-work: ${{ steps.plan.outputs.has-work }}
      status: ${{ steps.plan.outputs.status }}
      changed-since: ${{ steps.plan.outputs.changed-since }}
      artifact-prefix: ${{ steps.plan.outputs.artifact-prefix }}
      state-key: ${{ steps.state.outputs.cache-matched-key }}
    steps:
      - name: Check out the skills
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 2 # a pull request's merge commit, and its base
          submodules: ${{ inputs.submodules }}
          lfs: ${{ inputs.lfs }}
          token: ${{ secrets.checkout-token || github.token }} # zizmor: ignore[secrets-outside-env]
          persist-credentials: false
      - name: Fetch skillvigil
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: ${{ fromJSON(toJSON(job)).workflow_repository || inputs.action-repository }}
          ref: ${{ fromJSON(toJSON(job)).workflow_sha || inputs.action-ref }}
          path: .skillvigil/action
          token: ${{ secrets.action-token || github.token }} # zizmor: ignore[secrets-outside-env]
          persist-credentials: false
      - name: Restore the history
        id: state
        continue-on-error: true
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/skillvigil-state
          key: ${{ env.STATE_KEY }}${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: ${{ env.STATE_KEY }}
      - name: Plan
        id: plan
        uses: ./.skillvigil/action
        with:
          command: plan
          state: ${{ runner.temp }}/skillvigil-state
          probe: ${{ inputs.probe }}
          http: ${{ inputs.http }}
          against: ${{ inputs.against }}
          run-scripts: ${{ inputs.run-scripts }}
          shards: ${{ inputs.shards }}
          path: ${{ inputs.path }}
          config: ${{ inputs.config }}
          skills: ${{ inputs.skills }}
          agents: ${{ inputs.agents }}
          model: ${{ inputs.model }}
          judge-model: ${{ inputs.judge-model }}
          base-url: ${{ inputs.base-url }}
          changed-since: ${{ inputs.changed-since }}
          scope: ${{ inputs.scope }}
          fail-on: ${{ inputs.fail-on }}
          args: ${{ inputs.args }}
          api-key: ${{ secrets.api-key }} # zizmor: ignore[secrets-outside-env]
          judge-api-key: ${{ secrets.judge-api-key }} # zizmor: ignore[secrets-outside-env]
          skill-env: ${{ secrets.skill-env }} # zizmor: ignore[secrets-outside-env]
      # It lists every skill as untested, so that one whose job leaves nothing is still reported.
      - name: Keep the plan
        if: ${{ !cancelled() && steps.plan.outputs.run-dir }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ steps.plan.outputs.artifact-prefix }}-plan
          path: ${{ steps.plan.outputs.run-dir }}
          overwrite: true
          retention-days: ${{ inputs.retention-days }}

  run:
    name: run (${{ matrix.name }})
    needs: plan
    # A lint error in one skill does not keep the others from being tested.
    if: ${{ !cancelled() && needs.plan.outputs.has-work == 'true' }}
    runs-on: ${{ startsWith(inputs.runs-on, '[') && fromJSON(inputs.runs-on) || inputs.runs-on }}
    timeout-minutes: ${{ inputs.timeout-minutes }}
    permissions:
      contents: read
    strategy:
      fail-fast: false
      max-parallel: 16
      # GitHub withholds the matrix if a skill's name contains a secret's text. Then one job runs them all.
      matrix: ${{ fromJSON(needs.plan.outputs.matrix || '{"include":[{"name":"all","id":"all"}]}') }}
    steps:
      - name: Check out the skills
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 2
          submodules: ${{ inputs.submodules }}
          lfs: ${{ inputs.lfs }}
          token: ${{ secrets.checkout-token || github.token }} # zizmor: ignore[secrets-outside-env]
          persist-credentials: false
      - name: Set up
        if: ${{ inputs.setup }}
        shell: bash
        run: bash -eo pipefail -c "$SETUP"
        env:
          SETUP: ${{ inputs.setup }}
      - name: Fetch skillvigil
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: ${{ fromJSON(toJSON(job)).workflow_repository || inputs.action-repository }}
          ref: ${{ fromJSON(toJSON(job)).workflow_sha || inputs.action-ref }}
          path: .skillvigil/action
          token: ${{ secrets.action-token || github.token }} # zizmor: ignore[secrets-outside-env]
          persist-credentials: false
      # The very one that the plan saw.
      - name: Restore the history
        if: ${{ needs.plan.outputs.state-key }}
        continue-on-error: true
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/skillvigil-state
          key: ${{ needs.plan.outputs.state-key }}
      - name: Run
        id: run
        uses: ./.skillvigil/action
        with:
          command: run
          state: ${{ runner.temp }}/skillvigil-state
          probe: ${{ inputs.probe }}
          http: ${{ inputs.http }}
          against: ${{ inputs.against }}
          shard: ${{ matrix.shard }}
          split: ${{ needs.plan.outputs.split }}
          run-dir: ${{ runner.temp }}/skillvigil-run
          path: ${{ inputs.path }}
          config: ${{ inputs.config }}
          skills: ${{ inputs.skills }}
          agents: ${{ inputs.agents }}
          model: ${{ inputs.model }}
          judge-model: ${{ inputs.judge-model }}
          base-url: ${{ inputs.base-url }}
          changed-since: ${{ needs.plan.outputs.changed-since }} # a branch may have moved by now
          scope: ${{ inputs.scope }}
          fail-on: ${{ inputs.fail-on }}
          args: ${{ inputs.args }}
          api-key: ${{ secrets.api-key }} # zizmor: ignore[secrets-outside-env]
          judge-api-key: ${{ secrets.judge-api-key }} # zizmor: ignore[secrets-outside-env]
          skill-env: ${{ secrets.skill-env }} # zizmor: ignore[secrets-outside-env]
      # Also after a cancellation: the trials that had ended count.
      - name: Keep the results
        if: ${{ always() && steps.run.outcome != 'skipped' }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ needs.plan.outputs.artifact-prefix }}-${{ matrix.id }}
          path: ${{ runner.temp }}/skillvigil-run
          overwrite: true
          retention-days: ${{ inputs.retention-days }}

  # The only job that opens and closes issues. It has no model's key, and does not check the skills out.
  publish:
    name: publish
    needs: [plan, run]
    if: ${{ !cancelled() }}
    runs-on: ${{ startsWith(inputs.runs-on, '[') && fromJSON(inputs.runs-on) || inputs.runs-on }}
    timeout-minutes: 90 # time to wait out a rate limit
    permissions:
      contents: read # to fetch skillvigil
      issues: write # to open, update and close issues
      pull-requests: write # for the one comment
    concurrency:
      group: skillvigil-publish-${{ github.ref }}-${{ inputs.scope }}
      cancel-in-progress: false
    outputs:
      status: >-
        ${{ (needs.plan.outputs.status == 'fail' || steps.publish.outputs.status == 'fail') && 'fail'
        || needs.plan.outputs.status == 'error' && 'error' || steps.publish.outputs.status || needs.plan.outputs.status }}
      failed-skills: ${{ steps.publish.outputs.failed-skills }}
      repairs: ${{ steps.publish.outputs.repairs }}
      has-site: ${{ steps.site.outcome == 'success' }}
    steps:
      - name: Fetch skillvigil
        if: ${{ needs.plan.outputs.artifact-prefix }}
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: ${{ fromJSON(toJSON(job)).workflow_repository || inputs.action-repository }}
          ref: ${{ fromJSON(toJSON(job)).workflow_sha || inputs.action-ref }}
          path: .skillvigil/action
          token: ${{ secrets.action-token || github.token }} # zizmor: ignore[secrets-outside-env]
          persist-credentials: false
      - name: Collect the results
        if: ${{ needs.plan.outputs.artifact-prefix }}
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: ${{ needs.plan.outputs.artifact-prefix }}-*
          path: ${{ runner.temp }}/skillvigil-runs
      - name: Restore the history
        if: ${{ needs.plan.outputs.artifact-prefix }}
        continue-on-error: true
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/skillvigil-state
          key: ${{ env.STATE_KEY }}${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: ${{ env.STATE_KEY }}
      - name: Publish
        id: publish
        if: ${{ needs.plan.outputs.artifact-prefix }}
        uses: ./.skillvigil/action
        with:
          command: publish
          state: ${{ runner.temp }}/skillvigil-state
          run-dir: ${{ runner.temp }}/skillvigil-runs
          create-issues: ${{ inputs.create-issues }}
          repair: ${{ inputs.repair }}
          scope: ${{ inputs.scope }}
          fail-on: ${{ inputs.fail-on }}
      - name: Keep the report
        if: ${{ !cancelled() && steps.publish.outputs.report-file }}
        continue-on-error: true
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: report-${{ needs.plan.outputs.artifact-prefix }}
          path: ${{ steps.publish.outputs.report-file }}
          overwrite: true
          retention-days: ${{ inputs.retention-days }}
      - name: Keep the history
        if: ${{ !cancelled() && steps.publish.outputs.keep-state == 'true' }}
        continue-on-error: true
        uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/skillvigil-state
          key: ${{ env.STATE_KEY }}${{ github.run_id }}-${{ github.run_attempt }}
      - name: Pack the status page
        id: pack
        if: ${{ !cancelled() && inputs.pages && steps.publish.outputs.status-dir }}
        shell: bash
        run: tar -cf "$RUNNER_TEMP/artifact.tar" -C "$SITE" .
        env:
          SITE: ${{ steps.publish.outputs.status-dir }}
      # Not actions/upload-pages-artifact, which cannot overwrite an artifact when the job is run again.
      - name: Keep the status page
        id: site
        if: ${{ !cancelled() && steps.pack.outcome == 'success' }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: status-${{ needs.plan.outputs.artifact-prefix }}
          path: ${{ runner.temp }}/artifact.tar
          overwrite: true
          retention-days: ${{ inputs.retention-days }}
      # GitHub counts a skipped job as passed, so this one always runs and can be the required check.
      - name: Gate
        shell: bash
        run: |
          if [ "$PLAN" != success ]; then
            echo "::error title=skillvigil::The plan job did not pass. Its annotations say why."
            exit 1
          elif [ "$HAS_WORK" != false ] && [ -z "$PREFIX" ]; then
            echo "::error title=skillvigil::Nothing was published: GitHub withheld an output of the plan job" \
              "that contains the text of a secret. Give a placeholder key a longer value, such as no-key-needed."
            exit 1
          fi
        env:
          PLAN: ${{ needs.plan.result }}
          HAS_WORK: ${{ needs.plan.outputs.has-work }}
          PREFIX: ${{ needs.plan.outputs.artifact-prefix }}

  # It runs skills and what a model wrote, so it can only read.
  repair:
    name: repair (${{ matrix.skill }})
    needs: [plan, publish]
    if: ${{ !cancelled() && needs.publish.outputs.repairs }}
    runs-on: ${{ startsWith(inputs.runs-on, '[') && fromJSON(inputs.runs-on) || inputs.runs-on }}
    timeout-minutes: ${{ inputs.timeout-minutes }}
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.publish.outputs.repairs || '{"include":[{"skill":"none"}]}') }}
    steps:
      - name: Check out the skills
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          submodules: ${{ inputs.submodules }}
          lfs: ${{ inputs.lfs }}
          token: ${{ secrets.checkout-token || github.token }} # zizmor: ignore[secrets-outside-env]
          persist-credentials: false
      - name: Set up
        if: ${{ inputs.setup }}
        shell: bash
        run: bash -eo pipefail -c "$SETUP"
        env:
          SETUP: ${{ inputs.setup }}
      - name: Fetch skillvigil
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: ${{ fromJSON(toJSON(job)).workflow_repository || inputs.action-repository }}
          ref: ${{ fromJSON(toJSON(job)).workflow_sha || inputs.action-ref }}
          path: .skillvigil/action
          token: ${{ secrets.action-token || github.token }} # zizmor: ignore[secrets-outside-env]
          persist-credentials: false
      - name: Repair
        uses: ./.skillvigil/action
        with:
          command: repair
          skills: ${{ matrix.skill }}
          repair-calls: ${{ inputs.repair-calls }}
          repair-dir: ${{ runner.temp }}/skillvigil-repair
          path: ${{ inputs.path }}
          config: ${{ inputs.config }}
          agents: ${{ inputs.agents }}
          model: ${{ inputs.model }}
          judge-model: ${{ inputs.judge-model }}
          base-url: ${{ inputs.base-url }}
          args: ${{ inputs.args }}
          api-key: ${{ secrets.api-key }} # zizmor: ignore[secrets-outside-env]
          judge-api-key: ${{ secrets.judge-api-key }} # zizmor: ignore[secrets-outside-env]
          skill-env: ${{ secrets.skill-env }} # zizmor: ignore[secrets-outside-env]
      - name: Keep the repair
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: repair-${{ needs.plan.outputs.artifact-prefix }}-${{ matrix.issue }}
          path: ${{ runner.temp }}/skillvigil-repair
          overwrite: true
          retention-days: ${{ inputs.retention-days }}

  # It needs `contents: write`, and inherits that from the caller for the same reason as `pages` below.
  # It has no model's key, does not check the skills out, and commits through GitHub's API.
  propose: # zizmor: ignore[excessive-permissions]
    name: propose
    needs: [plan, publish, repair]
    if: ${{ !cancelled() && needs.publish.outputs.repairs }}
    runs-on: ${{ startsWith(inputs.runs-on, '[') && fromJSON(inputs.runs-on) || inputs.runs-on }}
    timeout-minutes: 30
    concurrency:
      group: skillvigil-propose-${{ inputs.scope }}
      cancel-in-progress: false
    steps:
      - name: Fetch skillvigil
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: ${{ fromJSON(toJSON(job)).workflow_repository || inputs.action-repository }}
          ref: ${{ fromJSON(toJSON(job)).workflow_sha || inputs.action-ref }}
          path: .skillvigil/action
          token: ${{ secrets.action-token || github.token }} # zizmor: ignore[secrets-outside-env]
          persist-credentials: false
      - name: Collect the results
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: ${{ needs.plan.outputs.artifact-prefix }}-*
          path: ${{ runner.temp }}/skillvigil-runs
      - name: Collect the repairs
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: repair-${{ needs.plan.outputs.artifact-prefix }}-*
          path: ${{ runner.temp }}/skillvigil-repairs
      - name: Open the pull requests
        uses: ./.skillvigil/action
        with:
          command: propose
          run-dir: ${{ runner.temp }}/skillvigil-runs
          repair-dir: ${{ runner.temp }}/skillvigil-repairs
          scope: ${{ inputs.scope }}

  # It asks for no permissions, and so inherits the caller's. GitHub refuses a whole workflow in which a job asks for
  # more than the caller grants, even a job that is skipped. So it must run nothing but GitHub's own action.
  pages: # zizmor: ignore[excessive-permissions]
    name: pages
    needs: [plan, publish]
    # Also when `publish` failed, as it does when a skill fails.
    if: ${{ !cancelled() && inputs.pages && needs.publish.outputs.has-site == 'true' }}
    runs-on: ${{ startsWith(inputs.runs-on, '[') && fromJSON(inputs.runs-on) || inputs.runs-on }}
    timeout-minutes: 15
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    concurrency:
      group: skillvigil-pages
      cancel-in-progress: false
    steps:
      - name: Deploy the status page
        id: deploy
        uses: actions/deploy-pages@cd2ce8fcbc39b97be8ca5fce6e763baed58fa128 # v5.0.0
        with:
          artifact_name: status-${{ needs.plan.outputs.artifact-prefix }}
