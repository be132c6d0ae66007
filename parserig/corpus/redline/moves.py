"""The edits that a negotiator can make to a passage. Each offers its options; the negotiator picks."""

import re
from collections.abc import Callable, Iterator
from random import Random

from num2words import num2words

from parserig.corpus.redline.edits import DEFINITION

# Each is (start, end, new text), in the passage's live text.
Replacements = list[tuple[int, int, str]]
Move = Callable[[str, Random], Iterator[Replacements]]

_FIGURE = re.compile(
    r"(?<![\w.,])(?<!\) )(?:(?P<words>[a-z]+(?:-[a-z]+)?) \((?P<bracketed>\d{1,2})\)"
    r"|(?P<count>\d{1,3})(?=%|[ -](?:business |calendar |working )?(?:day|week|month|year|hour)s?\b)"
    r"|(?<=[$€£])(?P<amount>\d{1,3}(?:,\d{3})+|\d{1,7})(?![\d,.]\d))"
)
_PREFIXED = re.compile(
    r"\b(?:(non-?)(?:exclusive|refundable|transferable|sublicensable|cancell?able|binding|public|renewable)"
    r"|(un)(?:limited|conditional|reasonably|authori[sz]ed|disputed|paid)|(ir)revocabl[ey]|(in)direct(?:ly)?)\b"
)
_SWAPS = (
    ("days", "weeks", "months"),
    ("monthly", "quarterly", "yearly"),
    ("written", "oral", "electronic"),
    ("promptly", "immediately", "eventually"),
    ("reasonable", "best", "minimal"),
    ("before", "after"),
    ("Ohio", "Maine", "Oregon", "Delaware", "Vermont"),
)
_SWAPPABLE = re.compile(rf"(?<![\w{{-])(?:{'|'.join(word for words in _SWAPS for word in words)})(?![\w}}-])")
_LISTED = re.compile(r", (?:(?!and\b|or\b|which\b|including\b)[a-z]+(?: [a-z]+)?)(?=,? (?:and|or) [a-z]{3,}|, [a-z]+,)")
_NEW_ITEMS = ("storage", "training", "packaging", "translation", "inspection", "archiving")
_SENTENCE = re.compile(r"(?<=[a-z)]\.) +[A-Z][^.{}\[\]]{30,300}\.(?= +[A-Z]| *$)")


def _other_number(number: int, random: Random) -> int:
    step = max(1, 10 ** (len(str(number)) - 1) // 2)
    return random.choice([new for times in (-3, -2, -1, 1, 2, 3) if (new := number + times * step) > 0])


def change_a_figure(text: str, random: Random) -> Iterator[Replacements]:
    for found in _FIGURE.finditer(text):
        group = "bracketed" if found["bracketed"] else "count" if found["count"] else "amount"
        old = int(found[group].replace(",", ""))
        new = _other_number(old, random)
        if group != "bracketed":
            yield [(*found.span(group), f"{new:,}")]
        elif found["words"] == num2words(old):
            yield [(*found.span("words"), num2words(new)), (*found.span(group), str(new))]


def strike_a_prefix(text: str, _: Random) -> Iterator[Replacements]:
    for found in _PREFIXED.finditer(text):
        yield [(*found.span(found.lastindex or 0), "")]


def swap_a_word(text: str, random: Random) -> Iterator[Replacements]:
    for found in _SWAPPABLE.finditer(text):
        others = [word for words in _SWAPS if found[0] in words for word in words if word != found[0]]
        yield [(*found.span(), random.choice(others))]


def strike_a_sentence(text: str, _: Random) -> Iterator[Replacements]:
    for found in _SENTENCE.finditer(text):
        if re.search(r"\b(?:shall|will|must|may)\b", found[0]):
            yield [(*found.span(), "")]


def narrow_a_definition(text: str, _: Random) -> Iterator[Replacements]:
    if defined := DEFINITION.search(text):
        yield from ([(*found.span(), "")] for found in _LISTED.finditer(text, defined.end()))


def rework_a_list(text: str, random: Random) -> Iterator[Replacements]:
    for found in () if DEFINITION.search(text) else _LISTED.finditer(text):
        if first := re.search(r"(?<= )[a-z]{3,}$", text[: found.start()]):
            new = random.choice([item for item in _NEW_ITEMS if item not in text] or _NEW_ITEMS)
            yield [(first.start(), first.start(), f"{new}, "), (*found.span(), "")]


def clear_a_cell(text: str, _: Random) -> Iterator[Replacements]:
    if re.search(r"\d", text) and len(text.split()) <= 5:
        yield [(0, len(text), "")]
