"""Dates as documents print them."""

import re
from contextlib import suppress
from datetime import date

from parserig.core.fields import ISO_DATE
from parserig.eval.values.markup import plain

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelling: number for number, name in enumerate(_MONTH_NAMES.split(), start=1) for spelling in (name, name[:3])
} | {"sept": 9}
_MONTH = "|".join(sorted(_MONTHS, key=len, reverse=True))
_FIRST_CHARACTERS = r"\d" + "".join(sorted({name[0] for name in _MONTHS}))
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_YEAR = r"(?:\d{4}|'?\d\d)"
_GAP = r"[\s,./|-]{0,4}"
_DATE = re.compile(
    rf"""(?<!\d)(?:
        \d{{1,4}}\s?[-/.|\s]\s?\d\d?\s?[-/.|\s]\s?\d{{1,4}}
      | {_DAY}{_GAP}(?:day\ )?(?:of\ )?(?:{_MONTH}){_GAP}{_YEAR}
      | (?<![a-z])(?:{_MONTH}){_GAP}{_DAY}(?!\d){_GAP}{_YEAR}
      | \d{{4}}{_GAP}(?:{_MONTH}){_GAP}{_DAY}
      | \d{{4}}\s?年\s?\d\d?\s?月\s?\d\d?\s?日
      | \d{{8}}
    )(?!\d)""",
    re.VERBOSE | re.IGNORECASE,
)
# For running text, where the digits before a date can start a false one that overlaps it.
DATES_IN_TEXT = re.compile(f"(?=[{_FIRST_CHARACTERS}])(?=({_DATE.pattern}))", _DATE.flags)
_WEEKDAY = re.compile(r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?(?:the\s+)?")
_TIME = re.compile(r"(?:t|,?\s+(?:at\s+)?)\d\d?:\d\d[\d:.]*\s?(?:[ap]\.?m\.?)?\s?(?:z|utc|gmt|[-+][\d:]+)?$")


def readings(printed: str, near: int) -> set[date]:
    """Every day that a printed date can mean. A two-digit year falls within 50 years of `near`."""
    parts = re.findall(rf"\d+|{_MONTH}", printed.lower())
    named = [part for part in parts if part in _MONTHS]
    if len(parts) == 1:
        digits = parts[0]
        orders = [
            (digits[:4], digits[4:6], digits[6:]),
            (digits[4:], digits[:2], digits[2:4]),
            (digits[4:], digits[2:4], digits[:2]),
        ]
    elif len(parts) != 3:
        return set()
    elif len(parts[0]) == 4 and not parts[0].isalpha():
        orders = [(parts[0], parts[1], parts[2])]
    else:
        orders = [(parts[2], parts[0], parts[1]), (parts[2], parts[1], parts[0])]
    days = set()
    for year, month, day in orders:
        if len(year) in (2, 4) and len(day) <= 2 and (not named or month in named):
            with suppress(ValueError):
                full_year = int(year) if len(year) == 4 else near - 50 + (int(year) - near + 50) % 100
                days.add(date(full_year, _MONTHS.get(month) or int(month), int(day)))
    return days


def read_date(value: object, near: int) -> set[date]:
    """The days that a whole value can mean: none, one, or two where day and month could swap."""
    if not isinstance(value, str | int) or len(text := str(value)) > 100:
        return set()
    if ISO_DATE.fullmatch(text):
        with suppress(ValueError):
            return {date.fromisoformat(text)}
    text = _TIME.sub("", _WEEKDAY.sub("", plain(text).lower())).rstrip(". ")
    for spelling in (text, "".join(text.split())):
        if _DATE.fullmatch(spelling):
            return readings(spelling, near)
    return set()
