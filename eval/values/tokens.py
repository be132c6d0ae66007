"""Folded text as words, figures and signs, each in one spelling. What lies between them is mere punctuation."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple, cast

from parserig.eval.markup.symbols import RAISED
from parserig.eval.values.amounts import read_figure
from parserig.eval.values.locales import MONTH_BEFORE_YEAR
from parserig.eval.values.units import CURRENCY_SIGNS, MEASURE, SCALES, is_currency

Kind = Literal["address", "time", "fraction", "ordinal", "figure", "digits", "currency", "sign", "word"]
NUMBERS = ("time", "fraction", "ordinal", "figure", "digits")


class Token(NamedTuple):
    kind: Kind
    text: str
    # The spaces and punctuation before it.
    gap: str


_TOKEN = re.compile(
    rf"""(?<![\w.+-])(?P<address>[\w.+-]++@[\w-]++(?:\.[\w-]++)+
            | (?:https?://|www\.|(?=(?:[\w-]++\.){{1,4}}(?:com|org|net|gov|edu|io|uk)\b))\S*[\w/])
      | (?<![\d:])(?P<time>(?P<hour>[01]?\d|2[0-3])(?:[:.](?=\d\d\ ?[ap]\.?\ ?m\b)|:|(?=\ ?[ap]\.?m\b))
            (?P<minutes>[0-5]\d(?::[0-5]\d)?)?(?<!:)(?![\d]|:\d)(?:\ ?(?P<half>[ap])\.?\ ?m\b)?)
      | (?<![\d/])(?P<fraction>(?P<over>[1-9]\d?)\ ?/\ ?(?P<under>[1-9]\d?))(?![\d/]|[-.,]\d)
      | (?P<ordinal>\d++(?:st|nd|rd|th)\b)
      | (?P<figure>\d{{1,3}}(?:\ \d{{3}}){{1,6}}[.,]\d\d(?!\d)|\d{{1,3}}(?:'\d{{3}})++(?:\.\d++)?
            | (?:(?<![\w.])\.)?\d++(?:[.,]\d++)*+)(?:[.,]--?(?!\d))?
      | (?P<currency>[{CURRENCY_SIGNS}])
      | (?P<sign>\+/-|[+<>=%&]|(?<=\b[a-z])\#(?!\ ?\d)|(?<=\d)(?:''|"|'(?!s\b)))
      | (?P<word>[^\0-\x60{{-\x7f{CURRENCY_SIGNS}]++)""",
    re.VERBOSE,
)
_SPELLINGS = {"+/-": "±", "''": '"', "&": "and"}
# After a figure a lone quote means feet or inches, so those that come in pairs go first.
_QUOTED = re.compile(r"""(?<![\w'"])(["'])(?=\S)([^"']{1,200}+)\1(?!\w)""")
_POWER = re.compile(r"\^\(?(-?\d+)\)?")
_RAISE, _LOWER = str.maketrans("0123456789-", f"{RAISED}⁻"), str.maketrans(RAISED, "0123456789")
# m² is m2, and ¹/2 a fraction.
_NO_POWER = re.compile(f"(?<=[a-z])[{RAISED}]+|[{RAISED}]+(?=/\\d)")
_PERCENT = re.compile(r"(?<=\d) ?per ?cent\b")
# The zeros of 05/2024 and 03/04/24 are no part of a code.
_SLASHED_DATE = re.compile(r"(?<![\w/.])(?:(?<!-)\d\d?(?=/(?:19|20)\d\d(?!-))|\d\d?/\d\d?)(?=/(?:19|20)?\d\d(?![\w/]))")
_LEADING_ZERO = re.compile(r"\b0(?=\d)")
_CHECK_DIGITS = re.compile(r"[-/]\d")
_DAY_AND_YEAR = re.compile(r"[1-9]\d?,(?:19|20)\d\d")


def _time(found: re.Match[str]) -> str:
    hour = int(found["hour"])
    if found["half"] and hour <= 12:
        hour = hour % 12 + 12 * (found["half"] == "p")
    minutes = found["minutes"] or "00"
    return f"{hour}:{minutes.removesuffix(':00')}"


def _groups(written: str, gap: str) -> Iterator[Token]:
    for between, digits in re.findall(r"(\D*)(\d+)", written):
        yield Token("digits", digits, between or gap)


def _scan(text: str) -> Iterator[Token]:
    reached = 0
    for found in _TOKEN.finditer(text):
        kind, gap, reached = cast(Kind, found.lastgroup), text[reached : found.start()], found.end()
        written = found[kind]
        if kind == "figure":
            # A tax number may be grouped as an amount is: 123.456.789-09.
            is_code = written.count(".") > 1 and _CHECK_DIGITS.match(text, reached)
            decimal = None if is_code or _DAY_AND_YEAR.fullmatch(written) else read_figure(written.replace(" ", ""))
            if decimal is None or written.isdecimal():
                yield from _groups(written, gap)
            else:
                yield Token(kind, decimal, gap)
        elif kind == "fraction" and int(found["over"]) >= int(found["under"]):
            yield from _groups(written, gap)
        elif kind == "time":
            yield Token(kind, _time(found), gap)
        elif kind == "address":
            yield Token(kind, re.sub("^https?://", "", written).rstrip("/"), gap)
        else:
            yield Token(kind, _SPELLINGS.get(written, written.replace(" ", "")), gap)
    yield Token("sign", "", text[reached:])


def _with_named_currencies(tokens: list[Token]) -> list[Token]:
    named = list(tokens)
    for index, (kind, word, gap) in enumerate(tokens[:-1]):
        before, after = tokens[index - 1], tokens[index + 1]
        if kind == "word" and after.kind == "currency" and is_currency(word + after.text, ""):
            named[index : index + 2] = Token("currency", word + after.text, gap), Token("sign", "", "")
        elif kind == "word":
            figures = (each.text for each in (before, after) if each.kind in ("figure", "digits"))
            if any(is_currency(word, figure) for figure in figures):
                named[index] = Token("currency", word, gap)
    return [token for token in named[:-1] if token.text] + named[-1:]


def _is_measured(before: Token, after: Token) -> bool:
    """Zeros at the end change no amount, but section 5.10 is not section 5.1."""
    is_unit = after.text in ("%", "per", *SCALES) or bool(MEASURE.fullmatch(after.text) and after.text != "in")
    return "currency" in (before.kind, after.kind) or is_unit or (after.gap.strip() == "/" and after.kind == "word")


def tokens_of(text: str, name_currencies: bool = False) -> list[Token]:
    """The last token is empty, and holds the closing punctuation. Only on request are words taken for currencies."""
    if not text.isascii() or "^" in text:
        text = _POWER.sub(lambda power: power[1].translate(_RAISE), text)
        text = _NO_POWER.sub(
            lambda run: " " * (text[run.end() : run.end() + 1] == "/") + run[0].translate(_LOWER), text
        )
    text = _SLASHED_DATE.sub(lambda date: _LEADING_ZERO.sub("", date[0]), _PERCENT.sub("%", text))
    if "19" in text or "20" in text:
        text = MONTH_BEFORE_YEAR.sub(r"\1", text)
    tokens = list(_scan(_QUOTED.sub(r" \2 ", text) if '"' in text or "'" in text else text))
    if name_currencies:
        tokens = _with_named_currencies(tokens)
    for index, (kind, decimal, gap) in enumerate(tokens):
        if kind == "figure" and "." in decimal:
            whole, fraction = decimal.split(".")
            is_code = index > 0 and not gap and tokens[index - 1].kind == "word"
            is_amount = len(whole) > 3 or not fraction.strip("0") or _is_measured(tokens[index - 1], tokens[index + 1])
            if is_amount and not is_code:
                tokens[index] = Token(kind, decimal.rstrip("0").rstrip("."), gap)
    return tokens
