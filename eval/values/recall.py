"""Value recall: is a gold value anywhere in a parse? It needs no model."""

import re
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import chain, product
from typing import NamedTuple

from parserig.core.fields import FieldType
from parserig.eval.markup import CELL, ROW, TICKED, UNTICKED, read
from parserig.eval.values.amounts import Amount, read_amount, read_figure, read_folded_amount, same_amount
from parserig.eval.values.booleans import read_boolean
from parserig.eval.values.compare import gold_day
from parserig.eval.values.dates import DATES_IN_TEXT, readings
from parserig.eval.values.search_text import SearchText, Span, letters_of
from parserig.eval.values.strings import same_folded
from parserig.eval.values.text import folded, is_blank
from parserig.eval.values.units import CURRENCY_SIGNS, SCALES, SHORT_SCALES, same_currency

# Any page has numbers up to 99, and single letters and pairs of them.
FEWEST_CHARACTERS = 3
# No figure or date reaches further than this from its digits.
_AROUND = 40
# Every row searches for the same gold, and finds much the same print.
_MOST_KEPT = 1 << 16
_STRING = FieldType("string")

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
_RANGE = re.compile(r"(?<![\w.,/:-])([1-9][\d.,]*+)-([1-9][\d.,]*)(?<=\d)(?![\w/:-])")
_MINUS_BEFORE = re.compile(rf"(?:(?<![\w.%)-])|(?<=[{CURRENCY_SIGNS}]))(?<!\d )-(?:[{CURRENCY_SIGNS}] ?)?$")
_MAYBE_MINUS_BEFORE = re.compile(rf"(?<![\w-])- ?[{CURRENCY_SIGNS}]? ?$|\( ?[{CURRENCY_SIGNS}]? ?$")
_MINUS_AFTER = re.compile(r"-(?![\w-])")
# A table may give a currency or a percent sign a cell of its own.
_UNIT_BEFORE = re.compile(rf"([{CURRENCY_SIGNS}])[ {CELL}(-]{{0,3}}$")
_UNIT_AFTER = re.compile(rf"[ {CELL})]{{0,2}}(%|[{CURRENCY_SIGNS}](?![ {CELL}(-]{{0,3}}\d))")
# What makes a short value rare: a sign, a fraction, or ideographs.
_TELLING_SIGN = re.compile(rf"[%+±<>=°{CURRENCY_SIGNS}{TICKED}{UNTICKED}]|^-\d|[a-z]-$|\d[.,/]\d|[\u2e80-\u9fff]{{2}}")
_NO_ENTRY = ("n/a", "none", "other")


def _as_printed(field: FieldType, gold: object) -> str:
    """The shortest way to print a value."""
    is_figure = field.kind in ("number", "integer") or not isinstance(gold, str)
    if is_figure and (amount := read_amount(gold)):
        whole, _, fraction = format(amount.value, "f").partition(".")
        return f"{whole}.{fraction.rstrip('0')}".rstrip(".")
    return folded(str(gold))


@lru_cache(maxsize=_MOST_KEPT, typed=True)
def _is_telling(field: FieldType, gold: str | float) -> bool:
    printed = _as_printed(field, gold)
    size = sum(map(str.isalnum, printed))
    if size < FEWEST_CHARACTERS:
        return size > 0 and bool(_TELLING_SIGN.search(printed))
    # A form prints these words beside its boxes.
    return printed not in _NO_ENTRY and (read_boolean(printed) is None or bool(_TELLING_SIGN.search(printed)))


def is_decidable(field: FieldType, gold: object) -> bool:
    """Whether finding the value shows that it was read. It rests on the gold alone, so all rows share a denominator.

    A blank has nothing to find, an option is printed whether or not it is chosen, and a short value turns up by luck.
    """
    if isinstance(gold, list):
        return bool(gold) and all(is_decidable(_STRING, item) for item in gold)
    if isinstance(gold, bool) or not isinstance(gold, str | int | float) or field.kind in ("boolean", "enum"):
        return False
    return not is_blank(gold) and _is_telling(field, gold)


def _digits_of(value: Decimal) -> str:
    """Those that any way of printing it has."""
    whole, _, fraction = format(value.copy_abs(), "f").partition(".")
    return (whole.lstrip("0") + fraction.rstrip("0")) or "0"


class _Wanted(NamedTuple):
    text: str
    letters: str
    # How many characters stand before its first letter or digit, and after its last.
    before: int
    after: int


