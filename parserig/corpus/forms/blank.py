"""What a blank form consists of. Lengths are points on the page as displayed, from its top left."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from parserig.core.render import Pixels

# Pixels per point, wherever a page is examined.
ZOOM = 2
LONGEST_QUOTE = 32


class Box(NamedTuple):
    x0: float
    y0: float
    x1: float
    y1: float

    @property
    def width(self) -> float:
        return self.x1 - self.x0

    @property
    def height(self) -> float:
        return self.y1 - self.y0

    @property
    def x(self) -> float:
        return (self.x0 + self.x1) / 2

    @property
    def y(self) -> float:
        return (self.y0 + self.y1) / 2

    def grown(self, by: float) -> "Box":
        return Box(self.x0 - by, self.y0 - by, self.x1 + by, self.y1 + by)

    def shared_width(self, other: "Box") -> float:
        return min(self.x1, other.x1) - max(self.x0, other.x0)

    def shared_height(self, other: "Box") -> float:
        return min(self.y1, other.y1) - max(self.y0, other.y0)

    def meets(self, other: "Box") -> bool:
        return self.shared_width(other) > 0 and self.shared_height(other) > 0

    def holds_centre_of(self, other: "Box") -> bool:
        return self.x0 <= other.x <= self.x1 and self.y0 <= other.y <= self.y1

    def in_row_with(self, other: "Box") -> bool:
        return self.shared_height(other) > min(self.height, other.height) / 2

    def pixels(self, zoom: float = ZOOM) -> tuple[slice, slice]:
        x0, y0, x1, y1 = (max(0, round(side * zoom)) for side in self)
        return slice(y0, y1), slice(x0, x1)


def hull(boxes: Iterable[Box]) -> Box:
    x0, y0, x1, y1 = zip(*boxes, strict=True)
    return Box(min(x0), min(y0), max(x1), max(y1))


def quotable(text: str) -> str:
    words = text.rstrip(" :").split()
    return " ".join(words[:LONGEST_QUOTE]) + " …" * (len(words) > LONGEST_QUOTE)


def gist(text: str) -> str:
    """Labels with the same gist can't be told apart in a question."""
    return " ".join(re.findall(r"\w+", quotable(text).casefold()))


@dataclass(eq=False)
class Phrase:
    """Printed words that run on in one line."""

    text: str
    box: Box
    # A row of dots follows.
    leads_on: bool = False


@dataclass(eq=False)
class Paragraph:
    lines: list[Phrase]
    # The item number that is printed before it.
    number: str = ""

    @property
    def text(self) -> str:
        return " ".join(line.text for line in self.lines)

    @property
    def box(self) -> Box:
        return hull(line.box for line in self.lines)


Caption = tuple[Paragraph, ...]


def text_of(caption: Caption) -> str:
    return " ".join(each.text for each in caption)


@dataclass(eq=False)
class Field:
    page: int
    box: Box
    is_tick: bool = False
    name: str = ""
    # A box for each character, if it is a comb.
    cells: tuple[Box, ...] = ()
    most_characters: int = 0
    multiline: bool = False
    # Left, centre or right: 0, 1 or 2.
    alignment: int = 0
    options: tuple[str, ...] = ()
    # At most one box of a group is ticked.
    group: str = ""
    # What a model took its label and its type to be.
    proposed_label: str = ""
    proposed_type: str = ""

    caption: Caption = ()
    line_number: str = ""
    # The printed question that a box answers, or the name of a table's row.
    prompt: Caption = ()
    # A label in the same row, which tells it from others with the same label.
    beside: str = ""
    # The field of an earlier page that this one repeats.
    copy_of: "Field | None" = None
    # Why no question may be put about it.
    unasked: str = ""

    @property
    def label(self) -> str:
        return text_of(self.caption)


@dataclass(eq=False)
class Grid:
    """Rows of fields under one row of headings."""

    rows: list[list[Field]]

    @property
    def has_named_rows(self) -> bool:
        return bool(self.rows[0][0].prompt)


@dataclass(eq=False)
class BlankPage:
    width: float
    height: float
    grey: Pixels
    fields: list[Field]
    words: list[Phrase]
    paragraphs: list[Paragraph] = field(default_factory=list)
    grids: list[Grid] = field(default_factory=list)


@dataclass(eq=False)
class Form:
    name: str
    # Upright, with no fields and no scripts.
    pdf: bytes
    pages: list[BlankPage]
    # How many values and annotations were in it, and were removed.
    emptied: int = 0

    @property
    def fields(self) -> list[Field]:
        return [each for page in self.pages for each in page.fields]
