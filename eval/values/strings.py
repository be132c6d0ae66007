"""Whether two strings say the same: case, spacing and mere punctuation aside, every digit and sign counting."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby, islice

from parserig.eval.values.amounts import read_folded_amount, same_amount
from parserig.eval.values.dates import read_date, words_beside
from parserig.eval.values.text import folded
from parserig.eval.values.tokens import NUMBERS, Token, tokens_of
from parserig.eval.values.units import SCALES, same_currency

PROSE_WORDS = 7
# Phone, tax and account numbers are printed both with and without their separators.
LONG_NUMBER_DIGITS = 7
# A number this long is spaced in any way.
VERY_LONG_NUMBER_DIGITS = 10

# The slips whose shape shows that they spell no other word or name: "sunIight" for an l, "closlng" for an i.
_SLIP = re.compile(r"(?<=[a-z])I(?=[a-z])|(?<=[a-z]{2})I\b|(?<=[bcdfghjkmnpstvxz])l(?=[bcdfgkmnpstvxz])")
_MOST_SLIPS_TRIED = 10
_SPACE_IN_NO_FIGURE = re.compile(r"(?<!\d) | (?!\d)")
# A mark, a credit rating or a blood group.
_GRADE = re.compile(r"([a-z])\1{0,2}|ab|rh")
_ONLY_WORDS = re.compile(r"[a-z ]*")
_DIGIT, _SIGNIFICANT_DIGIT = re.compile(r"\d"), re.compile(r"[1-9]")
_FULL_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_TIME_OF_DAY = re.compile(r"\d(?::| ?[ap]\.? ?m\b)")
_NUMBER = re.compile(r"[1-9]\d*")
_BARE_DECIMAL = re.compile(r"\d{1,3}\.\d*[1-9]0*\.?")


@dataclass
class _Spelling:
    """Tokens run together, since OCR adds and drops spaces. The sets hold offsets into `text`."""

    text: str = ""
    currencies: list[str] = field(default_factory=list)
    punctuation: set[int] = field(default_factory=set)
    minus: set[int] = field(default_factory=set)
    # A dash or brackets that may be a minus, or mere punctuation.
    maybe_minus: set[int] = field(default_factory=set)
    # Where two figures meet; of those, where they are two numbers, and where one long number is grouped.
    breaks: set[int] = field(default_factory=set)
    separate: set[int] = field(default_factory=set)
    grouped: set[int] = field(default_factory=set)


def _signs(tokens: Sequence[Token]) -> Iterator[tuple[int, bool]]:
    """The tokens before which there is a minus, and whether that is sure."""
    for index, token in enumerate(tokens):
        before = tokens[index - 1]
        # "A-" and "250-", but not "A-12" or "com- pany".
        may_take_minus = index > 0 and (before.kind in ("figure", "digits") or _GRADE.fullmatch(before.text))
        if may_take_minus and re.match(r"-(?!-)", token.gap):
            if not token.text or token.gap[1:].strip():
                yield index, True
            elif token.gap == "- " and token.kind not in NUMBERS:
                yield index, False
        if token.kind not in ("figure", "digits", "fraction"):
            continue
        first = index - (before.kind == "currency")
        after_number = first > 0 and tokens[first - 1].kind in NUMBERS and not re.search("[,;:(]", tokens[first].gap)
        lead = tokens[first].gap + token.gap * (first < index)
        if re.search(r"[ (:=,]-$" if first and tokens[first - 1].kind != "sign" else r"(?<![-*])-$", lead):
            is_range = after_number or (first > 0 and tokens[first - 1].text == "%")
            yield from [(first, True)] * (not is_range)
        elif lead.rstrip().endswith("("):
            yield from ((first, is_sure) for is_sure in _bracketed(tokens, first, index))


def _bracketed(tokens: Sequence[Token], first: int, index: int) -> Iterator[bool]:
    """Accountants' brackets. Not "thirty (30)" or "five percent (5%)"; and after a word, "($25.00)" may be a price."""
    rest = tokens[index + 1 : index + 3]
    has_unit = rest[0].text in ("%", "k", "m", "b", "bn", *SCALES)
    if not any(each.gap.lstrip().startswith(")") for each in rest[: 1 + has_unit]):
        return
    opener = tokens[first].gap
    has_currency_inside = first < index and "(" in opener
    follows_word = first > 0 and opener.strip() == "("
    is_restated = follows_word and tokens[first - 1].text.endswith(("cent", "dollars", "euros", "pounds"))
    if (tokens[index].kind == "figure" or first < index or has_unit) and not is_restated:
        yield not (follows_word and (has_currency_inside or rest[0].text == "%"))


def _add_breaks(spelling: _Spelling, run: Sequence[tuple[int, Token]]) -> None:
    """`run` is groups of digits with nothing but spaces and light punctuation between them."""
    sizes = [len(token.text) for _, token in run]
    is_long = sum(sizes) >= LONG_NUMBER_DIGITS or (len(sizes) > 2 and min(sizes) > 1)
    is_comb = len(sizes) > 2 and max(sizes) == 1
    is_thousands = sizes[0] <= 3 and set(sizes[1:]) == {3}
    if len(run) == 4 and max(sizes) <= 3 and all(token.gap == "." for _, token in run[1:]):
        # Each dot of a network address counts.
        return
    for place, token in run[1:]:
        if token.gap == " " and (is_comb or is_thousands or sum(sizes) >= VERY_LONG_NUMBER_DIGITS):
            spelling.separate.discard(place)
        elif is_long:
            spelling.separate.discard(place)
            spelling.grouped.add(place)