@lru_cache(maxsize=_MOST_KEPT)
def _wanted(gold: str) -> _Wanted:
    text = folded(gold)
    letters, places = letters_of(text)
    return (
        _Wanted(text, letters, places.item(0), len(text) - 1 - places.item(-1)) if letters else _Wanted(text, "", 0, 0)
    )


@lru_cache(maxsize=_MOST_KEPT)
def _with_any_zeros(text: str) -> re.Pattern[str] | None:
    """The value's letters and digits, where $5 may be $5.00 and 9 am may be 09:00 am."""
    if not re.search(r"\d", text) or text.isdecimal():
        return None
    parts = re.findall(r"\d+|\D+", letters_of(text)[0])
    spelled = [f"0{{0,9}}{part.strip('0')}0{{0,9}}" if part.isdecimal() else re.escape(part) for part in parts]
    return re.compile("(?=.)" + "".join(spelled)) if "".join(parts).strip("0") else None


@lru_cache(maxsize=_MOST_KEPT)
def _magnitudes(printed: str) -> tuple[Decimal, ...]:
    """The reader knows the document's locale and we don't, so 1.234 may be either value."""
    figure = printed.replace(" ", "")
    return tuple(map(Decimal, filter(None, {read_figure(figure), read_figure(figure.translate({46: 44, 44: 46}))})))


