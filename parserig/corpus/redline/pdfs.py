"""The two splits of a printed contract, and the proof that the print shows its changes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pymupdf

from parserig.core.errors import DocumentError
from parserig.eval.redline_track.alignment import NOWHERE, Alignment, TrueText
from parserig.eval.redline_track.dialects import PLAIN, STRUCK, Marked
from parserig.eval.redline_track.truth import Truth

SCAN_DPI = 200
JPEG_QUALITY = 85
MOST_PAGES = 500
LONGEST_SIDE_IN_POINTS = 3_400
# The share of the deleted characters that the print must hold, and hold struck. MuPDF's flag is a little loose.
LEAST_PRINTED, LEAST_STRUCK = 0.9, 0.5


@dataclass(frozen=True)
class Print:
    tagged: bytes
    scanned: bytes
    pages: int
    text: str
    # For each paragraph of the truth. None if it was not found in print.
    first_pages: list[int | None]


def _reproducible(pdf: pymupdf.Document) -> bytes:
    """Without dates and ids a rebuilt file has the same bytes, so its stored parses still count."""
    pdf.set_metadata({})
    pdf.del_xml_metadata()
    for key in ("ID", "DocChecksum"):
        pdf.xref_set_key(-1, key, "null")
    data: bytes = pdf.tobytes(garbage=1, no_new_id=True)
    return data


def _scanned(pdf: pymupdf.Document) -> bytes:
    with pymupdf.open() as scan:
        for page in pdf.pages():
            # Pillow's encoder is several times faster than MuPDF's.
            image = page.get_pixmap(dpi=SCAN_DPI).pil_tobytes("JPEG", quality=JPEG_QUALITY, dpi=(SCAN_DPI, SCAN_DPI))
            scan.new_page(width=page.rect.width, height=page.rect.height).insert_image(page.rect, stream=image)
        return _reproducible(scan)


def _printed_text(pdf: pymupdf.Document) -> tuple[Marked, list[int]]:
    marked, pages = Marked([], [], set()), []
    for number, page in enumerate(pdf.pages(), start=1):
        for block in page.get_text("dict", flags=pymupdf.TEXT_COLLECT_STYLES)["blocks"]:
            for line in block.get("lines", ()):
                for span in [*line["spans"], {"text": "\n", "char_flags": 0}]:
                    marked.pieces.append(str(span["text"]))
                    marked.marks.append(STRUCK if span["char_flags"] & pymupdf.mupdf.FZ_STEXT_STRIKEOUT else PLAIN)
                    pages.append(number)
    return marked, pages


def _first_pages(alignment: Alignment, pages: Sequence[int]) -> list[int | None]:
    first_pages = []
    for start, end in pairwise(alignment.true.paragraph_starts):
        found = alignment.position[start:end]
        found = found[found != NOWHERE]
        first_pages.append(pages[alignment.found.piece[found[0]]] if 2 * len(found) > end - start else None)
    return first_pages


def _require_changes_shown(alignment: Alignment, first_pages: Sequence[int | None]) -> None:
    true = alignment.true
    # A header may belong to pages that the document does not reach.
    is_due = [
        page is not None or each.place != "header" for each, page in zip(true.paragraphs, first_pages, strict=True)
    ]
    positions = alignment.position[true.is_deleted & np.array(is_due, bool)[true.paragraph_of]]
    printed = positions[positions != NOWHERE]
    struck = int(alignment.is_struck[printed].sum())
    if len(printed) < LEAST_PRINTED * len(positions) or struck < LEAST_STRUCK * len(positions):
        raise DocumentError(
            f"LibreOffice's print does not show its deletions: of {len(positions):,} deleted characters, "
            f"{len(printed):,} are printed and {struck:,} struck; show All Markup in Word and save a copy"
        )


def finish_print(path: Path, truth: Truth) -> Print:
    try:
        with pymupdf.open(path) as pdf:
            if len(pdf) > MOST_PAGES:
                raise DocumentError(f"it prints on {len(pdf):,} pages, over the limit of {MOST_PAGES}; split it")
            if any(max(page.rect.width, page.rect.height) > LONGEST_SIDE_IN_POINTS for page in pdf.pages()):
                raise DocumentError("it has a page larger than A0; choose a smaller paper size")
            marked, pages = _printed_text(pdf)
            alignment = Alignment(TrueText(truth), marked)
            first_pages = _first_pages(alignment, pages)
            _require_changes_shown(alignment, first_pages)
            scanned = _scanned(pdf)
            return Print(_reproducible(pdf), scanned, len(pdf), "".join(marked.pieces), first_pages)
    except (pymupdf.FileDataError, pymupdf.mupdf.FzErrorBase) as error:
        raise DocumentError(f"LibreOffice wrote a damaged PDF of it ({error}); run again") from error
