#!/bin/sh
# Installs bubblewrap where it is missing. Without it skillvigil still runs, unsandboxed, and says so.
command -v bwrap >/dev/null && exit 0
[ "$(uname)" = Linux ] || { echo "bubblewrap is for Linux: trials will run without a sandbox." >&2; exit 0; }

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi; }

if command -v apt-get >/dev/null && as_root apt-get update -qq && as_root apt-get install -y -qq bubblewrap; then
  exit 0
fi
for conda in micromamba mamba conda; do
  if command -v "$conda" >/dev/null &&
    "$conda" create -q -y -p "$PWD/.tools/bubblewrap" --override-channels -c conda-forge bubblewrap; then
    mkdir -p .tools/bin && ln -sf ../bubblewrap/bin/bwrap .tools/bin/bwrap && exit 0
  fi
done
echo "Could not install bubblewrap (try: sudo apt-get install bubblewrap). Trials will run without a sandbox." >&2
