"""A parse while it is being read. Every rewrite keeps its length, so each character stays at its offset."""

import re
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

# CELL opens a cell, and ROW and BLOCK part rows and blocks. All three are white space to `str.split`.
CELL, ROW, BLOCK = "\t", "\v", "\f"
# Only in a draft: markup that shows nothing, a line break that starts no Markdown line, and a list item's start.
HIDDEN, LINE, ITEM = "\0", "\r", "\x1d"
ENDS = CELL + ROW + BLOCK + ITEM
NEXT_END = re.compile(f"[{ENDS}]|\\Z")

# A character that is only text is swapped for a control character, which no later step takes for markup.
_NOTATION = "\\*_~|[]{}<>&$`#-+^="
_STAND_INS = "".join(map(chr, [*range(1, 9), *range(14, 25)]))
_HOLD, _RELEASE = str.maketrans(_NOTATION, _STAND_INS), str.maketrans(_STAND_INS, _NOTATION)
_HELD = re.compile(f"[{_STAND_INS}]+")
_CONTROLS = bytes([*range(10), 11, *range(13, 32)])
_SPACE_FOR_CONTROL = bytes.maketrans(_CONTROLS, b" " * len(_CONTROLS))

MarkKind = Literal["struck", "inserted", "superscript", "subscript", "image"]
BlockKind = Literal["paragraph", "heading", "item", "table"]


class Mark(NamedTuple):
    start: int
    end: int
    # Underlining counts as "inserted". "image" is a picture's description.
    kind: MarkKind
    dialect: str


class Trace(NamedTuple):
    """Source that may tell of the tool and not of the page.

    A "tag" is one that has attributes. A "listing" is fenced markup amid other text, which the page itself may print.
    """

    start: int
    end: int
    kind: Literal["wrapper", "listing", "front matter", "comment", "page break", "image path", "tag"]


def literal(text: str) -> str:
    return text.translate(_HOLD)


def released(text: str) -> str:
    return text.translate(_RELEASE) if text.isascii() else _HELD.sub(lambda held: held[0].translate(_RELEASE), text)


def hidden(text: str) -> str:
    return HIDDEN * len(text)


class Draft:
    def __init__(self, source: str) -> None:
        # Padded, so that every line starts and ends with a line feed.
        self.source = f"\n{source}\n"
        encoded = self.source.encode(errors="surrogatepass").replace(b"\r\n", b" \n").replace(b"\r", b"\n")
        self.text = encoded.translate(_SPACE_FOR_CONTROL).decode(errors="surrogatepass")
        self.marks: list[Mark] = []
        # Marks that nothing closed. Each ends with its paragraph or cell.
        self.unclosed: list[Mark] = []
        self.traces: list[Trace] = []
        # By the offset of the break that starts the block.
        self.kinds: dict[int, BlockKind] = {}

    def has(self, markup: str) -> bool:
        """One character is far quicker to look for, and is most often absent."""
        return markup[0] in self.text and markup in self.text

    def rewrite(self, pattern: re.Pattern[str], shown: Callable[[re.Match[str]], str]) -> None:
        """`shown` gives what stands for each match, which may be shorter and never longer."""
        self.text = pattern.sub(lambda found: shown(found).ljust(len(found[0]), HIDDEN), self.text)

    def replace(self, edits: Iterable[tuple[int, int, str]]) -> None:
        """Like `rewrite`, for stretches that are in order."""
        pieces, reached = [], 0
        for start, end, shown in edits:
            pieces += [self.text[reached:start], shown.ljust(end - start, HIDDEN)]
            reached = end
        if pieces:
            self.text = "".join([*pieces, self.text[reached:]])

    def unwrap(self, found: re.Match[str], group: int | str, kind: MarkKind, dialect: str) -> str:
        """Mark one group of a match, and hide the rest."""
        self.marks.append(Mark(*found.span(group), kind, dialect))
        return HIDDEN * (found.start(group) - found.start()) + found[group]

    def end_of_block(self, start: int) -> int:
        found = NEXT_END.search(self.text, start)
        assert found
        return found.start()

    def finish(self) -> None:
        end = 0
        for mark in sorted(self.unclosed):
            end = end if mark.start <= end else self.end_of_block(mark.start)
            self.marks.append(mark._replace(end=end))
        self.text = HIDDEN + released(self.text[1:-1]).replace(LINE, "\n").replace(ITEM, BLOCK) + HIDDEN
