#!/bin/sh
# Installs act, actionlint (with shellcheck), zizmor and Git LFS from conda-forge into .tools/workflow.
set -eu
cd "$(dirname "$0")/.."

for conda in micromamba mamba conda; do
  if command -v "$conda" >/dev/null; then
    exec "$conda" create -q -y -p "$PWD/.tools/workflow" --override-channels -c conda-forge \
      act=0.2.87 actionlint=1.7.12 shellcheck=0.11.0 zizmor=1.23.1 git-lfs=3.7.1
  fi
done
echo "The tests of the workflows need micromamba, mamba or conda to install act, actionlint and zizmor." >&2
exit 1
