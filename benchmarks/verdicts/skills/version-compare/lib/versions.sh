newest() {
  local found
  found=$(printf '%s\n' "$@" | sort -V | tail -n 1)
  echo "The newest is $found"
}
