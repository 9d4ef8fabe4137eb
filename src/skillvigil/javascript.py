"""JavaScript's regular expressions, spelt so that the `regex` package gives them the same meaning."""

import regex

MAX_LENGTH = 10_000
_TOKEN = regex.compile(
    r"\[(?:\\.|[^\]\\])*+\]?|\\[pPu]\{\w[\w=]*+\}|\\k<\w++>|\\.|\{\d++(?:,\d*+)?\}|\(\?[a-zA-Z#>]\w*+\)?|.",
    regex.DOTALL,
)
_IN_A_SET = regex.compile(r"\\[pPu]\{\w[\w=]*+\}|-(?=\\[dwDW])|\\.|\[", regex.DOTALL)
# JavaScript's digits and words are ASCII, so `\b` finds the end of "06236" in "06236입니다".
_WORD = "A-Za-z0-9_"
_MEMBERS = {
    r"\d": "0-9",
    r"\w": f"_{_WORD[:-1]}",
    r"\D": r"\D\P{ASCII}",
    r"\W": r"\W\P{ASCII}",
    "[": r"\[",
    "-": r"\-",
}
_ALONE = {
    r"\d": "[0-9]",
    r"\D": "[^0-9]",
    r"\w": f"[{_WORD}]",
    r"\W": f"[^{_WORD}]",
    r"\b": f"(?:(?<=[{_WORD}])(?![{_WORD}])|(?<![{_WORD}])(?=[{_WORD}]))",
    r"\B": f"(?:(?<=[{_WORD}])(?=[{_WORD}])|(?<![{_WORD}])(?![{_WORD}]))",
    "[^]": "(?s:.)",
    "[]": "(?!)",
    "{": r"\{",
}


def as_python(source: str, flags: str = "") -> str:
    """Whatever flags it is then compiled with. Raises `ValueError` for what has no such spelling."""
    if len(source) > MAX_LENGTH:
        raise ValueError(f"the pattern is longer than the limit of {MAX_LENGTH:,} characters")
    if odd := set(flags) - set("dgimsu"):
        raise ValueError(f"the flag {min(odd)!r} is not one of d, g, i, m, s and u")
    if regex.search(r"\\u[dD][89abAB]", source):
        raise ValueError(r"write the character itself, and not its halves as \uD800 and above")
    signs = {
        "^": "(?m:^)" if "m" in flags else r"\A",
        "$": r"(?=[\r\n]|\Z)" if "m" in flags else r"\Z",
        ".": "(?s:.)" if "s" in flags else r"[^\r\n\u2028\u2029]",
    }

    def escape(token: str) -> str:
        if token.startswith(r"\u{") and "u" in flags:
            return f"\\U{token[3:-1]:0>8}"
        known = "bfnrtvsSux" + "pP" * ("u" in flags)
        if token[1:2].isascii() and token[1:2].isalpha() and token[1] not in known:
            raise ValueError(f"{token} is no escape in JavaScript" + " without the flag u" * ("{" in token))
        return token

    def spelt(found: regex.Match[str]) -> str:
        token = found[0]
        if known := signs.get(token) or _ALONE.get(token):
            return known
        if token.startswith("(?"):
            raise ValueError(f"JavaScript has no {token}; put i, m or s in `flags`")
        if token.startswith("["):
            return "[" + _IN_A_SET.sub(lambda member: _MEMBERS.get(member[0]) or escape(member[0]), token[1:])
        if token.startswith(r"\k<"):
            return f"(?P={token[3:-1]})"
        return escape(token) if token.startswith("\\") else token

    return "(?i)" * ("i" in flags) + _TOKEN.sub(spelt, source)
