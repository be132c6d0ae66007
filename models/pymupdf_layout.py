"""`pymupdf`: the PDF's own text, arranged by PyMuPDF's layout model, with OCR where a page needs it."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import msgspec

from parserig.core.parses import Page
from parserig.serving.recipe import Engine, LibraryRecipe

if TYPE_CHECKING:
    from parserig.core.render import Pages

LABELS = {
    "title": "heading",
    "section-header": "section_heading",
    "page-header": "header",
    "page-footer": "footer",
    "picture": "figure",
    "table": "table",
    **dict.fromkeys(("text", "list-item", "caption", "footnote", "formula"), "text"),
}


class Box(msgspec.Struct):
    label: str = msgspec.field(name="class")
    bbox: tuple[float, float, float, float]
    # The box's stretch of the page's markdown.
    pos: tuple[int, int]


class Reply(msgspec.Struct):
    size: tuple[float, float]
    text: str
    page_boxes: list[Box]


def start(settings: Mapping[str, Any], threads: int) -> Engine:
    import pymupdf.layout  # noqa: F401  (loads the layout model now, not on a page's time)
    import pymupdf4llm
    from pymupdf4llm.ocr import rapidocr_api

    def read(pages: "Pages", index: int) -> str:
        with pages.as_pdf(index) as single:
            size = (single[0].rect.width, single[0].rect.height)
            # Left to itself it prefers Tesseract where that is installed, and scores would vary by machine.
            (chunk,) = pymupdf4llm.to_markdown(single, page_chunks=True, ocr_function=rapidocr_api.exec_ocr, **settings)
        reply = {"size": size, "text": chunk["text"], "page_boxes": chunk["page_boxes"]}
        # A broken font can yield lone surrogates, which no file can hold.
        return json.dumps(reply, ensure_ascii=False).encode(errors="replace").decode()

    return read


def decode(raw: str, page: Page) -> None:
    reply = msgspec.json.decode(raw, type=Reply)
    page.markdown = reply.text
    boxes = ((box.label, box.bbox, reply.text[slice(*box.pos)].strip()) for box in reply.page_boxes)
    page.add_blocks(boxes, reply.size, LABELS)


RECIPE = LibraryRecipe(
    name="pymupdf",
    model="pymupdf4llm with its layout model; RapidOCR on scans",
    license="AGPL-3.0, or commercial from Artifex",
    packages=("pymupdf", "pymupdf4llm", "pymupdf-layout", "rapidocr"),
    settings={"header": True, "footer": True, "force_text": True, "use_ocr": True, "ocr_dpi": 150},
    start=start,
    decode=decode,
    labels=LABELS,
)
