"""Text reduced to the characters that are compared, in the same way for the truth and for a parse."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from parserig.eval.markup.symbols import TICKED, UNTICKED, with_plain_ticks

Codes = NDArray[np.uint32]
Indexes = NDArray[np.int64]
Mask = NDArray[np.bool_]

_ALIKE = {"'": '"‘’‚‛“”„‟′″«»', "-": "‐‑‒–—―−", "/": "⁄"}
# Markup and bullets, which parsers add and drop freely; then characters that print nothing.
_IGNORED = "*_#`~\\{}|<>•◦▪●○·\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff\u0332\u0335\u0336"
_PLANE = 0x10000


def codes_of(text: str) -> Codes:
    return np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)


def text_of(codes: Codes) -> str:
    return codes.tobytes().decode("utf-32-le")


@cache
def _replacements() -> Codes:
    """Each character's stand-in, or 0 if it is left out."""
    table = np.arange(_PLANE, dtype=np.uint32)
    table[:33] = table[0x7F:0xA1] = table[0x2028:0x202A] = 0
    # Symbol fonts put their bullets in the private use area.
    table[0xE000:0xF900] = table[codes_of(_IGNORED)] = 0
    for plain, others in _ALIKE.items():
        table[codes_of(others)] = ord(plain)
    return table


@dataclass(frozen=True)
class Letters:
    text: str
    codes: Codes
    # The index of the piece that each character came from.
    piece: Indexes
    # Whether a line or cell ends just before each character. It has one more item, for the end.
    edge: Mask


def _folded(piece: str) -> str:
    """A drawn box is spelled out, since an edit may change only what stands between typed brackets."""
    if not piece.isascii():
        piece = with_plain_ticks(piece).replace(TICKED, "[x]").replace(UNTICKED, "[]")
    return unicodedata.normalize("NFKC", piece).casefold()


def letters_of(pieces: Sequence[str]) -> Letters:
    """White space goes too, since neither a mark nor a line break keeps it reliably."""
    folded = [_folded(piece) for piece in pieces]
    raw = codes_of("".join(folded))
    codes = np.where(raw < _PLANE, _replacements()[raw % _PLANE], raw)
    # A dash may be a bullet, a rule or a line-end hyphen. Only before a digit does it change a value.
    after = np.append(codes[1:], np.uint32(0))[: len(codes)]
    kept = (codes != 0) & ((codes != ord("-")) | ((after >= ord("0")) & (after <= ord("9"))))
    lines = np.cumsum((raw == ord("\n")) | (raw == ord("|")))[kept]
    piece = np.repeat(np.arange(len(folded)), [len(each) for each in folded])[kept]
    return Letters(text_of(codes[kept]), codes[kept], piece, np.diff(lines, prepend=-1, append=-2) != 0)


def comparable(text: str) -> str:
    return letters_of([text]).text
