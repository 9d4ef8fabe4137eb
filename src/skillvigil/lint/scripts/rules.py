"""The rules that `--run-scripts` adds."""

from skillvigil.records.findings import Rule

SYNTAX = Rule("script-syntax", "error", "A script does not parse. A warning if it parses on a newer Python")
CRASH = Rule("script-crash", "error", "A script crashes on starting. A warning if it may crash only later")
REJECTED = Rule("rejected-command", "error", "A script's own parser rejects a command that the text gives")
UNDECLARED = Rule("undeclared-dependency", "warning", "Neither the text nor a manifest names a dependency")
PYTHON_VERSION = Rule(
    "python-version", "warning", "A script needs a newer Python than is stated, or than 3.9"
)
IGNORED_INPUT = Rule("ignored-input", "warning", "A script reports success without reading its input")

SCRIPT_RULES = (SYNTAX, CRASH, REJECTED, UNDECLARED, PYTHON_VERSION, IGNORED_INPUT)
