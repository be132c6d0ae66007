"""Value recall: is a gold value anywhere in a parse? It needs no model."""

import re
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import product

from parserig.core.fields import FieldType
from parserig.eval.markup import BLOCK, CELL, ROW, read
from parserig.eval.values.amounts import Amount, read_figure, read_folded_amount, same_amount
from parserig.eval.values.dates import DATES_IN_TEXT, read_date, readings
from parserig.eval.values.search_text import SearchText, Span, letters_of
from parserig.eval.values.strings import same_folded
from parserig.eval.values.text import fold
from parserig.eval.values.units import CURRENCY_SIGNS, SCALES, SHORT_SCALES, same_currency
from parserig.eval.values.wanted import FEWEST_CHARACTERS, Day, Figure, Text, Wanted, is_decidable, wanted

__all__ = ["SearchableParse", "is_decidable"]

# No figure or date reaches further than this from its digits.
_AROUND = 40
# Every row finds much the same print.
_MOST_KEPT = 1 << 16

_FIGURE = re.compile(r"(?=[\d.])(?:(?<![\w.])\.)?\d+(?:[.,']\d+)*")
_SPACED_FIGURE = re.compile(
    r"""(?<![\d.,])(?:
        \d{1,3}(?:\ \d{3})+(?:[.,]\d+)?                  # 1 234,50
      | \d(?:\ [\d.,])+(?<=\d)                           # a comb field
      | \d+(?:\ ?,\ ?\d{3})*(?:\ ?\.\ ?\d\d)?            # 1 , 234 . 50
    )(?![.,]?\d)""",
    re.VERBOSE,
)
_SCALED = re.compile(
    rf"[-(]?(?:[{CURRENCY_SIGNS}] ?)?\(?(?<![\d.,])\d[\d.,]{{0,9}}+\)? ?(?:{'|'.join([*SCALES, *SHORT_SCALES])})\b\)?"
)
_MORE_FIGURES = re.compile(r"(?<=\d[./])\d|(?<=\d)[./]\d")
_NUMBER = re.compile(r"[1-9]\d*")
_RANGE = re.compile(r"(?<![\w.,/:-])([1-9][\d.,]*+)-([1-9][\d.,]*)(?<=\d)(?![\w/:-])")
_MINUS_BEFORE = re.compile(rf"(?:(?<![\w.%)-])|(?<=[{CURRENCY_SIGNS}]))(?<!\d )-(?:[{CURRENCY_SIGNS}] ?)?$")
_MAYBE_MINUS_BEFORE = re.compile(rf"(?<![\w-])- ?[{CURRENCY_SIGNS}]? ?$")
_BRACKET_AFTER = re.compile(rf"[ {CELL}%{CURRENCY_SIGNS}]{{0,4}}\)")
_MINUS_AFTER = re.compile(r"-(?![\w-])")
# A table may give a currency or a percent sign a cell of its own.
_UNIT_BEFORE = re.compile(rf"([{CURRENCY_SIGNS}])[ {CELL}(-]{{0,4}}$")
_UNIT_AFTER = re.compile(rf"[ {CELL})]{{0,4}}(%|[{CURRENCY_SIGNS}](?![ {CELL}(-]{{0,4}}\d))")


@lru_cache(maxsize=_MOST_KEPT)
def _magnitudes(printed: str) -> tuple[Decimal, ...]:
    """The reader knows the document's locale and we don't, so 1.234 may be either value."""
    figure = printed.replace(" ", "")
    return tuple(map(Decimal, filter(None, {read_figure(figure), read_figure(figure.translate({46: 44, 44: 46}))})))


