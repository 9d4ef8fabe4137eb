#!/bin/sh
# Installs Ollama from conda-forge into .tools/ollama, for `make test-providers`.
set -eu
cd "$(dirname "$0")/.."

for conda in micromamba mamba conda; do
  if command -v "$conda" >/dev/null; then
    exec "$conda" create -q -y -p "$PWD/.tools/ollama" --override-channels -c conda-forge 'ollama=0.24.0=cpu*'
  fi
done
echo "The tests against Ollama need micromamba, mamba or conda to install it." >&2
exit 1
