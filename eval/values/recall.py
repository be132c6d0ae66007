"""Value recall: is a gold value anywhere in a parse? It needs no model."""

import re
import sys
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from parserig.core.fields import FieldType
from parserig.eval.values.amounts import read_amount, read_figure
from parserig.eval.values.compare import gold_day
from parserig.eval.values.dates import DATES_IN_TEXT, readings
from parserig.eval.values.markup import is_blank, plain
from parserig.eval.values.strings import same_string

# No figure or date reaches further than this from its digits.
_AROUND = 40
# Every row searches for the same gold, and finds much the same print.
_MOST_KEPT = 1 << 16
_SPACES = re.compile("  +")
_FIGURE = re.compile(r"(?=[\d.])(?:(?<![\w.])\.)?\d+(?:[.,']\d+)*")
_SPACED_FIGURE = re.compile(
    r"""(?<![\d.,])(?:
        \d{1,3}(?:\ \d{3})+(?:[.,]\d+)?                  # 1 234,50
      | \d(?:[ |][\d.,])+                                # a comb field
      | \d+(?:\ ?,\ ?\d{3})*(?:\ ?\.\ ?\d\d)?            # 1 , 234 . 50
    )(?![.,]?\d)""",
    re.VERBOSE,
)
_MINUS_BEFORE = re.compile(r"(?<![\w-])-(?:[$€£¥] ?)?$")
_MAYBE_MINUS_BEFORE = re.compile(r"[-(] ?[$€£¥]? ?$")
# Scripts that put no spaces between words.
_UNSPACED = "\u0e00-\u0eff\u2e80-\u9fff\uac00-\ud7af"
_SPACED_WORD_CHARACTER = re.compile(f"[^\\W_{_UNSPACED}]")


def is_decidable(field: FieldType, gold: object) -> bool:
    """A blank has nothing to find, and a box's label or an option is printed whether or not it is chosen."""
    if isinstance(gold, list):
        return bool(gold) and all(is_decidable(FieldType("string"), item) for item in gold)
    if is_blank(gold) or isinstance(gold, bool | dict) or field.kind in ("boolean", "enum"):
        return False
    return any(map(str.isalnum, str(gold)))


@cache
def _is_alphanumeric() -> NDArray[np.bool_]:
    """By code point."""
    return np.strings.isalnum(np.arange(sys.maxunicode + 1, dtype="<u4").view("<U1"))


def _letters(text: str) -> tuple[str, NDArray[np.intp]]:
    """The letters and digits alone, and where each stands in the text."""
    codes = np.frombuffer(text.encode("utf-32-le", "replace"), "<u4")
    (places,) = _is_alphanumeric().take(codes).nonzero()
    return codes.take(places).tobytes().decode("utf-32-le"), places


@lru_cache(maxsize=_MOST_KEPT)
def _spelling(gold: str) -> tuple[str, str, int, int]:
    """Without notation; its letters and digits alone; and how many signs stand before them and after."""
    spelled = plain(gold).casefold()
    letters, places = _letters(spelled)
    return (spelled, letters, int(places[0]), len(spelled) - 1 - int(places[-1])) if letters else (spelled, "", 0, 0)


@lru_cache(maxsize=_MOST_KEPT)
def _magnitudes(printed: str) -> tuple[str, ...]:
    """The reader knows the document's locale and we don't, so 1.234 may be either value."""
    figure = printed.replace(" ", "").replace("|", "")
    return tuple(filter(None, {read_figure(figure), read_figure(figure.translate({46: 44, 44: 46}))}))


_readings = lru_cache(maxsize=_MOST_KEPT)(readings)


class SearchableParse:
    """Finds a value's letters and digits first, and reads only the text around them."""

    def __init__(self, markdown: str) -> None:
        self._text = _SPACES.sub(" ", plain(markdown).casefold())
        self._letters, self._places = _letters(self._text)

    def holds(self, field: FieldType, gold: object) -> bool:
        return self.find(field, gold) is not None

    def find(self, field: FieldType, gold: object) -> str | None:
        """How the parse writes a date or a figure; empty for text, which is as the gold has it; None if absent."""
        if isinstance(gold, list):
            return "" if all(self.holds(FieldType("string"), item) for item in gold) else None
        if field.kind == "date" and (day := gold_day(gold)):
            return next(self._days(day), None)
        is_figure = field.kind in ("number", "integer") or not isinstance(gold, str)
        if not is_figure and self._holds_string(str(gold)):
            return ""
        amount = read_amount(gold)
        if amount is None:
            return "" if is_figure and self._holds_string(str(gold)) else None
        is_identifier = not is_figure and (amount.zero_led or str(gold).isdigit())
        return None if is_identifier else next(self._amounts(amount.value), None)

    def _spans(self, wanted: str) -> Iterator[tuple[int, int]]:
        found = -1
        while wanted and (found := self._letters.find(wanted, found + 1)) >= 0:
            yield self._places.item(found), self._places.item(found + len(wanted) - 1) + 1

    def _days(self, day: date) -> Iterator[str]:
        return (
            printed[1]
            for year in (f"{day.year:04}", f"{day.year % 100:02}")
            for start, end in self._spans(year)
            for printed in DATES_IN_TEXT.finditer(self._text, max(0, start - _AROUND), end + _AROUND)
            if printed.start(1) <= start and end <= printed.end(1) and day in _readings(printed[1], day.year)
        )

    def _amounts(self, value: Decimal) -> Iterator[str]:
        digits = "".join(map(str, value.as_tuple().digits)).strip("0") or "0"
        return (
            figure[0]
            for start, end in self._spans(digits)
            for pattern in (_FIGURE, _SPACED_FIGURE)
            for figure in pattern.finditer(self._text, max(0, start - _AROUND), end + _AROUND)
            if figure.start() <= start and end <= figure.end() and value in self._values_of(figure)
        )

    def _values_of(self, figure: re.Match[str]) -> Iterator[Decimal]:
        around = max(0, figure.start() - 5), figure.start()
        for decimal in _magnitudes(figure[0]):
            if not _MINUS_BEFORE.search(self._text, *around):
                yield Decimal(decimal)
            if _MAYBE_MINUS_BEFORE.search(self._text, *around) or self._text.startswith("-", figure.end()):
                yield Decimal(f"-{decimal}")

    def _holds_string(self, gold: str) -> bool:
        """Each stretch with the value's letters is judged as an answer would be."""
        spelled, wanted, before, after = _spelling(gold)
        for start, end in self._spans(wanted):
            if not self._splits_a_word(start) and not self._splits_a_word(end):
                with_signs = self._text[max(0, start - before) : end + after]
                if with_signs == spelled or same_string(gold, self._text[start:end]) or same_string(gold, with_signs):
                    return True
        return False

    def _splits_a_word(self, place: int) -> bool:
        pair = self._text[max(0, place - 1) : place + 1]
        # A label may run straight into its figure, as in "No12345".
        return len(_SPACED_WORD_CHARACTER.findall(pair)) == 2 and pair[0].isdigit() == pair[1].isdigit()
