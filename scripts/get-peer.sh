#!/bin/sh
# Installs another skill tester, given as NAME@VERSION, in .tools/peers/NAME.
set -eu
cd "$(dirname "$0")/.."
name=${1%@*} folder=.tools/peers/${1%@*}

if [ "$name" = skill-lens ]; then
  .venv/bin/python -m venv "$folder"
  "$folder/bin/pip" install --quiet "skill-lens[pydantic-ai]==${1#*@}"
else
  PATH="$PWD/.tools/node/bin:$PATH" npm install --prefix "$folder" --silent --no-audit --no-fund "$1"
fi
