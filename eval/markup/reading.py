"""What a parse shows: its text, marks, tick states, blocks and cells, each with its place in the source."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from parserig.eval.markup.draft import BLOCK, CELL, HIDDEN, ROW, BlockKind, Draft, Mark, Trace
from parserig.eval.markup.html import TAG, attributes_of
from parserig.eval.markup.symbols import TICKED, UNTICKED

_BLOCK, _ROW = re.compile(f"[^{BLOCK}]+"), re.compile(f"[^{ROW}]+")
# A row without outer bars opens its first cell with no mark.
_CELL = re.compile(f"{CELL}[^{CELL}]*|(?=\\S)[^{CELL}]+")
_TOUCHING = re.compile(r"(?<=[^\W_]|[-%])[^\W_]")
_BOX = re.compile(f"[{TICKED}{UNTICKED}]")


@dataclass
class Cell:
    start: int
    end: int
    # With single spaces, and none at its ends.
    text: str
    header: bool = False
    rows: int = 1
    columns: int = 1


@dataclass
class Block:
    start: int
    end: int
    text: str
    kind: BlockKind
    # A table's cells.
    rows: list[list[Cell]] = field(default_factory=list)


def _span_of(written: str | None) -> int:
    return max(1, int(written)) if written and written.isdecimal() and len(written) < 5 else 1


class Reading:
    """Offsets are into `text`, and `in_source` turns them into the source's. All but `text` is made when asked for."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        # White space is as the source has it, with CELL, ROW and BLOCK for its structure. List numbers are kept.
        self.text = draft.text.replace(HIDDEN, "")

    @cached_property
    def source(self) -> str:
        return self._draft.source[1:-1]

    @cached_property
    def _places(self) -> NDArray[np.intp]:
        """Where in the draft each character is."""
        return np.flatnonzero(np.frombuffer(self._draft.text.encode("utf-32-le", "replace"), np.uint32))

    def in_source(self, start: int, end: int) -> tuple[int, int]:
        """For a stretch of at least one character."""
        return self._places.item(start) - 1, self._places.item(end - 1)

    @cached_property
    def marks(self) -> list[Mark]:
        """In order of their starts. They may nest."""
        marks = sorted(self._draft.marks)
        spans = self._places.searchsorted([mark[:2] for mark in marks]).tolist() if marks else []
        return [Mark(start, end, *mark[2:]) for (start, end), mark in zip(spans, marks, strict=True) if start < end]

    @property
    def parted(self) -> str:
        """The text with a space where only a mark parts two tokens: `~~45~~30` is not 4530, nor `Doe^{a}` Doea."""
        text, edges = self.text, set[int]()
        for start, end, kind, _ in self.marks:
            if kind == "struck" or (kind == "superscript" and text[start].isalpha()):
                edges.update(edge for edge in (start, end) if _TOUCHING.match(text, edge))
        return " ".join(text[start:end] for start, end in pairwise([0, *sorted(edges), len(text)])) if edges else text

    @property
    def traces(self) -> list[Trace]:
        """By their offsets in the source, since they show nothing."""
        return sorted(Trace(start - 1, end - 1, kind) for start, end, kind in self._draft.traces)

    @property
    def ticks(self) -> list[tuple[int, bool]]:
        """Each box's offset, and whether it is ticked."""
        return [(box.start(), box[0] == TICKED) for box in _BOX.finditer(self.text)]

    def _rows(self, start: int, end: int) -> Iterator[list[Cell]]:
        # OTSL has a token for each position of the grid. These are the cells that cover the row above.
        above: list[Cell] = []
        for row in _ROW.finditer(self.text, start, end):
            cells, covering = list[Cell](), list[Cell]()
            for found in _CELL.finditer(self.text, *row.span()):
                tag = TAG.match(self._draft.source, self._places.item(found.start())) if found[0][0] == CELL else None
                name, attributes = (tag["name"].lower(), attributes_of(tag[0])) if tag else ("", {})
                if name in ("ucel", "xcel") and len(covering) < len(above):
                    cell = above[len(covering)]
                    cell.rows += name == "ucel"
                elif name == "lcel" and covering:
                    cell = covering[-1]
                    cell.columns += 1
                else:
                    is_header = name in ("th", "ched", "rhed", "srow") if tag else not above
                    spans = _span_of(attributes.get("rowspan")), _span_of(attributes.get("colspan"))
                    cells.append(cell := Cell(*found.span(), " ".join(found[0].split()), is_header, *spans))
                covering.append(cell)
            if covering:
                above = covering
                yield cells

    @cached_property
    def blocks(self) -> list[Block]:
        blocks = []
        kind: BlockKind = "paragraph"
        for found in _BLOCK.finditer(self.text):
            start, end = found.span()
            # An item may hold its text in a paragraph, so a kind waits for text.
            first = start
            while first and self.text[first - 1] == BLOCK:
                first -= 1
            for opener in [0] * (first == 0) + self._places[first:start].tolist():
                kind = self._draft.kinds.get(opener, kind)
            text = " ".join(found[0].split())
            if CELL in found[0]:
                blocks.append(Block(start, end, text, "table", list(self._rows(start, end))))
            elif text:
                blocks.append(Block(start, end, text, kind))
            else:
                continue
            kind = "paragraph"
        return blocks