@lru_cache(maxsize=1 << 14)
def _spelling_of(text: str, name_currencies: bool) -> _Spelling:
    tokens, spelling = tokens_of(text, name_currencies), _Spelling()
    pieces, places, size = list[str](), list[int](), 0
    # Each token's number among the runs of digit groups.
    runs = [0]
    for index, token in enumerate(tokens):
        before = tokens[index - 1]
        places.append(size)
        if token.gap.strip():
            spelling.punctuation.add(size)
        if token.kind in NUMBERS and pieces and pieces[-1][-1:].isdigit():
            spelling.breaks.add(size)
        runs.append(runs[-1] + (not before.kind == token.kind == "digits" or "," in token.gap or ";" in token.gap))
        is_plus_of_number = token.text == "+" and tokens[index + 1].kind in NUMBERS and before.kind not in NUMBERS
        if token.kind == "currency":
            spelling.currencies.append(token.text)
        elif not (is_plus_of_number and (token.gap or not index)):
            pieces.append(token.text)
            size += len(token.text)
    spelling.text, spelling.separate = "".join(pieces), set(spelling.breaks)
    if spelling.breaks:
        for _, run in groupby(range(len(tokens)), lambda index: runs[index + 1]):
            _add_breaks(spelling, [(places[index], tokens[index]) for index in run])
        # A postcode is printed with and without its space: LS1 5AB.
        for index in range(2, len(tokens) - 1):
            kinds, gaps = zip(*((each.kind, each.gap) for each in tokens[index - 2 : index + 2]), strict=True)
            if kinds == ("word", "digits", "digits", "word") and gaps[1:] == ("", " ", ""):
                spelling.separate.discard(places[index])
    if "-" in text or "(" in text:
        for index, is_sure in _signs(tokens):
            (spelling.minus if is_sure else spelling.maybe_minus).add(places[index])
    return spelling


def _accepts(one: _Spelling, other: _Spelling) -> bool:
    return (
        one.minus <= other.minus | other.maybe_minus
        and one.maybe_minus <= other.punctuation
        and one.separate <= other.breaks
    )


def _currencies_agree(gold: _Spelling, answer: _Spelling) -> bool:
    names = gold.currencies, answer.currencies
    if len(names[0]) == len(names[1]):
        return all(same_currency([right], [read]) for right, read in zip(*names, strict=True))
    return same_currency(*names)


def _same_tokens(gold: str, answer: str, name_currencies: bool) -> bool:
    right, read = _spelling_of(gold, name_currencies), _spelling_of(answer, name_currencies)
    return (
        right.text == read.text != ""
        and _accepts(right, read)
        and _accepts(read, right)
        # 1/12/2024 is not 11/2/2024, but 123-45-6789 is 123456789.
        and (right.grouped <= read.breaks or read.grouped <= right.breaks)
        and _currencies_agree(right, read)
    )


def _same_date(gold: str, answer: str) -> bool:
    """Two spellings of a day. Where day and month could swap, they must stand in the same order."""
    if not all(_FULL_YEAR.search(text) and not _TIME_OF_DAY.search(text) for text in (gold, answer)):
        return False
    if not (days := read_date(gold, 0)) or days != read_date(answer, 0):
        return False
    if words_beside(gold, days) != words_beside(answer, days):
        return False
    return len(days) == 1 or _NUMBER.findall(gold) == _NUMBER.findall(answer)


def are_other_sections(gold: str, answer: str) -> bool:
    """With no currency, unit or grouping on either, 5.10 and 5.1 may be sections or versions."""
    return gold.rstrip(".") != answer.rstrip(".") and all(map(_BARE_DECIMAL.fullmatch, (gold, answer)))


def same_folded(gold: str, answer: str) -> bool:
    if _SPACE_IN_NO_FIGURE.sub("", gold) == _SPACE_IN_NO_FIGURE.sub("", answer):
        return gold != ""
    if _ONLY_WORDS.fullmatch(gold + answer):
        return False
    # Currencies' names are looked up only where the figures may be equal.
    may_be_money = _DIGIT.search(gold) and _SIGNIFICANT_DIGIT.findall(gold) == _SIGNIFICANT_DIGIT.findall(answer)
    right, read = (read_folded_amount(text) if may_be_money else None for text in (gold, answer))
    if right and read and not (right.zero_led or read.zero_led):
        return same_amount(right, read) and not are_other_sections(gold, answer)
    return (
        _same_tokens(gold, answer, name_currencies=False)
        or bool(may_be_money and _same_tokens(gold, answer, name_currencies=True))
        or _same_date(gold, answer)
    )


def same_string(gold: str, answer: str) -> bool:
    if gold == answer or same_folded(folded(gold), folded(answer)):
        return True
    slips = islice(_SLIP.finditer(answer), _MOST_SLIPS_TRIED) if len(gold.split()) >= PROSE_WORDS else ()
    mended = (answer[: slip.start()] + ("l" if slip[0] == "I" else "i") + answer[slip.end() :] for slip in slips)
    return any(same_folded(folded(gold), folded(each)) for each in mended)
