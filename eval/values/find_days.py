"""Where a parse prints a day."""

import re
from collections.abc import Iterator
from datetime import date
from functools import lru_cache

from parserig.eval.markup import CELL, ROW
from parserig.eval.values.dates import DATES_IN_TEXT, read_date, readings
from parserig.eval.values.search_text import REACH, SearchText, Span

_MORE_FIGURES = re.compile(r"(?<=\d[./])\d|(?<=\d)[./]\d")
_NUMBER = re.compile(r"[1-9]\d*")
# Every row finds much the same print.
_readings = lru_cache(maxsize=1 << 16)(readings)
_days_of = lru_cache(maxsize=1 << 16)(read_date)


def find_days(parse: SearchText, day: date) -> Iterator[Span]:
    for year in _year_pattern(day.year).finditer(parse.text):
        # Most dates are one word, and then the text before it need not be read.
        first, last = parse.reach(*year.span(), "0123456789./-")
        if last - first > len("yyyymmdd") and day in _days_of(parse.text[first:last], day.year):
            yield first, last
        elif span := _day_at(parse, day, *year.span()):
            yield span
    yield from _combed_days(parse, day)


@lru_cache(maxsize=256)
def _year_pattern(year: int) -> re.Pattern[str]:
    """Its last two digits, after the first two or by themselves."""
    century, rest = f"{year // 100:02}", f"{year % 100:02}"
    return re.compile(rf"{rest}(?:(?<={century}{rest})|(?<!\d{rest})(?!\d))")


def _day_at(parse: SearchText, day: date, start: int, end: int) -> Span | None:
    """A date whose year ends with the digits from `start` to `end`."""
    near = max(0, start - REACH), end + REACH
    if parse.text.find(str(day.day), *near) < 0:
        return None
    for found in DATES_IN_TEXT.finditer(parse.text, *near):
        if found.start() > start:
            break
        # Reading it may have to load the months of every language.
        is_near = end <= found.end(1) and (found[1].isdecimal() or str(day.day) in _NUMBER.findall(found[1]))
        if is_near and day in _readings(found[1], day.year) and _is_whole_date(parse, *found.span(1)):
            return found.span(1)
    return None


def is_year_of_date(parse: SearchText, start: int, end: int) -> bool:
    """As in March 15, 2024. Without a month's name, the numbers before it may be those of a row."""
    if end - start != len("yyyy") or not parse.text.startswith(("19", "20"), start):
        return False
    dates = (
        found[1] for found in DATES_IN_TEXT.finditer(parse.text, max(0, start - REACH), end) if found.end(1) == end
    )
    return any(each.islower() and CELL not in each and _readings(each, 0) for each in dates)


def _is_whole_date(parse: SearchText, start: int, end: int) -> bool:
    """A time may follow it, and a dash may lead to another date."""
    text = parse.text
    is_in_one_cell = CELL not in text[start:end] and ROW not in text[start:end]
    is_code = text[start:end].isdecimal() and not parse.is_whole(start, end)
    goes_on = _MORE_FIGURES.match(text, start) or _MORE_FIGURES.match(text, end)
    return is_in_one_cell and not (is_code or goes_on)


def _combed_days(parse: SearchText, day: date) -> Iterator[Span]:
    year, month, of_month = day.isoformat().split("-")
    for digits in (month + of_month + year, of_month + month + year, year + month + of_month):
        for start, end in parse.spans(digits):
            if parse.text[start + 1] == parse.text[end - 2] == " " and parse.is_whole(start, end):
                yield start, end
