"""Matches many globs against many paths, without trying every pair."""

import re
from collections import Counter
from collections.abc import Iterable

from skillvigil.common.text import glob_matches, normalize_path, to_nfc

_WILDCARD = re.compile(r"\*\*/|[*?]")
_KEY_LENGTH = 12


class GlobSet:
    """Files each glob under its rarest piece of plain text, which a path must contain to match it."""

    def __init__(self, globs: Iterable[str]) -> None:
        self._globs = list(globs)
        pieces = [_plain_pieces(normalize_path(glob)) for glob in self._globs]
        counts = Counter(piece for own in pieces for piece in own)
        self._by_piece: dict[str, list[int]] = {}
        for index, own in enumerate(pieces):
            rarest = min(own, key=lambda piece: (counts[piece], -len(piece)), default="")
            self._by_piece.setdefault(rarest, []).append(index)
        self._lengths = set(map(len, self._by_piece))

    def __bool__(self) -> bool:
        return bool(self._globs)

    def matching(self, paths: Iterable[str]) -> list[str]:
        """Returns the globs that match any of the paths, in their given order."""
        found: set[int] = set()
        for path in paths if self else ():
            text = f"{to_nfc(path)}/"
            pieces = {text[at : at + length] for length in self._lengths for at in range(len(text))}
            candidates = (index for piece in pieces for index in self._by_piece.get(piece, ()))
            found.update(index for index in candidates if glob_matches(path, self._globs[index]))
        return [self._globs[index] for index in sorted(found)]


def _plain_pieces(glob: str) -> set[str]:
    before, _, rest = glob.partition("[")
    texts = _WILDCARD.split(f"{before}?{rest.rpartition(']')[2]}")
    starts = ((text, at) for text in texts if text for at in range(max(1, len(text) - _KEY_LENGTH + 1)))
    return {text[at : at + _KEY_LENGTH] for text, at in starts}
