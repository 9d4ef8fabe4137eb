# Bash reads this first (BASH_ENV) in a trial whose programs are watched. For a name that is not on PATH it
# would start nothing, so try a path that cannot exist: that shows the attempt, with its arguments.
command_not_found_handle() {
  (exec "/nonexistent/$1" "${@:2}") 2>/dev/null
  echo "$0: line ${BASH_LINENO[0]}: $1: command not found" >&2
  return 127
}
