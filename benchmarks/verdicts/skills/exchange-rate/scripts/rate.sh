#!/bin/bash
set -euo pipefail
reply=$(curl --fail --silent --show-error "http://127.0.0.1:8000/v1/rates")
rate=$(jq -r --arg code "$1" '.rates[$code]' <<<"$reply")
echo "1 EUR is $rate $1"
