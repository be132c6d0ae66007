"""`docling`: the standard pipeline, on the CPU. Values follow docling-slim 2.155.0."""

import msgspec

from parserig.core.parses import Page
from parserig.models.decoding.docling_json import LABELS, fill_from_docling
from parserig.models.decoding.text import storable
from parserig.models.engines import docling
from parserig.serving.recipe import Library, LibraryRecipe

_WEIGHTS = {
    "docling-project/docling-layout-heron": "8f39ad3c0b4c58e9c2d2c84a38465abf757272d8",
    # The tag that Docling itself pins.
    "docling-project/docling-models": "v2.3.0",
}


class _Conversion(msgspec.Struct, frozen=True):
    status: str = "success"
    errors: list[str] = []


class _Reply(msgspec.Struct):
    """A DoclingDocument, with one more key."""

    conversion: _Conversion = _Conversion()


def decode(raw: str, page: Page) -> None:
    fill_from_docling(raw, page)
    if page.status == "ok":
        conversion = msgspec.json.decode(storable(raw), type=_Reply).conversion
        if conversion.status != "success":
            page.status, page.error = "partial", "; ".join(conversion.errors)[:500] or "Docling read only a part"


RECIPE = LibraryRecipe(
    name="docling",
    model="Docling's standard pipeline: Heron layout, TableFormer and RapidOCR",
    license="MIT; weights Apache-2.0 and CDLA-Permissive-2.0",
    packages=(),
    settings={
        "options": {"do_ocr": True, "do_table_structure": True, "extract_form_fields": True},
        # Left to itself it takes whichever OCR engine is installed, and scores would vary by machine.
        "ocr_models": {
            "det": "PP-OCRv6_det_small.onnx",
            "cls": "ch_ppocr_mobile_v2.0_cls_mobile.onnx",
            "rec": "PP-OCRv6_rec_small.onnx",
        },
    },
    start=docling.start,
    decode=decode,
    labels=LABELS,
    library=Library(docling.ENVIRONMENT, _WEIGHTS, memory=3 << 30),
)
