"""A one-page fillable form that records its blocks as it is drawn."""

from collections.abc import Sequence

import pymupdf

from parserig.corpus.forms.blank import Box, hull

WIDTH, HEIGHT = 612, 792
LEFT, RIGHT = 72, 540
BODY = 11
ROW = 22


class Sheet:
    """Each method adds one block below the last."""

    def __init__(self, header: str) -> None:
        self._pdf = pymupdf.open()
        self._page = self._pdf.new_page(width=WIDTH, height=HEIGHT)
        self._top = 84.0
        self._field_count = 0
        # Each one's class, and the box of what is printed.
        self.blocks: list[tuple[str, Box]] = []
        self._record("header", [self._write(header, LEFT, 36, 9)])

    def _write(self, text: str, left: float, top: float, size: float = BODY, bold: bool = False) -> Box:
        font = "hebo" if bold else "helv"
        self._page.insert_text((left, top + 0.9 * size), text, fontsize=size, fontname=font)
        return Box(left, top, left + pymupdf.get_text_length(text, font, size), top + 1.2 * size)

    def _record(self, label: str, boxes: Sequence[Box]) -> None:
        self.blocks.append((label, hull(boxes)))
        self._top = max(self._top, hull(boxes).y1 + 18)

    def _add_field(self, box: Box, kind: int = pymupdf.PDF_WIDGET_TYPE_TEXT) -> None:
        self._field_count += 1
        widget = pymupdf.Widget()
        widget.field_type, widget.field_name, widget.rect = kind, f"field{self._field_count}", pymupdf.Rect(box)
        self._page.add_widget(widget)

    def title(self, text: str) -> None:
        self._record("heading", [self._write(text, LEFT, self._top, 22, bold=True)])

    def section(self, text: str) -> None:
        self._record("section_heading", [self._write(text, LEFT, self._top, 14, bold=True)])

    def paragraph(self, *lines: str) -> None:
        self._record("text", [self._write(line, LEFT, self._top + 14 * index) for index, line in enumerate(lines)])

    def fields(self, *labels: str) -> None:
        boxes = []
        for index, label in enumerate(labels):
            top = self._top + ROW * index
            boxes.append(self._write(f"{label}:", LEFT, top, bold=True))
            self._add_field(Box(LEFT + 130, top - 2, RIGHT, top + 15))
        self._record("key_value", boxes)

    def checkboxes(self, *labels: str) -> None:
        boxes = []
        for index, label in enumerate(labels):
            top = self._top + ROW * index
            square = Box(LEFT, top, LEFT + 12, top + 12)
            self._page.draw_rect(square, width=0.8)
            self._add_field(square.grown(-1), pymupdf.PDF_WIDGET_TYPE_CHECKBOX)
            boxes += [square, self._write(label, LEFT + 20, top)]
        self._record("key_value", boxes)

    def table(self, *headings: str, rows: int) -> None:
        width = (RIGHT - LEFT) / len(headings)
        for down in range(rows + 1):
            for across, heading in enumerate(headings):
                left, top = LEFT + width * across, self._top + ROW * down
                cell = Box(left, top, left + width, top + ROW)
                self._page.draw_rect(cell, width=0.5)
                if down:
                    self._add_field(cell.grown(-3))
                else:
                    self._write(heading, left + 5, top + 5, 10, bold=True)
        self._record("table", [Box(LEFT, self._top, RIGHT, self._top + ROW * (rows + 1))])

    def as_pdf(self) -> bytes:
        data: bytes = self._pdf.tobytes(deflate=True, no_new_id=True)
        return data
