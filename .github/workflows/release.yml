# Runs when a tag such as v1.2.3 is pushed. See CONTRIBUTING.md.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions: {}

concurrency:
  group: release
  cancel-in-progress: false

jobs:
  build:
    name: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Check that the tag is the version
        run: |
          version=$(PYTHONPATH=src python3 -B -c 'import skillvigil; print(skillvigil.__version__)')
          if [ "$GITHUB_REF" != "refs/tags/v$version" ]; then
            echo "::error::The tag is not v$version, the version in src/skillvigil/__init__.py."
            exit 1
          fi
      - run: make dist
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: dist
          path: dist
          overwrite: true

  test:
    name: test
    needs: build
    uses: ./.github/workflows/ci.yml
    permissions:
      contents: read

  # The jobs from here on can write, and run none of the project's code.
  pypi:
    name: publish to PyPI
    needs: test
    if: ${{ vars.PUBLISH_TO_PYPI == 'true' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    environment: pypi
    permissions:
      id-token: write # trusted publishing
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: dist
          path: dist
      - uses: pypa/gh-action-pypi-publish@dc37677b2e1c63e2034f94d8a5b11f265b73ba33 # v1.14.2

  release:
    name: release
    needs: [test, pypi]
    if: ${{ !cancelled() && needs.test.result == 'success' && (needs.pypi.result == 'success' || vars.PUBLISH_TO_PYPI != 'true') }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write # for the release and the major tag
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: true # to push the major tag
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: dist
          path: dist
      # Before the release, since this step can be run again and that one cannot.
      - name: Move the major tag, unless a later release has it
        run: |
          tag=${GITHUB_REF#refs/tags/}
          major=${tag%%.*}
          released=$(gh release list --exclude-drafts --exclude-pre-releases --limit 1000 --json tagName --jq '.[].tagName')
          newest=$(printf '%s\n' "$released" "$tag" | grep -E "^$major\.[0-9]+\.[0-9]+$" | sort -V | tail -n 1)
          if [ "$newest" = "$tag" ]; then
            git push --force origin "HEAD:refs/tags/$major"
          fi
        env:
          GH_TOKEN: ${{ github.token }}
      - name: Create the GitHub release
        run: gh release create "${GITHUB_REF#refs/tags/}" --verify-tag --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}
