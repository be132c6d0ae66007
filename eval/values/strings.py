"""Whether two strings say the same: case and mere punctuation aside, every digit and sign counting."""

import re
import unicodedata
from itertools import accumulate
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from parserig.eval.values.amounts import read_amount, read_figure, same_amount
from parserig.eval.values.markup import plain

PROSE_WORDS = 7
# Phone, tax and account numbers are printed both with and without their separators.
LONG_NUMBER_DIGITS = 7

# Private-use marks stand in for the punctuation that carries meaning, so that the rest can be dropped.
_MINUS, _POINT, _OVER, _AND = "\ue000", "\ue001", "\ue002", "\ue003"
_MEANINGFUL = (
    (re.compile(r"\(\s*([$€£¥]\s?\d[\d.,]*|\d+[.,][\d.,]+)\s*\)"), rf"{_MINUS}\1"),
    (re.compile(r"(?<![\w)\]-])-(?=[$€£¥]?\.?\d)"), _MINUS),
    (re.compile(r"(?:(?<=\d)|(?<=\b[a-z])|(?<=\b[a-z]{2})|(?<=\b[a-z]{3}))-(?![\w-]|\s*\d)"), _MINUS),
    (re.compile(r"(?<![\w+])\+(?=\s?\d)(?<!\d \+)"), ""),
    (re.compile(r"(?<![\d/])(\d{1,3})\s?/\s?(\d{1,3})(?![\d/])"), rf"\1{_OVER}\2"),
    (re.compile(rf"(?<=\d)[\s-]+(?=\d+{_OVER})"), _AND),
)
_FIGURE = re.compile(r"(?:(?<![\w.])\.)?\d+(?:[.,]\d+)*")
_DIGIT_CHAIN = re.compile(r"\d+(?:[\s\-/.,:()]+\d+)*")
_WORD = re.compile(r"\w+")
# Words that one letter can turn into another figure, or into their opposite.
_EXACT_WORDS = re.compile(
    r"none|never|neither|nothing|unless|without|cannot|except|[a-z]*illions?|zero|three|four|five|seven|eight"
    r"|nine|eleven|twelve|hundred|thousand|half|once|twice|first|second|third"
    r"|(?:twen|thir|four|for|fif|six|seven|eigh|nine|nin|ten)(?:teen|ty|th|h)"
)


class _Reduced(NamedTuple):
    marked: str
    text: str
    currencies: list[str]


def _mark_figure(figure: re.Match[str]) -> str:
    decimal = read_figure(figure[0])
    return figure[0] if decimal is None else decimal.replace(".", _POINT)


def _reduce(text: str) -> _Reduced:
    for pattern, mark in _MEANINGFUL:
        text = pattern.sub(mark, text)
    text = _FIGURE.sub(_mark_figure, text)
    kept, currencies = [], []
    for character in text:
        category = unicodedata.category(character)
        if category == "Sc":
            currencies.append(character)
        elif (category[0] in "LNMS" or category == "Co" or character == "%") and character not in "|~^`":
            kept.append(character)
    return _Reduced(text, "".join(kept), currencies)


def _digit_breaks(text: str) -> tuple[set[int], set[int], set[int]]:
    """Where figures are parted, counted in digits: by anything, by punctuation, by that in a short figure."""
    every, punctuated, short = set(), set(), set()
    before = 0
    for chain in _DIGIT_CHAIN.findall(text):
        ends = list(accumulate(map(len, re.findall(r"\d+", chain)), initial=before))
        for end, gap in zip(ends[1:], re.findall(r"\D+", chain), strict=False):
            every.add(end)
            if gap.strip():
                punctuated.add(end)
                if ends[-1] - before < LONG_NUMBER_DIGITS:
                    short.add(end)
        before = ends[-1]
    return every, punctuated, short


def _figures_agree(gold: str, answer: str) -> bool:
    """1/12/2024 is not 11/2/2024 and 5-10 is not 510, but 123-45-6789 is 123456789."""
    (gold_all, gold_firm, gold_short), (all_, firm, short) = _digit_breaks(gold), _digit_breaks(answer)
    return gold_short <= all_ and short <= gold_all and (gold_firm <= all_ or firm <= gold_all)


def _one_misread_letter(gold: str, answer: str) -> bool:
    gold_words, answer_words = _WORD.findall(gold), _WORD.findall(answer)
    if sum(map(str.isalpha, gold_words)) < PROSE_WORDS or len(gold_words) != len(answer_words):
        return False
    differing = [pair for pair in zip(gold_words, answer_words, strict=True) if pair[0] != pair[1]]
    if len(differing) != 1:
        return False
    right, read = differing[0]
    return (
        (right + read).isalpha()
        and min(len(right), len(read)) >= 4
        # A letter in front can negate: typical, atypical.
        and not (right.endswith(read) or read.endswith(right))
        and not _EXACT_WORDS.fullmatch(right)
    )


def same_string(gold: str, answer: str) -> bool:
    if gold == answer:
        return True
    gold_amount, amount = read_amount(gold), read_amount(answer)
    if gold_amount and amount and not (gold_amount.zero_led or amount.zero_led):
        return same_amount(gold_amount, amount)
    gold, answer = plain(gold).casefold(), plain(answer).casefold()
    right, read = _reduce(gold), _reduce(answer)
    if "".join(gold.split()) == "".join(answer.split()) and _AND not in right.marked + read.marked:
        return True
    if not right.text or (right.currencies and read.currencies and right.currencies != read.currencies):
        return False
    distance = Levenshtein.distance(right.text, read.text, score_cutoff=1)
    same_letters = distance == 0 or (distance == 1 and _one_misread_letter(right.marked, read.marked))
    return same_letters and _figures_agree(right.marked, read.marked)
