"""A parser's decoded output: blocks and markdown, page by page."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from parserig.core.origin import Hardware, ServerFacts

CLASSES = (
    "text",
    "heading",
    "section_heading",
    "header",
    "footer",
    "page_number",
    "figure",
    "table",
    "key_value",
)

Status = Literal["ok", "partial", "failed"]


class Block(Struct, frozen=True):
    label: str
    # x0, y0, x1, y1 in the frame of the page's width and height, origin top left.
    bbox: tuple[float, float, float, float]
    text: str


class Spent(Struct, frozen=True, omit_defaults=True):
    """What one page took, over all its attempts, without loading the model."""

    # From start to finish, among whatever else the server had in hand.
    seconds: float
    # Its share of one server's time, or the time of one worker.
    busy_seconds: float
    cpu_seconds: float
    hardware: Hardware
    server: ServerFacts | None = None
    # How long its requests were in flight, added up.
    request_seconds: float = 0.0
    # Input, cached input and output. None if the server did not count them.
    tokens: tuple[int, int, int] | None = (0, 0, 0)
    # Of the server or the worker that read it.
    load_seconds: float | None = None


class Page(Struct):
    width: float
    height: float
    blocks: list[Block] = []
    markdown: str = ""
    status: Status = "ok"
    error: str | None = None
    bad_boxes: int = 0
    unknown_labels: int = 0
    # None for a page that the rig did not parse.
    spent: Spent | None = None

    def add_blocks(
        self,
        found: Iterable[tuple[str, Sequence[float], str]],
        frame: Sequence[float],
        label_map: Mapping[str, str],
    ) -> None:
        """Take a parser's (label, corners, text) from its own frame and labels into the page's."""
        for label, corners, text in found:
            if len(corners) != 4:
                self.bad_boxes += 1
                continue
            x0, y0, x1, y1 = (
                min(max(value / frame[axis % 2], 0.0), 1.0) * (self.width, self.height)[axis % 2]
                for axis, value in enumerate(corners)
            )
            if not (all(map(math.isfinite, corners)) and x0 < x1 and y0 < y1):
                self.bad_boxes += 1
                continue
            self.unknown_labels += label not in label_map
            self.blocks.append(Block(label_map.get(label, "text"), (x0, y0, x1, y1), text))


class Parse(Struct):
    doc: str
    status: Status
    error: str | None = None
    cached: bool = False
    markdown: str = ""
    pages: list[Page] = []
    sha256: str = ""

    @classmethod
    def of_pages(cls, doc: str, pages: list[Page], cached: bool = False, sha256: str = "") -> "Parse":
        troubled = [(number, page) for number, page in enumerate(pages, start=1) if page.status != "ok"]
        status: Status = "partial" if troubled else "ok"
        if all(page.status == "failed" for page in pages):
            status = "failed"
        error = "; ".join(f"page {number}: {page.error}" for number, page in troubled[:3]) or None
        if len(troubled) > 3:
            error = f"{error}; and {len(troubled) - 3} more pages"
        markdown = "\n\n".join(text for page in pages if (text := page.markdown.strip()))
        return cls(doc, status, error, cached, markdown, pages, sha256)
