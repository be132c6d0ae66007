"""A parse's text made ready for searching: where some letters and digits stand, and whether they are whole tokens."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from parserig.eval.markup import BLOCK, CELL, ROW, Reading
from parserig.eval.markup.symbols import RAISED
from parserig.eval.values.text import fold
from parserig.eval.values.units import MEASURE, is_currency

Span = tuple[int, int]

_SPACES = re.compile("  +")
_LINE_END_HYPHEN = re.compile(rf"-(?<=[^\W_]{{2}}-) *+[\n{BLOCK}][ \n{BLOCK}]*+(?=[^\W_])")
_LINE_END_SOFT_HYPHEN = re.compile(r"\xad *\n *")
# The line that a value is written on, or the dots that lead to it. One underscore within a word is part of it.
_BLANK_LINE = re.compile(r"_(?:_+|(?<![^\W_]_)|(?![^\W_]))|\.\.\.+")
# A thin space groups thousands. A plain one may part two numbers, unless a decimal comma follows.
_THIN_SPACES = "\u2009\u202f"
_SPACED_THOUSANDS = re.compile(
    rf"(?<![\w.,/-])[1-9]\d{{0,2}}"
    rf"(?:(?:[ \xa0]\d{{3}})+(?=,\d\d(?!\d))|(?:[{_THIN_SPACES}]\d{{3}})+(?![{_THIN_SPACES}]?\d))"
)
_CENTS_AFTER_GROUP = re.compile(r",(?<=\d[ \xa0]\d{3},)")
# One character to a cell, as a form prints an account number.
_COMB = re.compile(rf"{CELL} ?+\S ?+(?:{CELL} ?+\S?+ ?+(?=[{CELL}{ROW}])){{2,}}+")
# Scripts that put no spaces between words. Folding leaves Korean as its letters.
_UNSPACED = "\u0e00-\u0eff\u1100-\u11ff\u2e80-\u9fff"
_LETTER = f"(?:[^\\W\\d_{RAISED}{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963])"
# Both ends of these are inside one token.
_JOINED = re.compile(
    rf"""(?!\b[dl]'){_LETTER}[-']?{_LETTER} | \d[-.,'/:]?\d | (?<![\w.])\.\d | [^\W_][@_][^\W_]
       | (?<![^ {CELL}{BLOCK}])\d\ \d(?=\ \d(?![^ {CELL}{ROW}{BLOCK}]))
       | (?<=(?<![^ {CELL}{BLOCK}])\d\ )\d\ \d(?![^ {CELL}{ROW}{BLOCK}])""",
    re.VERBOSE,
)
# Where no token can go on, which spares the tests below. Only a comb's digits make one token across a space.
_PLAIN_EDGE = re.compile(r"(?<![^\s$(])(?!\d )|(?<!\s\d)(?![^\s%)])|'s\b")
_BETWEEN_TIMES = re.compile(r"(?:(?<=\d:\d\d)|(?<=[\d ][ap]m))-(?=\d\d?(?::\d\d| ?[ap]\.?m))")
_WORD_BEFORE, _WORD_AFTER = re.compile(f"(\\d-?)?({_LETTER}+)-?$"), re.compile(f"-?({_LETTER}+)(-?\\d)?")
_ADDRESS = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
# A word this long that touches a figure is its label, and no part of a code.
_SHORTEST_LABEL = 4
_AFTER_LABEL = re.compile(f"(?<={_LETTER}{{{_SHORTEST_LABEL}}}[-_])|(?<={_LETTER}{{{_SHORTEST_LABEL}}})(?P<touches>)")
# A long number in groups of its own is whole after a shorter label too: SSN-123-45-6789.
_LABELLED_NUMBER = re.compile(rf"(?<={_LETTER}{{3}}-)(?=(?:-?\d){{9}})\d+-\d+-\d")
# No figure, date or address reaches further than this from its digits.
REACH = 40
_ASCII_IS_ALPHANUMERIC = bytes(chr(code).isalnum() for code in range(256))
_ASCII_OTHERS = bytes(code for code in range(128) if not chr(code).isalnum())


@cache
def _is_alphanumeric() -> NDArray[np.bool_]:
    """By code point, with accents and vowel signs. The last item stands for all that are higher: ideographs."""
    table = np.append(np.strings.isalnum(np.arange(0x20000, dtype="<u4").view("<U1")), True)
    table[[code for code in range(0x300, 0x1000) if unicodedata.category(chr(code))[0] == "M"]] = True
    return table


def letters_of(text: str) -> tuple[str, NDArray[np.intp]]:
    """The letters and digits alone, and where each stands in the text."""
    if text.isascii():
        encoded = text.encode()
        (places,) = np.frombuffer(encoded.translate(_ASCII_IS_ALPHANUMERIC), np.bool_).nonzero()
        return encoded.translate(None, _ASCII_OTHERS).decode(), places
    codes = np.frombuffer(text.encode("utf-32-le", "replace"), "<u4")
    (places,) = _is_alphanumeric().take(codes, mode="clip").nonzero()
    letters = codes.take(places).tobytes().decode("utf-32-le")
    if not letters.isascii():
        # m² may be written m2, and 10⁶ as 10^6.
        for digit, raised in enumerate(RAISED):
            letters = letters.replace(raised, str(digit))
    return letters, places


def without_blank_lines(text: str) -> str:
    return _BLANK_LINE.sub(" ", text) if "_" in text or "..." in text else text


def _searchable(text: str) -> str:
    """Folded, with single spaces, and with each table between cell marks. No letter or digit is added or lost."""
    if "\u2009" in text or "\u202f" in text or _CENTS_AFTER_GROUP.search(text):
        text = _SPACED_THOUSANDS.sub(lambda figure: "".join(figure[0].split()), text)
    text = fold(_LINE_END_SOFT_HYPHEN.sub("", text) if "\xad" in text else text)
    text = (_LINE_END_HYPHEN.sub("-", text) if "-" in text else text).replace("\n", " ")
    text = without_blank_lines(text)
    if "  " in text:
        text = _SPACES.sub(" ", text)
    if CELL not in text:
        return text
    # A row without outer bars has no mark before its first cell.
    blocks = [f"{CELL}{block}{ROW}" if CELL in block else block for block in text.replace(ROW, ROW + CELL).split(BLOCK)]
    text = BLOCK.join(blocks)
    return _COMB.sub(lambda comb: CELL + " ".join(comb[0].split()), text)


class SearchText:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self.text = _searchable(reading.parted)
        self._letters, self._places = letters_of(self.text)

    def _span(self, first: int, last: int) -> Span:
        return self._places.item(first), self._places.item(last - 1) + 1

    def spans(self, letters: str) -> Iterator[Span]:
        """Wherever these letters and digits stand, whatever is between them."""
        found = -1
        while letters and (found := self._letters.find(letters, found + 1)) >= 0:
            yield self._span(found, found + len(letters))

    def spans_like(self, letters: re.Pattern[str]) -> Iterator[Span]:
        return (self._span(*found.span()) for found in letters.finditer(self._letters))

    def reach(self, start: int, end: int, characters: str) -> Span:
        """A stretch with all of these characters that adjoin it."""
        first = max(0, start - REACH)
        after = self.text[end : end + REACH]
        return first + len(self.text[first:start].rstrip(characters)), end + len(after) - len(after.lstrip(characters))

    def is_whole(self, start: int, end: int, is_phrase: bool = False) -> bool:
        """Whether a stretch lies in one cell, and is no part of a longer word, figure, code or address.

        A phrase is not the end of a compound by luck, so it may be tied to its label: Name-Jane Doe, NameJane Doe.
        """
        stretch = self.text[start:end]
        if CELL in stretch or ROW in stretch:
            return False
        return not (self._splits(end) or (self._splits(start) and not self._follows_label(start, end, is_phrase)))

    def _follows_label(self, start: int, end: int, is_phrase: bool) -> bool:
        if not (label := is_phrase and _AFTER_LABEL.match(self.text, start)):
            return bool(_LABELLED_NUMBER.match(self.text, start, end))
        if label["touches"] is None:
            return True
        # Only a capital shows where the label ends.
        place, text = self._places_in_reading.item(self._places.searchsorted(start)), self._reading.text
        return text[place].isupper() and (text[place - 1].islower() or text[place + 1 : place + 2].islower())

    def _splits(self, place: int) -> bool:
        text = self.text
        if _PLAIN_EDGE.match(text, place) or _BETWEEN_TIMES.match(text, place - (text[place - 1] == "-")):
            return False
        for start in range(max(0, place - 2), place):
            if (joined := _JOINED.match(text, start)) and joined.end() > place:
                return True
        return self._splits_a_code(place) or self._splits_an_address(place)

    def _splits_a_code(self, place: int) -> bool:
        """Letters and digits that touch are one code, as in 152234A, but for a label or a unit, as in 8mg."""
        text = self.text
        left, right = place - (text[place - 1] == "-"), place + text.startswith("-", place)
        if text[left - 1 : left].isdecimal() and (found := _WORD_AFTER.match(text, left)):
            word, is_inside, is_unit = found[1], found[2], found[1] in ("st", "nd", "rd", "th", "am", "pm")
            # After a dash, a lone letter names a form: 1040-V.
            is_unit = is_unit or bool(MEASURE.fullmatch(found[0] if len(word) == 1 else word))
        elif text[right : right + 1].isdecimal() and (found := _WORD_BEFORE.search(text, max(0, left - REACH), right)):
            is_inside, word, is_unit = found[1], found[2], found[2] in ("no", "nr")
        else:
            return False
        return bool(is_inside) or not (is_unit or len(word) >= _SHORTEST_LABEL or is_currency(word, ""))

    def _splits_an_address(self, place: int) -> bool:
        first, last = max(0, place - REACH), place + REACH
        if self.text.find("@", first, last) < 0:
            return False
        return any(found.start() < place < found.end() for found in _ADDRESS.finditer(self.text, first, last))

    @cached_property
    def _places_in_reading(self) -> NDArray[np.intp]:
        """For each letter or digit. Folding may make several of one character."""
        text = self._reading.text
        if text.isascii():
            return letters_of(text)[1]
        sizes = np.ones(len(text), np.intp)
        for found in re.finditer(r"[^\0-\x7f]", text):
            sizes[found.start()] = len(fold(found[0]))
        return np.repeat(np.arange(len(text)), sizes)[letters_of(fold(text))[1]]

    def in_source(self, start: int, end: int) -> Span:
        """From the stretch's first letter or digit to its last."""
        first, last = self._places.searchsorted([start, end]).tolist()
        places = self._places_in_reading
        return self._reading.in_source(places.item(first), places.item(last - 1) + 1)
