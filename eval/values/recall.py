"""Value recall: is a gold value anywhere in a parse? It needs no model."""

import re
from collections.abc import Iterator
from itertools import product

from parserig.core.fields import FieldType
from parserig.eval.markup import BLOCK, CELL, read
from parserig.eval.values.find_days import find_days
from parserig.eval.values.find_figures import find_figures, has_other_sign
from parserig.eval.values.search_text import SearchText, Span, letters_of
from parserig.eval.values.strings import same_folded
from parserig.eval.values.text import fold
from parserig.eval.values.wanted import Day, Figure, Text, Wanted, is_decidable, wanted

__all__ = ["SearchableParse", "is_decidable"]

_HALF_OF_DAY = re.compile(r"(?<=:\d\d) ?[ap]\.? ?m\b")
# Other words spell a shorter one by luck: "the o ring" holds no Theo.
_SHORTEST_BROKEN_WORD = 6


class SearchableParse:
    """Finds a value's letters and digits first, and reads only the text around them."""

    def __init__(self, markdown: str) -> None:
        self.reading = read(markdown)
        self._search = SearchText(self.reading)
        self._text = self._search.text

    def holds(self, field: FieldType, gold: object) -> bool:
        return self.find(field, gold) is not None

    def find(self, field: FieldType, gold: object) -> str | None:
        """How the parse writes a date or a figure; empty for text, which is as the gold has it; None if absent."""
        printed = None
        for value in wanted(field, gold):
            if (span := next(self._spans(value), None)) is None:
                return None
            is_text = isinstance(value, Text) or isinstance(gold, list)
            printed = "" if is_text else self._text[span[0] : span[1]].replace(BLOCK, " ")
        return printed

    def places(self, field: FieldType, gold: object) -> Iterator[Span]:
        """Every stretch of the source that holds the value."""
        return (self._search.in_source(*span) for value in wanted(field, gold) for span in self._spans(value))

    def places_of_passage(self, passage: str) -> Iterator[Span]:
        """Every stretch of the source that has a passage's letters and digits. It may start or end inside a word."""
        return (self._search.in_source(*span) for span in self._search.spans(letters_of(fold(passage))[0]))

    def _spans(self, value: Wanted) -> Iterator[Span]:
        if isinstance(value, Day):
            return find_days(self._search, value.day)
        return find_figures(self._search, value) if isinstance(value, Figure) else self._texts(value)

    def _texts(self, value: Text) -> Iterator[Span]:
        if not value.is_amount:
            yield from self._strings(value, self._search.spans(value.letters))
        match value.other_form:
            case Figure() as figure:
                yield from find_figures(self._search, figure)
            case Day(day):
                yield from (
                    span for span in find_days(self._search, day) if same_folded(value.text, self._text[slice(*span)])
                )
            case re.Pattern() as letters:
                yield from self._strings(value, self._search.spans_like(letters))

    def _is_luck(self, value: Text, start: int, end: int) -> bool:
        """Whether the stretch is other words run together, or the start of another time: 9:00 PM is not 9:00."""
        stretch = self._text[start:end]
        if len(value.text) < _SHORTEST_BROKEN_WORD and value.text.isascii() and value.text.isalpha():
            # A hyphen may break it, and all its letters may be spaced.
            return 1 < len(stretch.replace("- ", "").split()) < len(value.text)
        half = _HALF_OF_DAY.match(self._text, end)
        return half is not None and not same_folded(stretch, stretch + half[0])

    def _strings(self, value: Text, spans: Iterator[Span]) -> Iterator[Span]:
        """Each stretch is judged as an answer would be, with as many of the signs beside it as the value has."""
        text = self._text
        for start, end in spans:
            first = start - (value.text[0] == text[start - 1] == ".")
            # C is not in C++.
            if not self._search.is_whole(first, end, value.is_phrase) or (
                text.startswith("+", end) and not value.after
            ):
                continue
            if text[start].isdecimal() and has_other_sign(
                self._search, value.text[: value.before], value.letters, start
            ):
                continue
            if self._is_luck(value, start, end):
                continue
            if text.startswith(value.text, max(0, start - value.before)):
                yield start, end
                continue
            firsts = range(max(0, start - value.before - 2 * bool(value.before)), start + 1)
            lasts = range(end, end + value.after + 2 * bool(value.after) + 1)
            stretches = (text[first:last] for first, last in product(firsts, lasts))
            if any(same_folded(value.text, " ".join(each.split())) for each in stretches if CELL not in each):
                yield start, end
