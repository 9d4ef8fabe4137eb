"""Translates JavaScript regular expressions into equivalent patterns for the `regex` package."""

import regex

_MAX_LENGTH = 10_000
_TOKEN = regex.compile(
    r"\[(?:\\.|[^\]\\])*+\]?|\\[pPu]\{\w[\w=]*+\}|\\k<\w++>|\\.|\{\d++(?:,\d*+)?\}|\(\?[a-zA-Z#>]\w*+\)?|.",
    regex.DOTALL,
)
_CLASS_TOKEN = regex.compile(r"\\[pPu]\{\w[\w=]*+\}|-(?=\\[dwDW])|\\.|\[", regex.DOTALL)
# JavaScript's digits and words are ASCII, so `\b` finds the end of "06236" in "06236입니다".
_WORD = "A-Za-z0-9_"
_INSIDE_CLASS = {
    r"\d": "0-9",
    r"\w": f"_{_WORD[:-1]}",
    r"\D": r"\D\P{ASCII}",
    r"\W": r"\W\P{ASCII}",
    "[": r"\[",
    "-": r"\-",
}
_OUTSIDE_CLASS = {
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


def translate_js_regex(source: str, flags: str = "") -> str:
    """The result does not depend on compile flags. Raises `ValueError` for what cannot be translated."""
    if len(source) > _MAX_LENGTH:
        raise ValueError(f"the pattern is longer than the limit of {_MAX_LENGTH:,} characters")
    if unknown := set(flags) - set("dgimsu"):
        raise ValueError(f"the flag {min(unknown)!r} is not one of d, g, i, m, s and u")
    if regex.search(r"\\u[dD][89abAB]", source):
        raise ValueError(r"write the character itself, not a surrogate pair (\uD800 and above)")
    by_flags = {
        "^": "(?m:^)" if "m" in flags else r"\A",
        "$": r"(?=[\r\n]|\Z)" if "m" in flags else r"\Z",
        ".": "(?s:.)" if "s" in flags else r"[^\r\n\u2028\u2029]",
    }

    def escape(token: str) -> str:
        if token.startswith(r"\u{") and "u" in flags:
            return f"\\U{token[3:-1]:0>8}"
        known = "bfnrtvsSuxpP" if "u" in flags else "bfnrtvsSux"
        if token[1:2].isascii() and token[1:2].isalpha() and token[1] not in known:
            hint = " without the flag u" if "{" in token else ""
            raise ValueError(f"{token} is not an escape in JavaScript{hint}")
        return token

    def translate(found: regex.Match[str]) -> str:
        token = found[0]
        if known := by_flags.get(token) or _OUTSIDE_CLASS.get(token):
            return known
        if token.startswith("(?"):
            raise ValueError(f"JavaScript has no {token}; put i, m or s in `flags`")
        if token.startswith("["):
            return "[" + _CLASS_TOKEN.sub(lambda m: _INSIDE_CLASS.get(m[0]) or escape(m[0]), token[1:])
        if token.startswith(r"\k<"):
            return f"(?P={token[3:-1]})"
        return escape(token) if token.startswith("\\") else token

    return ("(?i)" if "i" in flags else "") + _TOKEN.sub(translate, source)
