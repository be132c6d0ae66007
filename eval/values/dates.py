"""Dates as documents print them."""

import re
from contextlib import suppress
from datetime import date

from parserig.core.fields import ISO_DATE
from parserig.eval.values.locales import month_named, weekday_names
from parserig.eval.values.text import fold, folded

# Any word may be a month's name. Folding parts a letter from its accent.
_LETTER = r"(?:[^\W\d_]|[\u0300-\u036f\u0900-\u0963])"
_MONTH = rf"(?<!{_LETTER}){_LETTER}{{3,14}}+"
_DAY = r"\d\d?(?:\ ?(?:st|nd|rd|th|er|°)(?![a-z]))?"
_YEAR = r"(?:\d{4}|'?\d\d)"
_GAP = r"[\s,./|-]{0,4}"
_OF = r"(?:(?:day\ of|day|of|del?)\s)?"
_DATE = re.compile(
    rf"""(?<!\d)(?:
        \d{{1,4}}(?:\s?[-/.|]\s?|\s)\d\d?(?:\s?[-/.|]\s?|\s)\d{{1,4}}
      | {_DAY}{_GAP}{_OF}{_MONTH}{_GAP}{_OF}{_YEAR}
      | {_MONTH}{_GAP}{_DAY}(?!\d){_GAP}{_YEAR}
      | \d{{4}}{_GAP}{_MONTH}{_GAP}{_DAY}
      | \d{{4}}\s?(?:年|{fold("년")})\s?\d\d?\s?(?:月|{fold("월")})\s?\d\d?\s?(?:日|{fold("일")})
      | \d{{8}}
    )(?!\d)""",
    re.VERBOSE | re.IGNORECASE,
)
# For running text, where the digits before a date can start a false one that overlaps it.
DATES_IN_TEXT = re.compile(f"(?=({_DATE.pattern}))", _DATE.flags)
_PART = re.compile(rf"\d+|(?!(?:day|del|{'|'.join(map(fold, '년월일'))})(?!{_LETTER})){_MONTH}")
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?"
_ARTICLES = ("the", "this", "le", "den")
# In any language, a weekday stands before a comma.
_BEFORE = re.compile(rf"^(?:{_WEEKDAY},? |{_LETTER}+\.?, )?(?:(?:{'|'.join(_ARTICLES)}) )?")
_AFTER = re.compile(rf"(?<=\d),? ?\(?(?:{_WEEKDAY}|utc|gmt|[a-z]{{1,2}}[sde]t|[гr])\)?$")
_CLOCK = r"\d\d?(?::\d\d[\d:.]*(?: ?[ap]\.? ?m\.?)?|(?:\.\d\d)? ?[ap]\.? ?m\.?)"
_ZONE = r"(?: ?\(?(?:z|[a-z]{1,3}t|utc|uhr|hrs|(?:eastern|central|mountain|pacific|local)[a-z ]*)\)?)?(?: ?[-+][\d:]+)?"
_TIME = re.compile(
    rf"(?:t|,? (?:at |@ |- )?){_CLOCK}{_ZONE}\.?$|^{_CLOCK}{_ZONE},? (?:on )?|(?<=-\d\d)(?:z|[-+]\d\d:\d\d)$"
)


def readings(printed: str, near: int) -> set[date]:
    """Every day that a printed date can mean. A two-digit year falls within 50 years of `near`."""
    parts = _PART.findall(fold(printed))
    named = [part for part in parts if not part.isdecimal()]
    if len(parts) == 1:
        digits = parts[0]
        orders = [
            (digits[:4], digits[4:6], digits[6:]),
            (digits[4:], digits[:2], digits[2:4]),
            (digits[4:], digits[2:4], digits[:2]),
        ]
    elif len(parts) != 3:
        return set()
    elif len(parts[0]) == 4 and parts[0].isdecimal():
        orders = [(parts[0], parts[1], parts[2])]
    else:
        orders = [(parts[2], parts[0], parts[1]), (parts[2], parts[1], parts[0])]
    days = set()
    for year, month, day in orders:
        if len(year) in (2, 4) and len(day) <= 2 and (not named or month in named):
            with suppress(ValueError):
                full_year = int(year) if len(year) == 4 else near - 50 + (int(year) - near + 50) % 100
                days.add(date(full_year, month_named(month) or 0 if named else int(month), int(day)))
    return days


def words_beside(text: str, days: set[date]) -> list[str]:
    """What `read_date` passes over in folded text, such as a place or a zone. The day's own weekday adds nothing."""
    text = text.rstrip(". ")
    words = re.findall(f"{_LETTER}+", " ".join(found[0] for end in (_BEFORE, _AFTER) if (found := end.search(text))))
    # A lone letter stands for "year".
    words = [word for word in words if len(word) > 1 and word not in _ARTICLES]
    return [word for word in words if not any(word in weekday_names(day.weekday()) for day in days)]


def read_date(value: object, near: int) -> set[date]:
    """The days that a whole value can mean: none, one, or two where day and month could swap."""
    if not isinstance(value, str | int) or len(text := str(value)) > 100:
        return set()
    if ISO_DATE.fullmatch(text):
        with suppress(ValueError):
            return {date.fromisoformat(text)}
    text = _AFTER.sub("", _BEFORE.sub("", _TIME.sub("", folded(text))).rstrip(". "))
    for spelling in (text, text.replace(" ", "")):
        if _DATE.fullmatch(spelling):
            return readings(spelling, near)
    return set()
