"""Programs that are given a script's name and do not run it."""

# They take words as text.
PRINTERS = {
    *("echo", "printf", "export", "type", "command", "which", "whereis", "man", "pgrep"),
    *("grep", "egrep", "fgrep", "rg", "sed", "awk", "find"),
}
# They take a script as a file, and leave it as it is.
READERS = {
    *("cat", "head", "tail", "less", "more", "nl", "wc", "ls", "stat", "file", "diff", "test", "["),
    *("chmod", "cp", "tee", "dirname", "basename", "realpath", "readlink"),
}
# As the first word of a typed step. A check may forbid what `rm` does, but it is no use of the skill.
# `command x` does run x, and the watch sees that by itself.
INERT = (PRINTERS - {"command"}) | READERS | {"mv", "rm", "ln", "git", "cd", "mkdir", "touch", "[[", "#"}
