# skillvigil on its own examples, with the embedded model, so it needs no key.
name: Examples

on:
  schedule:
    - cron: "23 4 */3 * *"
  workflow_dispatch:
  push:
    branches: [main]
    paths: [action.yml, .github/workflows/**, examples/demo/**, src/**]

permissions: {}

jobs:
  qa:
    uses: ./.github/workflows/qa.yml
    permissions:
      contents: read
      issues: write # qa.yml asks for these two, though this dry run writes nothing
      pull-requests: write # as above
    with:
      path: examples/demo
      model: local
      shards: 1 # so that the model is downloaded once
      fail-on: never

  verdict:
    name: the skill that is broken on purpose fails, and no other
    needs: qa
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - run: test "$FAILED" = expense-report
        env:
          FAILED: ${{ needs.qa.outputs.failed-skills }}
