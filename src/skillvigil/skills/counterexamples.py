"""Recognises a command that a skill's text gives to show what not to do, what fails, or what used to work."""

import re
from collections.abc import Sequence

_SIGNS = re.compile(
    r"(?i)❌|✗|✘|🚫|\b(?:wrong|bad|incorrect|invalid|fails?|rejected|deprecated|legacy|no longer|old|planned"
    r"|future|not (?:yet|work|supported|implemented)|do not|don't|never|avoid|instead of)\b"
    r"|错误|不要|禁止|不支持|잘못|금지"
)


def is_counterexample(label: str) -> bool:
    """`label` is the prose or the comments that lead up to the command."""
    return bool(_SIGNS.search(label))


def starts_a_script(line: str) -> bool:
    """A block with such a line shows a script that the user might write, and may leave parts to them."""
    return line.lstrip().startswith("#!/")


def comments_on(lines: Sequence[str], first: int, last: int) -> str:
    """The comment lines just above a command, and the comments on its own lines."""
    top = first
    while top and first - top < 3 and lines[top - 1].lstrip().startswith(("#", "❌", "✗")):
        top -= 1
    own = (found[0] for line in lines[first : last + 1] if (found := re.search(r"\s#.*|[❌✗✘]", line)))
    return "\n".join([*lines[top:first], *own])
