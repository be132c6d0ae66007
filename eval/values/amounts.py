"""Amounts as documents print them, read exactly."""

import math
import re
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from parserig.eval.values.markup import plain

# A sign stands for any of its codes.
_CODES_BY_SIGN = {
    "$": "USD CAD AUD NZD HKD SGD MXN ARS CLP COP BRL TWD",
    "US$": "USD",
    "CA$": "CAD",
    "C$": "CAD",
    "AU$": "AUD",
    "A$": "AUD",
    "NZ$": "NZD",
    "HK$": "HKD",
    "S$": "SGD",
    "R$": "BRL",
    "€": "EUR",
    "£": "GBP EGP",
    "¥": "JPY CNY RMB",
    "₹": "INR",
    "₩": "KRW",
    "₽": "RUB",
    "₺": "TRY",
    "₪": "ILS",
    "₱": "PHP",
    "฿": "THB",
    "₫": "VND",
    "₦": "NGN",
    "₴": "UAH",
    "%": "%",
}
_OTHER_CODES = "CHF SEK NOK DKK ISK PLN CZK HUF RON BGN ZAR AED SAR QAR KWD IDR MYR PKR BDT KES MAD PEN"
_UNITS = {sign: frozenset(codes.split()) for sign, codes in _CODES_BY_SIGN.items()} | {
    code: frozenset([code]) for code in " ".join([*_CODES_BY_SIGN.values(), _OTHER_CODES]).split()
}
_UNIT = re.compile("|".join(map(re.escape, sorted(_UNITS, key=len, reverse=True))))
_SIGNED = re.compile(r"\((?P<bracketed>[\d.,']+)\)|(?P<lead>[-+]?)(?P<figure>[\d.,']+)|(?P<trailed>[\d.,']+)-")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([.,'])\d{2,3})*([.,'])\d{3}")
_LONGEST = 500


class Amount(NamedTuple):
    value: Decimal
    # The currencies that it may be in, or "%". Empty when it names none.
    units: frozenset[str] = frozenset()
    zero_led: bool = False


def _ungrouped(digits: str) -> str | None:
    if digits.isdecimal():
        return digits
    marks = set(re.findall(r"\D", digits))
    return re.sub(r"\D", "", digits) if len(marks) == 1 and _GROUPED.fullmatch(digits) else None


def read_figure(figure: str) -> str | None:
    """Digits with grouping and a decimal mark, as a plain decimal. None if no convention prints them so."""
    cut = max(figure.rfind("."), figure.rfind(","))
    if cut < 0:
        return _ungrouped(figure)
    whole, mark, fraction = figure[:cut], figure[cut], figure[cut + 1 :]
    # A mark that repeats groups, and so does a lone comma before three digits. A lone point never does.
    if mark in whole or (mark == "," and _ungrouped(figure)):
        return _ungrouped(figure)
    digits = _ungrouped(whole) if whole else "0"
    if digits is None or not (fraction.isdecimal() or (whole and not fraction)):
        return None
    return f"{digits}.{fraction}" if fraction else digits


def read_amount(value: object) -> Amount | None:
    if isinstance(value, bool):
        return None
    if isinstance(value, int):
        return Amount(Decimal(value))
    if isinstance(value, float):
        return Amount(Decimal(repr(value))) if math.isfinite(value) else None
    if not isinstance(value, str) or len(value) > _LONGEST:
        return None
    return _read_written(value)


@lru_cache(maxsize=1 << 15)
def _read_written(value: str) -> Amount | None:
    text = "".join(plain(value).upper().split())
    named = _UNIT.findall(text)
    # A unit between digits must not join them.
    if len(named) > 2 or not (signed := _SIGNED.fullmatch(_UNIT.sub(_drop_outer_unit, text))):
        return None
    figure = signed["bracketed"] or signed["figure"] or signed["trailed"]
    if (decimal := read_figure(figure)) is None:
        return None
    negative = signed["lead"] == "-" or not signed["figure"]
    units = frozenset.intersection(*(_UNITS[name] for name in named)) if named else frozenset()
    return Amount(Decimal("-" * negative + decimal), units, bool(re.match(r"0\d", figure)))


def _drop_outer_unit(unit: re.Match[str]) -> str:
    sides = unit.string[: unit.start()], unit.string[unit.end() :]
    return unit[0] if all(re.search(r"\d", side) for side in sides) else ""


def same_amount(gold: Amount, answer: Amount) -> bool:
    units_clash = gold.units and answer.units and not gold.units & answer.units
    return gold.value == answer.value and not units_clash
