#!/bin/sh
# Installs Node 24 (.tools/node) or emulate (.tools/emulate), an independent GitHub API for the tests.
set -eu
cd "$(dirname "$0")/.."

get_node() {
  for conda in micromamba mamba conda; do
    if command -v "$conda" >/dev/null; then
      "$conda" create -q -y -p "$PWD/.tools/node" --override-channels -c conda-forge nodejs=24.16.0
      return
    fi
  done
  case "$(node --version 2>/dev/null)" in
    v2[4-9].* | v[3-9][0-9].*)
      mkdir -p .tools/node/bin
      for program in node npm; do ln -sf "$(command -v "$program")" .tools/node/bin/; done ;;
    *)
      echo "The tests against emulate need Node 24, or micromamba to install it." >&2
      exit 1 ;;
  esac
}

get_emulate() {
  PATH="$PWD/.tools/node/bin:$PATH" npm install --prefix .tools/emulate --silent --ignore-scripts emulate@0.12.2
}

"get_$1"