_readings = lru_cache(maxsize=_MOST_KEPT)(readings)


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
        if isinstance(gold, list):
            return "" if all(self.holds(_STRING, item) for item in gold) else None
        if (span := next(self._spans(field, gold), None)) is None:
            return None
        return "" if field.kind == "string" and isinstance(gold, str) else " ".join(self._text[slice(*span)].split())

    def places(self, field: FieldType, gold: object) -> Iterator[Span]:
        """Every stretch of the source that holds the value."""
        if isinstance(gold, list):
            return chain.from_iterable(self.places(_STRING, item) for item in gold)
        return (self._search.in_source(*span) for span in self._spans(field, gold))

    def places_of_passage(self, passage: str) -> Iterator[Span]:
        """Every stretch of the source that has a passage's letters and digits. It may start or end inside a word."""
        return (self._search.in_source(*span) for span in self._search.spans(_wanted(passage).letters))

    def _spans(self, field: FieldType, gold: object) -> Iterator[Span]:
        if field.kind == "date" and (day := gold_day(gold)):
            yield from self._days(day)
        elif (field.kind in ("number", "integer") or not isinstance(gold, str)) and (amount := read_amount(gold)):
            yield from self._amounts(amount, needs_unit=False)
        else:
            wanted = _wanted(str(gold))
            yield from self._strings(wanted, self._search.spans(wanted.letters))
            if not re.search(r"\d", wanted.letters):
                return
            if amount := read_folded_amount(wanted.text):
                # Bare digits are an identifier.
                if not (amount.zero_led or wanted.text.isdecimal()):
                    is_telling = _is_telling(FieldType("number"), float(amount.value))
                    yield from self._amounts(amount, needs_unit=bool(amount.units) and not is_telling)
            elif re.search(r"(?<!\d)\d{4}(?!\d)", wanted.text) and (day := gold_day(gold)):
                yield from (span for span in self._days(day) if same_folded(wanted.text, self._text[slice(*span)]))
            elif pattern := _with_any_zeros(wanted.text):
                yield from self._strings(wanted, self._search.spans_like(pattern))

    def _days(self, day: date) -> Iterator[Span]:
        for year in (f"{day.year:04}", f"{day.year % 100:02}"):
            for start, end in self._search.spans(year):
                first = max(0, start - _AROUND)
                first = max(first, self._text.rfind(CELL, first, start))
                if self._text[end : end + 1].isdecimal() and len(year) == 2:
                    continue
                for found in DATES_IN_TEXT.finditer(self._text, first, end + _AROUND):
                    if found.start() > start:
                        break
                    is_it = end <= found.end(1) and str(day.day) in found[1] and day in _readings(found[1], day.year)
                    if is_it and self._is_whole_date(*found.span(1)):
                        yield found.span(1)
                        break
        yield from self._combed_days(day)

    def _is_whole_date(self, start: int, end: int) -> bool:
        """A time may follow it, and a dash may lead to another date."""
        text = self._text
        is_in_one_cell = CELL not in text[start:end] and ROW not in text[start:end]
        is_code = text[start:end].isdecimal() and not self._search.is_whole(start, end)
        goes_on = re.search(r"\d[./]$", text[max(0, start - 2) : start]) or re.match(r"[./]\d", text[end : end + 2])
        return is_in_one_cell and not (is_code or goes_on)

    def _combed_days(self, day: date) -> Iterator[Span]:
        for order in ("%m%d%Y", "%d%m%Y", "%Y%m%d"):
            for start, end in self._search.spans(day.strftime(order)):
                if self._text[start + 1] == self._text[end - 2] == " " and self._search.is_whole(start, end):
                    yield start, end

    def _amounts(self, amount: Amount, needs_unit: bool) -> Iterator[Span]:
        for start, end in self._search.spans(_digits_of(amount.value)):
            for pattern in (_FIGURE, _SPACED_FIGURE):
                for figure in pattern.finditer(self._text, max(0, start - _AROUND), end + _AROUND):
                    if figure.start() <= start and end <= figure.end() and self._is_amount(figure, amount, needs_unit):
                        yield figure.span()
        if amount.value and not amount.value.as_integer_ratio()[0] % 100:
            yield from (span for span, scaled in self._scaled_amounts if same_amount(amount, scaled))

    @cached_property
    def _scaled_amounts(self) -> list[tuple[Span, Amount]]:
        """Such as $1.2 million."""
        found = (
            (each.span(), each[0] if "(" in each[0] else each[0].rstrip(")")) for each in _SCALED.finditer(self._text)
        )
        return [(span, amount) for span, text in found if (amount := read_folded_amount(text))]

    def _is_amount(self, figure: re.Match[str], amount: Amount, needs_unit: bool) -> bool:
        if amount.value.copy_abs() not in _magnitudes(figure[0]):
            return False
        text, (start, end) = self._text, figure.span()
        before = max(0, start - 6), start
        if amount.value < 0:
            if not (_MAYBE_MINUS_BEFORE.search(text, *before) or _MINUS_AFTER.match(text, end)):
                return False
        elif _MINUS_BEFORE.search(text, *before):
            return False
        if amount.units:
            units = [found[1] for found in (_UNIT_BEFORE.search(text, *before), _UNIT_AFTER.match(text, end)) if found]
            if not (any(same_currency(amount.units, [unit]) for unit in units) if units else not needs_unit):
                return False
        return self._search.is_whole(start, end) or self._ends_a_range(start, end)

    def _ends_a_range(self, start: int, end: int) -> bool:
        """100-250 holds both its ends, and 555-0147 neither."""
        for found in _RANGE.finditer(self._text, max(0, start - _AROUND), end + _AROUND):
            low, high = found.groups()
            if (start, end) in (found.span(1), found.span(2)):
                return not (low + high).isdecimal() or (len(low) == len(high) and low < high)
        return False

    def _strings(self, wanted: _Wanted, spans: Iterator[Span]) -> Iterator[Span]:
        """Each stretch is judged as an answer would be, with as many of the signs beside it as the value has."""
        text = self._text
        for start, end in spans:
            if not self._search.is_whole(
                start - text.startswith(".", max(0, start - 1)) * wanted.text.startswith("."), end
            ):
                continue
            if self._has_other_sign(wanted, start, end):
                continue
            if text.startswith(wanted.text, max(0, start - wanted.before)):
                yield start, end
                continue
            firsts = range(max(0, start - wanted.before - 2 * bool(wanted.before)), start + 1)
            lasts = range(end, end + wanted.after + 2 * bool(wanted.after) + 1)
            stretches = (text[first:last] for first, last in product(firsts, lasts))
            if any(same_folded(wanted.text, " ".join(each.split())) for each in stretches if CELL not in each):
                yield start, end

    def _has_other_sign(self, wanted: _Wanted, start: int, end: int) -> bool:
        """A sign that touches the stretch and that the value lacks: -5 mg, €40, C++."""
        lead, before = wanted.text[: wanted.before], (max(0, start - 6), start)
        if self._text.startswith("+", end) and not wanted.after:
            return True
        if not wanted.letters[0].isdecimal():
            return False
        if _MINUS_BEFORE.search(self._text, *before) and not re.search("[-(]", lead):
            return True
        units = _UNIT_BEFORE.search(lead), _UNIT_BEFORE.search(self._text, *before)
        if units[0] and not units[1]:
            return len(wanted.letters.rstrip("0")) < FEWEST_CHARACTERS
        return bool(units[0] and units[1] and not same_currency([units[0][1]], [units[1][1]]))
