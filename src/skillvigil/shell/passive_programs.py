"""Lists the programs that can take a script's name as an argument without running the script."""

# These treat their arguments as text.
TEXT_PROGRAMS = {
    *("echo", "printf", "export", "type", "command", "which", "whereis", "man", "pgrep"),
    *("grep", "egrep", "fgrep", "rg", "sed", "awk", "find"),
}
# These treat a script as a plain file.
FILE_PROGRAMS = {
    *("cat", "head", "tail", "less", "more", "nl", "wc", "ls", "stat", "file", "diff", "test", "["),
    *("chmod", "cp", "tee", "dirname", "basename", "realpath", "readlink"),
}
# A command that starts with one of these does not count as using the skill.
# `command` is left out because `command x` does run x.
PASSIVE_PROGRAMS = (
    (TEXT_PROGRAMS - {"command"})
    | FILE_PROGRAMS
    | {"mv", "rm", "ln", "git", "cd", "mkdir", "touch", "[[", "#"}
)
