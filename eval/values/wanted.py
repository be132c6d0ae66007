"""What value recall searches for, worked out once from the gold: every row searches for the same."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cached_property, lru_cache

from parserig.core.fields import FieldType
from parserig.eval.markup import TICKED, UNTICKED
from parserig.eval.values.amounts import Amount, read_amount, read_folded_amount
from parserig.eval.values.booleans import read_boolean
from parserig.eval.values.compare import gold_day
from parserig.eval.values.locales import MONTH_BEFORE_YEAR, SHORT_MONTHS
from parserig.eval.values.search_text import letters_of, without_blank_lines
from parserig.eval.values.text import folded, is_blank
from parserig.eval.values.units import CURRENCY_SIGNS

# Any page has numbers up to 99, and single letters and pairs of them.
FEWEST_CHARACTERS = 3
# What makes a short value rare: a sign, a fraction, or ideographs.
_TELLING_SIGN = re.compile(rf"[%+±<>=°{CURRENCY_SIGNS}{TICKED}{UNTICKED}]|^-\d|[a-z]-$|\d[.,/]\d|[\u2e80-\u9fff]{{2}}")
# Spares looking up each word beside a house number as a currency.
_MAY_BE_AMOUNT = re.compile(rf"[%{CURRENCY_SIGNS}]|\d[.,']\d|^[^a-z]*$|^[a-z.]{{2,4}} \d+$|^\d+ [a-z]+\.?$")
# A form prints these beside its boxes, like yes and no.
_OPTIONS = ("n/a", "none", "other")


def is_telling(printed: str) -> bool:
    """Whether folded text is too rare to turn up by luck."""
    size = sum(map(str.isalnum, printed))
    if size >= FEWEST_CHARACTERS and printed not in _OPTIONS and read_boolean(printed) is None:
        return True
    return size > 0 and bool(_TELLING_SIGN.search(printed))


def _shortest(value: Decimal) -> str:
    whole, _, fraction = format(value, "f").partition(".")
    return f"{whole}.{fraction.rstrip('0')}".rstrip(".")


def _with_any_zeros(text: str) -> str:
    """A pattern for its letters and digits, in which a month's name may have any length."""
    parts = re.findall(r"\d+|\D+", letters_of(MONTH_BEFORE_YEAR.sub(r"\1", text))[0])
    words = (part + "[a-z]{0,6}?" * part.endswith(SHORT_MONTHS) for part in parts)
    return "".join(f"0?{part.strip('0')}0{{0,9}}" if part.isdecimal() else part for part in words)


@dataclass(frozen=True)
class Day:
    day: date
    is_telling = True


class Figure:
    def __init__(self, amount: Amount, text: str = "") -> None:
        self.amount, printed = amount, _shortest(amount.value)
        # Those that any way of printing it has.
        self.digits = printed.lstrip("-0").replace(".", "") or "0"
        self.is_telling = is_telling(printed)
        # The 5 of "5%" counts only with its sign.
        self.needs_unit = bool(text and amount.units) and not self.is_telling
        # Empty for a number, which may be asked for in millions or as a limit. Text has its own scale and signs.
        self.text = text
        # It may be printed as $1.2 million.
        self.is_round = printed.endswith("00")
        # It may be printed as 1½.
        self.is_mixed = not text and "." in printed and printed.endswith((".5", "25", "75"))


class Text:
    def __init__(self, gold: str) -> None:
        # An address is printed with and without its scheme.
        self.text = " ".join(without_blank_lines(folded(gold)).split()).removeprefix("https://").removeprefix("http://")
        self.letters, places = letters_of(self.text)
        # In lower case it may be the rest of a word that a line's end broke.
        self.is_phrase = " " in self.text and not gold[:1].islower()
        self.is_telling = not is_blank(gold) and is_telling(self.text)
        # How many characters stand before its first letter or digit, and after its last.
        self.before, self.after = (places.item(0), len(self.text) - 1 - places.item(-1)) if self.letters else (0, 0)

    @cached_property
    def other_form(self) -> Day | Figure | re.Pattern[str] | None:
        """How else it may be printed: as a date, as an amount, with other zeros, or with & for "and"."""
        # Bare digits are an identifier.
        if self.text.isdecimal() or not re.search(r"[1-9]|\w &|\w and ", self.text):
            return None
        if _MAY_BE_AMOUNT.search(self.text) and (amount := read_folded_amount(self.text)):
            return None if amount.zero_led else Figure(amount, self.text)
        if re.search(r"(?<!\d)\d{4}(?!\d)", self.text) and (day := gold_day(self.text)):
            return Day(day)
        return re.compile("(?:and)?".join(map(_with_any_zeros, re.split("&| and ", self.text))))

    @cached_property
    def is_amount(self) -> bool:
        """One with a sign, whose digits alone are not enough."""
        return bool(re.search(f"[%{CURRENCY_SIGNS}]", self.text)) and isinstance(self.other_form, Figure)


Wanted = Day | Figure | Text


@lru_cache(maxsize=1 << 17, typed=True)
def _wanted(kind: str, gold: str | float) -> Wanted:
    if kind == "date" and (day := gold_day(gold)):
        return Day(day)
    if (kind in ("number", "integer") or not isinstance(gold, str)) and (amount := read_amount(gold)):
        return Figure(amount)
    return Text(str(gold))


def wanted(field: FieldType, gold: object) -> Sequence[Wanted]:
    """A list's items, or the one value. Empty where there is nothing to search for."""
    if isinstance(gold, (str, int, float)):
        return () if isinstance(gold, bool) else (_wanted(field.kind, gold),)
    items = [wanted(FieldType("string"), item) for item in gold] if isinstance(gold, list) else []
    return [each for item in items for each in item] if all(items) else ()


def is_decidable(field: FieldType, gold: object) -> bool:
    """Whether finding the value shows that it was read. It rests on the gold alone, so all rows share a denominator.

    A blank has nothing to find, an option is printed whether or not it is chosen, and a short value turns up by luck.
    """
    values = wanted(field, gold) if field.kind not in ("boolean", "enum") else ()
    return values[0].is_telling if len(values) == 1 else bool(values) and all(each.is_telling for each in values)
