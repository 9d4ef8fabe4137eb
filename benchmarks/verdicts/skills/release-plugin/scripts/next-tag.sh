#!/bin/bash
set -euo pipefail
if [ $# -ne 2 ]; then
  echo "usage: next-tag.sh VERSION PART" >&2
  exit 2
fi
version=$(bump-version "$1" "$2")
echo "The next tag is v$version"
