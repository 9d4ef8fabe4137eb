#!/bin/sh
# Installs zsh and fish from conda-forge into .tools/shells, for the tests of completion.
set -eu
cd "$(dirname "$0")/.."

for conda in micromamba mamba conda; do
  if command -v "$conda" >/dev/null; then
    exec "$conda" create -q -y -p "$PWD/.tools/shells" --override-channels -c conda-forge zsh=5.9 fish=4.6.0
  fi
done
echo "Install zsh and fish with your package manager: the tests also take them from PATH." >&2
