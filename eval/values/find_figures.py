"""Where a parse prints an amount."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache

from parserig.eval.markup import CELL
from parserig.eval.values.amounts import (
    MIXED_NUMBER,
    Amount,
    read_figure,
    read_folded_amount,
    read_quantity,
    same_amount,
)
from parserig.eval.values.find_days import is_year_of_date
from parserig.eval.values.search_text import REACH, SearchText, Span
from parserig.eval.values.strings import are_other_sections
from parserig.eval.values.units import CURRENCY_SIGNS, MEASURE, SCALES, SHORT_SCALES, is_currency, same_currency
from parserig.eval.values.wanted import FEWEST_CHARACTERS, Figure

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
_RANGE = re.compile(r"(?<![\w.,/:-])([1-9][\d.,]*+)[-/]([1-9][\d.,]*)(?<=\d)(?![\w/:-])")
_MINUS_BEFORE = re.compile(rf"(?:(?<![\w.%)-])|(?<=[{CURRENCY_SIGNS}]))-(?:[{CURRENCY_SIGNS}] ?)?$")
_MAYBE_MINUS_BEFORE = re.compile(rf"(?<![\w-])- ?[{CURRENCY_SIGNS}]? ?$")
# ($250) may be a price, but $(250) is a loss.
_LOSS_BEFORE = re.compile(rf"(?<!\d)(?<!\d )[{CURRENCY_SIGNS}][ {CELL}]*\($")
_BRACKET_AFTER = re.compile(rf"[ {CELL}%{CURRENCY_SIGNS}]{{0,4}}\)")
_MINUS_AFTER = re.compile(r"-(?![\w-])")
# A table may give a currency or a percent sign a cell of its own.
_UNIT_BEFORE = re.compile(rf"([{CURRENCY_SIGNS}])[ {CELL}(-]{{0,4}}$")
_UNIT_AFTER = re.compile(rf"[ {CELL})]{{0,4}}(%|[{CURRENCY_SIGNS}](?![ {CELL}(-]{{0,4}}\d))")
_CODE_BEFORE, _NAME_AFTER = re.compile(r"\b([a-z]{3}) ?$"), re.compile(r" ?([a-z]{3,})\b")
_PERCENT_AFTER = re.compile(r" ?per ?cent\b")
_SCALE_AFTER = re.compile(rf"\)? ?(?:{'|'.join(SCALES)})\b")
# These few follow a price as well.
_MEASURE_AFTER = re.compile(rf"\ ?(?!(?:in|ea|each|x)\b)(?:{MEASURE.pattern})\b", re.VERBOSE)
# Not an arrow, nor a bracket that closes.
_LIMIT_BEFORE = re.compile(rf"(?<![-=<>])[<>]=? ?[{CURRENCY_SIGNS}]?(?=\d(?![^<> ]*>))")
# What makes the digits before it an ordinal or an area code.
_NO_AMOUNT_AFTER = re.compile(r"(?:st|nd|rd|th)\b|(?:\) ?\d{3,4}[-. ]| \d{3}-)\d{4}(?![.,]?\d)")


@lru_cache(maxsize=1 << 16)
def _magnitudes(printed: str) -> tuple[Decimal, ...]:
    """The reader knows the document's locale and we don't, so 1.234 may be either value."""
    figure = printed.replace(" ", "")
    return tuple(map(Decimal, filter(None, {read_figure(figure), read_figure(figure.translate({46: 44, 44: 46}))})))


def find_figures(parse: SearchText, value: Figure) -> Iterator[Span]:
    for start, end in parse.spans(value.digits):
        first, last = parse.reach(start, end, "0123456789.,' ")
        for pattern in (_FIGURE, _SPACED_FIGURE):
            for figure in pattern.finditer(parse.text, first, last):
                if figure.start() <= start and end <= figure.end() and _is_amount(parse, figure, value):
                    yield figure.span()
    if value.is_round:
        yield from (span for span, scaled in _scaled_amounts(parse) if same_amount(value.amount, scaled))
    if value.is_mixed and "/" in parse.text:
        for found in MIXED_NUMBER.finditer(parse.text):
            if read_quantity(found[0]) == value.amount and not has_other_sign(parse, "", "", found.start()):
                yield found.span()


@lru_cache(maxsize=1)
def _scaled_amounts(parse: SearchText) -> list[tuple[Span, Amount]]:
    """Such as $1.2 million."""
    found = ((each.span(), each[0] if "(" in each[0] else each[0].rstrip(")")) for each in _SCALED.finditer(parse.text))
    return [(span, amount) for span, text in found if (amount := read_folded_amount(text))]


def _is_amount(parse: SearchText, figure: re.Match[str], value: Figure) -> bool:
    amount = value.amount
    if amount.value.copy_abs() not in _magnitudes(figure[0]):
        return False
    text, (start, end) = parse.text, figure.span()
    before = max(0, start - 6), start
    lead = text[before[0] : start]
    if amount.value < 0:
        is_bracketed = "(" in lead and _BRACKET_AFTER.match(text, end)
        if not (is_bracketed or _MAYBE_MINUS_BEFORE.search(text, *before) or _MINUS_AFTER.match(text, end)):
            return False
    elif ("-" in lead and _MINUS_BEFORE.search(text, *before)) or ("(" in lead and _LOSS_BEFORE.search(text, *before)):
        return False
    if value.text and (_SCALE_AFTER.match(text, end) or _is_limit(text, start)):
        return False
    if figure[0].isdecimal() and (_NO_AMOUNT_AFTER.match(text, end) or is_year_of_date(parse, start, end)):
        return False
    if amount.units:
        if units := _units_beside(text, figure):
            if not any(same_currency(amount.units, [unit]) for unit in units):
                return False
        # With cents it is money, whatever word comes next.
        elif value.needs_unit or (figure[0][-3:-2] not in (".", ",") and _MEASURE_AFTER.match(text, end)):
            return False
    elif value.text and are_other_sections(value.text, figure[0]) and not _units_beside(text, figure):
        return False
    return parse.is_whole(start, end) or _ends_a_range(parse, start, end)


def _is_limit(text: str, start: int) -> bool:
    """<0.01 is not 0.01."""
    return any(found.end() == start for found in _LIMIT_BEFORE.finditer(text, max(0, start - 4), start + REACH))


def _units_beside(text: str, figure: re.Match[str]) -> list[str]:
    """Its signs, or else its names: USD 50, 5 percent."""
    start, end = figure.span()
    signs = _UNIT_BEFORE.search(text, max(0, start - 6), start), _UNIT_AFTER.match(text, end)
    if any(signs):
        return [found[1] for found in signs if found]
    if _PERCENT_AFTER.match(text, end):
        return ["%"]
    names = _CODE_BEFORE.search(text, max(0, start - 4), start), _NAME_AFTER.match(text, end)
    # As beside a whole number, so that "all" and "top" stay words.
    return [found[1] for found in names if found and is_currency(found[1], "")]


def _ends_a_range(parse: SearchText, start: int, end: int) -> bool:
    """100-250 and 120/80 hold both their ends, and 555-0147, 1/250 and 12/2024 neither."""
    for found in _RANGE.finditer(parse.text, max(0, start - REACH), end + REACH):
        low, high = found.groups()
        if (start, end) in (found.span(1), found.span(2)):
            if "/" in found[0]:
                return all(len(each) in (2, 3) or not each.isdecimal() for each in (low, high))
            return not (low + high).isdecimal() or (len(low) == len(high) and low < high)
    return False


def has_other_sign(parse: SearchText, lead: str, digits: str, start: int) -> bool:
    """Whether the figure at `start` has a sign or a currency that a text's own `lead` lacks: -5 mg, <5 mg, €40."""
    before = max(0, start - 6), start
    if _MINUS_BEFORE.search(parse.text, *before) and not re.search("[-(]", lead):
        return True
    if _is_limit(parse.text, start) and not re.search("[<>]", lead):
        return True
    own, printed = _UNIT_BEFORE.search(lead), _UNIT_BEFORE.search(parse.text, *before)
    if own and not printed:
        return len(digits.rstrip("0")) < FEWEST_CHARACTERS
    return bool(own and printed and not same_currency([own[1]], [printed[1]]))
