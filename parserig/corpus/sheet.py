"""A one-page document that records its own true text and boxes as it is drawn."""

import io
from collections.abc import Sequence

import numpy as np
import pymupdf
from PIL import Image, ImageFilter

from parserig.core.parses import Block
from parserig.core.render import PdfPages

WIDTH, HEIGHT = 612, 792
LEFT, RIGHT = 72, 540
BODY = 11
ROW = 22
SCAN_DPI = 150


class Sheet:
    """Each method adds one block below the last."""

    def __init__(self, header: str) -> None:
        self._pdf = pymupdf.open()
        self._page = self._pdf.new_page(width=WIDTH, height=HEIGHT)
        self._top = 84.0
        self.blocks: list[Block] = []
        self._record("header", self._write(header, LEFT, 36, 9), header)

    def _write(self, text: str, left: float, top: float, size: float = BODY, bold: bool = False) -> pymupdf.Rect:
        font = "hebo" if bold else "helv"
        self._page.insert_text((left, top + 0.9 * size), text, fontsize=size, fontname=font)
        return pymupdf.Rect(left, top, left + pymupdf.get_text_length(text, font, size), top + 1.2 * size)

    def _record(self, label: str, box: pymupdf.Rect, markdown: str) -> None:
        self.blocks.append(Block(label, (box.x0, box.y0, box.x1, box.y1), markdown))
        self._top = max(self._top, box.y1 + 18)

    def title(self, text: str) -> None:
        self._record("heading", self._write(text, LEFT, self._top, 22, bold=True), f"# {text}")

    def section(self, text: str) -> None:
        self._record("section_heading", self._write(text, LEFT, self._top, 14, bold=True), f"## {text}")

    def paragraph(self, *lines: str) -> None:
        box = pymupdf.EMPTY_RECT()
        for index, line in enumerate(lines):
            box |= self._write(line, LEFT, self._top + 14 * index)
        self._record("text", box, " ".join(lines))

    def fields(self, values: dict[str, str], fillable: bool = False) -> None:
        """Labelled values. Fillable ones exist only in form fields, not in the page's text."""
        box = pymupdf.EMPTY_RECT()
        for index, (label, value) in enumerate(values.items()):
            top = self._top + ROW * index
            box |= self._write(f"{label}:", LEFT, top, bold=True)
            if fillable:
                box |= self._add_field(label, value, pymupdf.Rect(LEFT + 130, top - 2, LEFT + 340, top + 15))
            elif value:
                box |= self._write(value, LEFT + 130, top)
        self._record("key_value", box, "\n".join(f"{label}: {value}".strip() for label, value in values.items()))

    def _add_field(self, name: str, value: str, box: pymupdf.Rect) -> pymupdf.Rect:
        widget = pymupdf.Widget()
        widget.field_type, widget.field_name, widget.field_value = pymupdf.PDF_WIDGET_TYPE_TEXT, name, value
        widget.rect, widget.text_fontsize, widget.fill_color = box, BODY, (0.93, 0.95, 1)
        self._page.add_widget(widget)
        return box

    def checkboxes(self, states: dict[str, bool]) -> None:
        box = pymupdf.EMPTY_RECT()
        for index, (label, ticked) in enumerate(states.items()):
            top = self._top + ROW * index
            square = pymupdf.Rect(LEFT, top, LEFT + 12, top + 12)
            self._page.draw_rect(square, width=0.8)
            if ticked:
                self._page.draw_line(square.tl + (2, 2), square.br - (2, 2), width=1.4)  # noqa: RUF005
                self._page.draw_line(square.bl + (2, -2), square.tr - (2, -2), width=1.4)  # noqa: RUF005
            box |= square | self._write(label, LEFT + 20, top)
        text = "\n".join(f"- [{'x' if ticked else ' '}] {label}" for label, ticked in states.items())
        self._record("key_value", box, text)

    def table(self, *rows: Sequence[str]) -> None:
        width = (RIGHT - LEFT) / len(rows[0])
        for down, row in enumerate(rows):
            for across, cell in enumerate(row):
                left, top = LEFT + width * across, self._top + ROW * down
                self._page.draw_rect((left, top, left + width, top + ROW), width=0.5)
                self._write(cell, left + 5, top + 5, 10, bold=down == 0)
        lines = [f"| {' | '.join(row)} |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:])]
        self._record("table", pymupdf.Rect(LEFT, self._top, RIGHT, self._top + ROW * len(rows)), "\n".join(lines))

    def footer(self, text: str) -> None:
        self._record("footer", self._write(text, LEFT, HEIGHT - 48, 9), text)

    @property
    def markdown(self) -> str:
        return "\n\n".join(block.text for block in self.blocks) + "\n"

    def as_pdf(self) -> bytes:
        """The same bytes each time, so that the store knows the document again."""
        data: bytes = self._pdf.tobytes(deflate=True, no_new_id=True)
        return data

    def as_scan(self) -> bytes:
        """A grey, soft, noisy JPEG. It is not skewed, so the true boxes still hold."""
        image = PdfPages(self.as_pdf()).render(0, SCAN_DPI).convert("L").filter(ImageFilter.GaussianBlur(0.8))
        noise = np.random.default_rng(0).integers(0, 30, (image.height, image.width), dtype=np.uint8)
        scanned = Image.fromarray((np.asarray(image) * 0.8).astype(np.uint8) + 15 + noise)
        buffer = io.BytesIO()
        scanned.save(buffer, "JPEG", quality=50)
        return buffer.getvalue()