_readings = lru_cache(maxsize=_MOST_KEPT)(readings)
_days_of = lru_cache(maxsize=_MOST_KEPT)(read_date)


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
            return self._days(value.day)
        return self._amounts(value) if isinstance(value, Figure) else self._texts(value)

    def _texts(self, value: Text) -> Iterator[Span]:
        if not value.is_amount:
            yield from self._strings(value, self._search.spans(value.letters))
        match value.other_form:
            case Figure() as figure:
                yield from self._amounts(figure)
            case Day(day):
                yield from (span for span in self._days(day) if same_folded(value.text, self._text[slice(*span)]))
            case re.Pattern() as letters:
                yield from self._strings(value, self._search.spans_like(letters))

    def _days(self, day: date) -> Iterator[Span]:
        for year in (f"{day.year:04}", f"{day.year % 100:02}"):
            for start, end in self._search.spans(year):
                if (
                    len(year) == 2
                    and self._text.endswith(str(day.year), 0, end)
                    and not self._text[end : end + 1].isdecimal()
                ):
                    continue
                # Most dates are one word, and then the text before it need not be read.
                first, last = self._reach(start, end, "0123456789./-")
                if last - first > len("yyyymmdd") and day in _days_of(self._text[first:last], day.year):
                    yield first, last
                elif span := self._day_at(day, start, end):
                    yield span
        yield from self._combed_days(day)

    def _day_at(self, day: date, start: int, end: int) -> Span | None:
        """A date whose year is from `start` to `end`."""
        for found in DATES_IN_TEXT.finditer(self._text, max(0, start - _AROUND), end + _AROUND):
            if found.start() > start:
                break
            # Reading it may have to load the months of every language.
            is_near = end <= found.end(1) and (found[1].isdecimal() or str(day.day) in _NUMBER.findall(found[1]))
            if is_near and day in _readings(found[1], day.year) and self._is_whole_date(*found.span(1)):
                return found.span(1)
        return None

    def _reach(self, start: int, end: int, characters: str) -> Span:
        """A stretch with all of these characters that adjoin it."""
        first = max(0, start - _AROUND)
        after = self._text[end : end + _AROUND]
        return first + len(self._text[first:start].rstrip(characters)), end + len(after) - len(after.lstrip(characters))

    def _is_whole_date(self, start: int, end: int) -> bool:
        """A time may follow it, and a dash may lead to another date."""
        text = self._text
        is_in_one_cell = CELL not in text[start:end] and ROW not in text[start:end]
        is_code = text[start:end].isdecimal() and not self._search.is_whole(start, end)
        goes_on = _MORE_FIGURES.match(text, start) or _MORE_FIGURES.match(text, end)
        return is_in_one_cell and not (is_code or goes_on)

    def _combed_days(self, day: date) -> Iterator[Span]:
        year, month, of_month = day.isoformat().split("-")
        for digits in (month + of_month + year, of_month + month + year, year + month + of_month):
            for start, end in self._search.spans(digits):
                if self._text[start + 1] == self._text[end - 2] == " " and self._search.is_whole(start, end):
                    yield start, end

    def _amounts(self, value: Figure) -> Iterator[Span]:
        for start, end in self._search.spans(value.digits):
            first, last = self._reach(start, end, "0123456789.,' ")
            for pattern in (_FIGURE, _SPACED_FIGURE):
                for figure in pattern.finditer(self._text, first, last):
                    if figure.start() <= start and end <= figure.end() and self._is_amount(figure, value):
                        yield figure.span()
        if value.is_round:
            yield from (span for span, scaled in self._scaled_amounts if same_amount(value.amount, scaled))

    @cached_property
    def _scaled_amounts(self) -> list[tuple[Span, Amount]]:
        """Such as $1.2 million."""
        found = (
            (each.span(), each[0] if "(" in each[0] else each[0].rstrip(")")) for each in _SCALED.finditer(self._text)
        )
        return [(span, amount) for span, text in found if (amount := read_folded_amount(text))]

    def _is_amount(self, figure: re.Match[str], value: Figure) -> bool:
        amount = value.amount
        if amount.value.copy_abs() not in _magnitudes(figure[0]):
            return False
        text, (start, end) = self._text, figure.span()
        before = max(0, start - 6), start
        if amount.value < 0:
            is_bracketed = "(" in text[before[0] : start] and _BRACKET_AFTER.match(text, end)
            if not (is_bracketed or _MAYBE_MINUS_BEFORE.search(text, *before) or _MINUS_AFTER.match(text, end)):
                return False
        elif "-" in text[before[0] : start] and _MINUS_BEFORE.search(text, *before):
            return False
        if amount.units:
            units = [found[1] for found in (_UNIT_BEFORE.search(text, *before), _UNIT_AFTER.match(text, end)) if found]
            if not (any(same_currency(amount.units, [unit]) for unit in units) if units else not value.needs_unit):
                return False
        return self._search.is_whole(start, end) or self._ends_a_range(start, end)

    def _ends_a_range(self, start: int, end: int) -> bool:
        """100-250 holds both its ends, and 555-0147 neither."""
        for found in _RANGE.finditer(self._text, max(0, start - _AROUND), end + _AROUND):
            low, high = found.groups()
            if (start, end) in (found.span(1), found.span(2)):
                return not (low + high).isdecimal() or (len(low) == len(high) and low < high)
        return False

    def _strings(self, value: Text, spans: Iterator[Span]) -> Iterator[Span]:
        """Each stretch is judged as an answer would be, with as many of the signs beside it as the value has."""
        text = self._text
        for start, end in spans:
            first = start - (value.text[0] == text[start - 1] == ".")
            if not self._search.is_whole(first, end) or self._has_other_sign(value, start, end):
                continue
            if text.startswith(value.text, max(0, start - value.before)):
                yield start, end
                continue
            firsts = range(max(0, start - value.before - 2 * bool(value.before)), start + 1)
            lasts = range(end, end + value.after + 2 * bool(value.after) + 1)
            stretches = (text[first:last] for first, last in product(firsts, lasts))
            if any(same_folded(value.text, " ".join(each.split())) for each in stretches if CELL not in each):
                yield start, end

    def _has_other_sign(self, value: Text, start: int, end: int) -> bool:
        """A sign that touches the stretch and that the value lacks: -5 mg, €40, C++."""
        lead, before = value.text[: value.before], (max(0, start - 6), start)
        if self._text.startswith("+", end) and not value.after:
            return True
        if not value.letters[0].isdecimal():
            return False
        if _MINUS_BEFORE.search(self._text, *before) and not re.search("[-(]", lead):
            return True
        units = _UNIT_BEFORE.search(lead), _UNIT_BEFORE.search(self._text, *before)
        if units[0] and not units[1]:
            return len(value.letters.rstrip("0")) < FEWEST_CHARACTERS
        return bool(units[0] and units[1] and not same_currency([units[0][1]], [units[1][1]]))
