#!/bin/sh
# Installs Debian's Chromium where there is none. Playwright drives it, and downloads no browser of its own.
{ command -v chromium || command -v chromium-browser; } >/dev/null && exit 0

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi; }

as_root apt-get update -qq && as_root apt-get install -y -qq --no-install-recommends chromium fonts-dejavu-core && exit 0
echo "Could not install Chromium. Put one on PATH as \`chromium\`." >&2
exit 1
