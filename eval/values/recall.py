"""Value recall: is a gold value anywhere in a parse? It needs no model."""

import re
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from functools import cached_property

from parserig.core.fields import FieldType
from parserig.eval.values.amounts import read_amount, read_figure
from parserig.eval.values.compare import gold_day
from parserig.eval.values.dates import DATE, readings
from parserig.eval.values.markup import is_blank, plain
from parserig.eval.values.strings import same_string

_FIGURE = re.compile(r"(?:(?<![\w.])\.)?\d+(?:[.,']\d+)*")
_SPACED_FIGURE = re.compile(
    r"""(?<![\d.,])(?:
        \d{1,3}(?:\ \d{3})+(?:[.,]\d+)?                  # 1 234,50
      | \d(?:[ |][\d.,])+                                # a comb field
      | \d+(?:\ ?,\ ?\d{3})*(?:\ ?\.\ ?\d\d)?            # 1 , 234 . 50
    )(?![.,]?\d)""",
    re.VERBOSE,
)
_MINUS_BEFORE = re.compile(r"(?<![\w-])-(?:[$€£¥] ?)?$")
_MAYBE_MINUS_BEFORE = re.compile(r"[-(] ?[$€£¥]? ?$")
_OVERLAPPING_DATES = re.compile(f"(?=({DATE.pattern}))", DATE.flags)
# Scripts that put no spaces between words.
_UNSPACED = "\u0e00-\u0eff\u2e80-\u9fff\uac00-\ud7af"
_SPACED_WORD_CHARACTER = re.compile(f"[^\\W_{_UNSPACED}]")


def is_decidable(field: FieldType, gold: object) -> bool:
    """A blank has nothing to find, and a box's label or an option is printed whether or not it is chosen."""
    if isinstance(gold, list):
        return bool(gold) and all(is_decidable(FieldType("string"), item) for item in gold)
    if is_blank(gold) or isinstance(gold, bool | dict) or field.kind in ("boolean", "enum"):
        return False
    return any(map(str.isalnum, str(gold)))


class SearchableParse:
    def __init__(self, markdown: str) -> None:
        self._text = re.sub(" {2,}", " ", plain(markdown).casefold())

    def holds(self, field: FieldType, gold: object) -> bool:
        if isinstance(gold, list):
            return all(self.holds(FieldType("string"), item) for item in gold)
        if field.kind == "date" and (day := gold_day(gold)):
            return self._holds_day(day)
        amount = read_amount(gold)
        if amount and (field.kind in ("number", "integer") or not isinstance(gold, str)):
            return amount.value in self._amounts
        if self._holds_string(str(gold)):
            return True
        return amount is not None and not amount.zero_led and not str(gold).isdigit() and amount.value in self._amounts

    def _holds_day(self, day: date) -> bool:
        return any(day in readings(printed, day.year) for printed in self._printed_dates)

    @cached_property
    def _printed_dates(self) -> set[str]:
        return set(_OVERLAPPING_DATES.findall(self._text))

    @cached_property
    def _amounts(self) -> set[Decimal]:
        amounts: set[Decimal] = set()
        for pattern in (_FIGURE, _SPACED_FIGURE):
            for figure in pattern.finditer(self._text):
                amounts.update(self._values_of(figure))
        return amounts

    def _values_of(self, figure: re.Match[str]) -> Iterator[Decimal]:
        printed = re.sub(r"[ |]", "", figure[0])
        # The reader knows the document's locale and we don't, so 1.234 may be either value.
        for decimal in {read_figure(printed), read_figure(printed.translate({46: 44, 44: 46}))}:
            if decimal:
                around = max(0, figure.start() - 5), figure.start()
                if not _MINUS_BEFORE.search(self._text, *around):
                    yield Decimal(decimal)
                if _MAYBE_MINUS_BEFORE.search(self._text, *around) or self._text.startswith("-", figure.end()):
                    yield Decimal(f"-{decimal}")

    @cached_property
    def _letters(self) -> tuple[str, list[int]]:
        """The letters and digits alone, and where each stands in the text."""
        places = [place for place, character in enumerate(self._text) if character.isalnum()]
        return "".join(map(self._text.__getitem__, places)), places

    def _holds_string(self, gold: str) -> bool:
        """Find the value's letters and digits, then judge that stretch as an answer would be judged."""
        spelled = plain(gold).casefold()
        inner = [place for place, character in enumerate(spelled) if character.isalnum()]
        if not inner:
            return False
        wanted = "".join(map(spelled.__getitem__, inner))
        lead, trail = inner[0], len(spelled) - 1 - inner[-1]
        letters, places = self._letters
        found = letters.find(wanted)
        while found >= 0:
            start, end = places[found], places[found + len(wanted) - 1] + 1
            stretches = self._text[start:end], self._text[max(0, start - lead) : end + trail]
            whole_words = not self._splits_a_word(start) and not self._splits_a_word(end)
            if whole_words and any(same_string(gold, stretch) for stretch in stretches):
                return True
            found = letters.find(wanted, found + 1)
        return False

    def _splits_a_word(self, place: int) -> bool:
        pair = self._text[max(0, place - 1) : place + 1]
        # A label may run straight into its figure, as in "No12345".
        return len(_SPACED_WORD_CHARACTER.findall(pair)) == 2 and pair[0].isdigit() == pair[1].isdigit()
