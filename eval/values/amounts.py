"""Amounts as documents print them, read exactly."""

import math
import re
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from parserig.eval.values.locales import currency_codes
from parserig.eval.values.text import folded
from parserig.eval.values.units import CURRENCY_SIGNS, MEASURE, SCALES, SHORT_SCALES, is_currency, same_currency

# A dash after a decimal mark or a slash means no cents, and is no minus.
_AMOUNT = re.compile(
    r"(?P<before>\D*?)(?P<figure>(?:(?<![a-z])[.,])?\d(?:[\d.,' ]*\d)?)(?:[.,/] ?--?|[.,])?(?P<after>\D*)"
)
# Folding turns a dagger into a semicolon.
_FOOTNOTE = re.compile(r"[*;]{1,3}$")
_SIGNS = re.compile(r"[-+()]")
_NAME = re.compile(f"[^\\s%{CURRENCY_SIGNS}]*[{CURRENCY_SIGNS}]|%|[^\\s%{CURRENCY_SIGNS}]+")
_SCALE = re.compile(rf"\)? ?({'|'.join([*SCALES, *SHORT_SCALES])})\b")
_PERCENT = re.compile(r"per ?cent\b")
_MEASURED = re.compile(rf"(?<![a-z])(?:(?:{MEASURE.pattern})\.?\ ?)?(?:(?:/\ ?|per\ )[a-z]+\.?)?$", re.VERBOSE)
# OCR puts spaces into figures, but nothing shows that "20 30" is one.
_TWO_NUMBERS = re.compile(r"(?!\d{1,3} \d{3}$)\d+ \d+")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([.,'])\d{2,3})*([.,'])\d{3}")
# Halves, quarters and eighths, which a decimal gives exactly. Folding writes 1½ as 1 1/2.
MIXED_NUMBER = re.compile(r"(?<![\w.,/])(\d{1,9})[ -](1/2|[13]/4|[1357]/8)(?![.,/-]?\d)")
_LONGEST = 500


class Amount(NamedTuple):
    value: Decimal
    # The names of its currency, or "%". Empty when it has none.
    units: tuple[str, ...] = ()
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
    return read_folded_amount(folded(value))


def _units(side: str, figure: str) -> list[str] | None:
    """None if anything else stands there."""
    text = _SIGNS.sub(" ", _PERCENT.sub("%", side)).replace(".", "")
    for names in ([whole] if (whole := "".join(text.split())) else []), _NAME.findall(text):
        if all(is_currency(name, figure) for name in names):
            return names
    return None


def _is_negative(before: str, after: str) -> bool | None:
    """None if the signs make no sense. Brackets on one side only hold a currency."""
    signs = tuple("".join(_SIGNS.findall(side)).replace("()", "") for side in (before, after))
    return False if signs in (("", ""), ("+", "")) else True if signs in (("-", ""), ("", "-"), ("(", ")")) else None


@lru_cache(maxsize=1 << 15)
def read_folded_amount(text: str) -> Amount | None:
    if len(text) > _LONGEST or not (found := _AMOUNT.fullmatch(_FOOTNOTE.sub("", text))):
        return None
    before, figure, after = found.groups()
    if scale := _SCALE.match(after):
        after = after[: scale.start(1)] + after[scale.end() :]
    decimal, negative = read_figure(figure.replace(" ", "")), _is_negative(before, after)
    if decimal is None or negative is None:
        return None
    if (leading := _units(before, figure)) is None or (trailing := _units(after, figure)) is None:
        return None
    units = (*leading, *trailing)
    # With nothing to show that it is one amount, "101, 102" is a list.
    is_list = not units and (re.search(r"\d, \d+$", figure) or _TWO_NUMBERS.fullmatch(figure))
    if is_list or len(units) > 2 or (scale and scale[1] in SHORT_SCALES and not units):
        return None
    power = (SCALES | SHORT_SCALES)[scale[1]] if scale else 0
    return Amount(Decimal(f"{'-' * negative}{decimal}E{power}"), units, bool(re.match(r"0 ?\d", figure)))


def read_quantity(value: object) -> Amount | None:
    """An amount, which may be followed by what it measures, as in `12 kg` or `$15 per hour`."""
    if (amount := read_amount(value)) or not isinstance(value, str) or len(value) > _LONGEST:
        return amount
    # A lone letter that touches its figure is a scale or part of a code.
    if re.search(r"\d[a-z]$", text := folded(value)):
        return None
    text = MIXED_NUMBER.sub(lambda mixed: str(int(mixed[1]) + float(Fraction(mixed[2]))), text)
    # Where a number is asked for, even a rare currency's code is no word.
    text = re.sub(r"(?<![a-z])[a-z]{3}(?![a-z])", lambda word: "" if word[0] in currency_codes() else word[0], text)
    return read_folded_amount(_MEASURED.sub("", text).strip())


def same_amount(gold: Amount, answer: Amount) -> bool:
    return gold.value == answer.value and same_currency(gold.units, answer.units)
