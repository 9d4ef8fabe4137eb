#!/bin/sh
# Installs Debian's `chromium` or `firefox` where there is none. Playwright drives it, and downloads no browser.
case "$1" in
  chromium) package=chromium other_name=chromium-browser ;;
  firefox) package=firefox-esr other_name=firefox ;;
  *) echo "Usage: $0 chromium|firefox" >&2; exit 2 ;;
esac
{ command -v "$package" || command -v "$other_name"; } >/dev/null && exit 0

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi; }

as_root apt-get update -qq && as_root apt-get install -y -qq --no-install-recommends "$package" fonts-dejavu-core && exit 0
echo "Could not install $package. Put a browser on PATH as \`$1\`." >&2
exit 1
