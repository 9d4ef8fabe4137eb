#!/bin/bash
set -euo pipefail
tr '[:upper:]' '[:lower:]' <<<"$1" | python3 "$(dirname "$0")/count.py"
