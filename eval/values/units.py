"""What stands beside a figure: a currency, a percent sign, a scale or a unit of measure. All text here is folded."""

import re
from collections.abc import Sequence

from parserig.eval.values.locales import currencies, currency_codes

CURRENCY_SIGNS = "$¢-¥֏؋৳฿៛\u20a0-\u20c0"
SCALES = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}
# Only beside a currency: 5 m is a length.
SHORT_SCALES = {"k": 3, "m": 6, "mm": 6, "mn": 6, "b": 9, "bn": 9}
MEASURE = re.compile(
    r"""[mkμ]?g|mcg|kgs|lbs?|oz|t|[mc]?l|gal|[mck]?m[²³23]?|ft|in|yd|mi|kwh|h|hrs?|mins?|pcs?|ea|each|x|°[cf]?
      | sq\.?\ ?(?:ft|m)|mmhg|bpm|mph|[kmgt]b|[km]?w|k?v|[kmg]?hz
      | (?:hour|minute|day|week|month|year|mile|pound|ton|tonne|gallon|lit(?:er|re)|acre|unit|piece|share|item)s?""",
    re.VERBOSE,
)
_SIGN = re.compile(f"[%{CURRENCY_SIGNS}]")
_CENTS_OR_GROUPS = re.compile(r"[.,' ]\d\d")
_LONGEST_NAME = 24


def _codes(name: str) -> frozenset[str]:
    if known := currencies().get(name):
        return known
    # US$, C$ and their like: a dollar, by the start of its code.
    dollars = currencies()["$"] if name.endswith("$") else ()
    return frozenset(code for code in dollars if code.startswith(name[:-1])) or frozenset([name])


def is_currency(name: str, figure: str) -> bool:
    """Or a percent sign. A letter or a rare code is one only beside a figure that is written as money: not TOP 10."""
    if _SIGN.fullmatch(name):
        return True
    is_money = bool(_CENTS_OR_GROUPS.search(figure))
    is_identifier = not is_money and (len(figure) > 7 or (len(name) == 1 and name.isascii()))
    if is_identifier or len(name) > _LONGEST_NAME or MEASURE.fullmatch(name):
        return False
    return _codes(name) != {name} or name in currencies() or (is_money and name in currency_codes())


def same_currency(first: Sequence[str], second: Sequence[str]) -> bool:
    """Each is the names that one amount goes by, as in `$5 USD`. An amount that names none may be in any."""
    if not (first and second) or first == second:
        return True
    return bool(frozenset.intersection(*map(_codes, (*first, *second))))
