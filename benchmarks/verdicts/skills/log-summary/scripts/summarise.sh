#!/bin/bash
set -euo pipefail
failed=$(grep -c ' 5[0-9][0-9]$' "$1")
echo "$failed of $(wc -l <"$1") requests failed"
