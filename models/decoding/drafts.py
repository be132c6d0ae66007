"""Pages gathered from a parser's native JSON, which may speak of any page at any point."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar, overload

import msgspec

from parserig.core.files import load_json
from parserig.core.parses import Page
from parserig.models.decoding import markdown
from parserig.models.decoding.markdown import Cell
from parserig.models.decoding.text import storable

MAX_PAGES = 20_000
MAX_DEPTH = 64
# In place of a page number, for text that is not divided into pages.
WHOLE = 0

T = TypeVar("T")
PageNumber = Annotated[int, msgspec.Meta(ge=1, le=MAX_PAGES)]
PageCount = Annotated[int, msgspec.Meta(ge=0, le=MAX_PAGES)]
Index = Annotated[int, msgspec.Meta(ge=0, le=2**31)]
# Left, top, right and bottom as fractions of the page. Empty for a box that can't be read.
Corners = Sequence[float]


class UnreadableError(ValueError):
    """The output is damaged, or is not what it was taken for. Decoders of native JSON raise nothing else."""


def unfinished(link: str | None = None) -> UnreadableError:
    if link:
        return UnreadableError(f"it holds only a link to the result; download {link} and save that")
    return UnreadableError("it holds no result; save it when the job has finished")


def json_value(text: str) -> Any:
    try:
        return load_json(text)
    except ValueError as error:
        raise UnreadableError(f"not valid JSON ({error})") from error


@overload
def shaped(value: object, shape: type[T]) -> T: ...
@overload
def shaped(value: object, shape: Any) -> Any: ...
def shaped(value: object, shape: Any) -> Any:
    try:
        return msgspec.convert(value, shape, strict=False)
    except (msgspec.ValidationError, RecursionError, UnicodeError) as error:
        raise UnreadableError(str(error)) from error


def numbers(holder: Any, *keys: str) -> list[float]:
    """The named members of an object, or all of a list. Empty unless each is a finite number."""
    values = [holder.get(key) for key in keys] if isinstance(holder, dict) else holder
    try:
        found = msgspec.convert(values, list[float], strict=False)
    except (msgspec.ValidationError, UnicodeError):
        return []
    return found if all(map(math.isfinite, found)) else []


def fractions(corners: Sequence[float], frame: Sequence[float]) -> Corners:
    if len(corners) != 4 or len(frame) != 2 or min(frame) <= 0:
        return ()
    return [value / frame[axis % 2] for axis, value in enumerate(corners)]


def from_extent(box: Sequence[float]) -> list[float]:
    """Left, top, width and height, as corners."""
    return [box[0], box[1], box[0] + box[2], box[1] + box[3]] if len(box) == 4 else []


def around(boxes: Iterable[Corners]) -> Corners:
    sides = list(zip(*filter(None, boxes), strict=True))
    return (min(sides[0]), min(sides[1]), max(sides[2]), max(sides[3])) if sides else ()


def grid(cells: Iterable[tuple[int, int, Cell]]) -> str:
    """A table from (row, column, cell). A position that no cell covers is left empty, so that columns stay in line."""
    placed = {(row, column): cell for row, column, cell in cells}
    row_at = {row: place for place, row in enumerate(sorted({row for row, _ in placed}))}
    width = max((column + max(cell.columns, 1) for (_, column), cell in placed.items()), default=0)
    rows: list[list[Cell]] = [[] for _ in row_at]
    # Empty positions are worth writing only in proportion to the cells.
    if len(rows) * width > 50 * len(placed):
        for (row, _), cell in sorted(placed.items()):
            rows[row_at[row]].append(cell)
        return markdown.table(rows)
    covered_until = [0] * width
    for row, place in row_at.items():
        reach, ends = 0, 0
        for column in range(width):
            if found := placed.get((row, column)):
                reach, ends = column + found.columns, row + found.rows
                rows[place].append(found)
            if column < reach:
                covered_until[column] = ends
            elif covered_until[column] <= row:
                rows[place].append(Cell())
    # A row in which no cell starts is not written, so a span must not count it.
    starts = list(row_at)
    for (row, _), cell in placed.items():
        cell.rows = max(bisect_left(starts, row + cell.rows) - row_at[row], 1)
    return markdown.table(rows)


@dataclass
class Draft:
    size: Sequence[float] = ()
    texts: list[str] = field(default_factory=list)
    # The parser's label, the box, and its text.
    boxes: list[tuple[str, Corners, str]] = field(default_factory=list)
    error: str | None = None

    def fill(self, page: Page, labels: Mapping[str, str]) -> None:
        page.markdown = storable("\n\n".join(filter(None, (text.strip() for text in self.texts))))
        page.add_blocks(((label, corners, storable(text)) for label, corners, text in self.boxes), (1, 1), labels)
        if self.error:
            page.status, page.error = "partial" if page.markdown else "failed", storable(self.error)


class Drafts(defaultdict[int, Draft]):
    """By page number, from 1."""

    def __init__(self) -> None:
        super().__init__(Draft)

    @classmethod
    def failed(cls, reason: object) -> "Drafts":
        drafts = cls()
        drafts[WHOLE].error = f"the service failed: {reason or 'it gave no reason'}"
        return drafts

    def include_blank_pages(self, count: int) -> None:
        """For formats that speak of a page only through what is on it. `count` pages were parsed."""
        if WHOLE in self:
            return
        last = max([count or 1, *self])
        # Fewer were parsed than the last one's number: a range, which may not start at 1.
        for number in range(min(self) if 0 < count < last else 1, last + 1):
            self.setdefault(number, Draft())

    def pages(self, labels: Mapping[str, str]) -> dict[int, Page]:
        """A page whose size is not given measures 1 by 1."""
        pages = {}
        for number, draft in sorted(self.items()):
            width, height = draft.size if len(draft.size) == 2 and min(draft.size) > 0 else (1.0, 1.0)
            pages[number] = Page(width, height)
            draft.fill(pages[number], labels)
        return pages
