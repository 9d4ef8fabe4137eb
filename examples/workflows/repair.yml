# Turns each confirmed failure into a pull request with a patch and its before-and-after results.
# Copy it to .github/workflows/. docs/forge.md says what it needs. Nothing is merged.
#
# `watch` and `repair` run skills and what a model wrote, and can only read. `propose` can write, runs
# neither, has no model key, and takes a patch only if it stays inside the skill's folder.
name: Skill repair

on:
  schedule:
    - cron: "41 5 * * 1" # weekly
  workflow_dispatch:

permissions: {}

concurrency:
  group: skill-repair

defaults:
  run:
    shell: bash

env:
  SKILLVIGIL: git+https://github.com/skillvigil/skillvigil@main # pin it to a commit

jobs:
  watch:
    name: watch
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    permissions:
      contents: read
    outputs:
      broken: ${{ steps.run.outputs.broken }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Install skillvigil and its sandbox
        run: |
          sudo apt-get -qq update && sudo apt-get -qq install -y bubblewrap
          sudo sysctl -q -w kernel.apparmor_restrict_unprivileged_userns=0
          pipx install "$SKILLVIGIL"
      - name: Find the skills that are broken
        id: run
        run: |
          skillvigil run --sandbox bwrap --out "$RUNNER_TEMP/run" || [ $? = 1 ]
          broken=$(jq -c '[.skills[] | select(.status == "fail" and .blame == "skill") | .path][:10]' "$RUNNER_TEMP/run/results.json")
          echo "broken=$broken" >> "$GITHUB_OUTPUT"
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }} # zizmor: ignore[secrets-outside-env]

  repair:
    name: repair (${{ matrix.skill }})
    needs: watch
    if: ${{ needs.watch.outputs.broken != '[]' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        skill: ${{ fromJSON(needs.watch.outputs.broken) }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Install skillvigil and its sandbox
        run: |
          sudo apt-get -qq update && sudo apt-get -qq install -y bubblewrap
          sudo sysctl -q -w kernel.apparmor_restrict_unprivileged_userns=0
          pipx install "$SKILLVIGIL"
      - name: Repair
        # Exit code 1 says that no patch counted. There is then nothing to propose.
        run: skillvigil repair "./$SKILL" --sandbox bwrap --max-calls 200 --out "$RUNNER_TEMP/repair" || [ $? = 1 ]
        env:
          SKILL: ${{ matrix.skill }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }} # zizmor: ignore[secrets-outside-env]
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: repair-${{ strategy.job-index }}
          path: ${{ runner.temp }}/repair
          overwrite: true

  propose:
    name: propose (${{ matrix.skill }})
    needs: [watch, repair]
    if: ${{ !cancelled() && needs.repair.result != 'skipped' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write # to push the branch
      pull-requests: write # to open the pull request
    strategy:
      fail-fast: false
      matrix:
        skill: ${{ fromJSON(needs.watch.outputs.broken) }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: repair-${{ strategy.job-index }}
          path: ${{ runner.temp }}/repair
      - name: Open the pull request
        run: |
          repair=$RUNNER_TEMP/repair
          [ -s "$repair/repair.patch" ] || { echo "No repair counted."; exit 0; }
          branch=skillvigil/repair-$(printf %s "$SKILL" | git hash-object --stdin | cut -c-12)
          open=$(gh pr list --head "$branch" --state open --json number --jq length)
          [ "$open" = 0 ] || { echo "An earlier repair is still open."; exit 0; }

          # Into the index only, so that nothing of the patch is ever a file here.
          refuse() { echo "::error::The patch is refused: $1"; exit 1; }
          git ls-files --error-unmatch -- ":(literal,icase)$SKILL/SKILL.md" > /dev/null || refuse "that is no skill"
          git apply --cached "$repair/repair.patch"
          git diff --cached --quiet -- ":(exclude,literal)$SKILL" || refuse "it leaves the skill's folder"
          git diff --cached --quiet -- ':(glob,icase)**/evals/**' .github || refuse "it changes tests or workflows"
          [ "$(git diff --cached --raw | grep -cE '^:[0-7]+ 1[26]0000')" = 0 ] || refuse "it adds a link"

          git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --quiet --message "Repair $SKILL"
          gh auth setup-git
          git push --force origin "HEAD:refs/heads/$branch"
          gh pr create --head "$branch" --base "$GITHUB_REF_NAME" --title "Repair $SKILL" --body-file "$repair/repair.md"
        env:
          SKILL: ${{ matrix.skill }}
          GH_TOKEN: ${{ github.token }}
