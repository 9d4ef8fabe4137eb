# Bash reads this first (BASH_ENV) in a trial whose programs are monitored. Bash calls no exec for a name
# that is not on PATH, so exec a path that cannot exist: the supervisor then sees the name and arguments.
command_not_found_handle() {
  (exec "/nonexistent/$1" "${@:2}") 2>/dev/null
  echo "$0: line ${BASH_LINENO[0]}: $1: command not found" >&2
  return 127
}
