"""A document as no cache has seen it. Parsers get pages that the rig redraws, so a nonce in the file is not enough."""

import numpy as np
import pymupdf
from PIL import Image

from parserig.core.render import ImagePages, Pages, PdfPages, Pixels, Size

# Close enough together that a crop of one line of text differs too.
_SPECK_SPACING = 12


def _speckled(pixels: Pixels, nonce: int, index: int) -> Pixels:
    changed = np.array(pixels)
    specks = np.atleast_3d(changed)[::_SPECK_SPACING, ::_SPECK_SPACING]
    specks ^= np.random.default_rng([nonce, index]).integers(0, 2, (*specks.shape[:2], 1), np.uint8)
    return changed


class _Cold(Pages):
    def __init__(self, pages: Pages, nonce: int) -> None:
        vars(self).update(vars(pages))
        self._plain, self._nonce = pages, nonce

    def pixels(self, index: int, size: Size) -> Pixels:
        return _speckled(self._plain.pixels(index, size), self._nonce, index)

    def render(self, index: int, dpi: float) -> Image.Image:
        return Image.fromarray(_speckled(np.asarray(self._plain.render(index, dpi)), self._nonce, index))

    def as_pdf(self, index: int) -> pymupdf.Document:
        single = self._plain.as_pdf(index)
        single.set_metadata({"keywords": f"{self._nonce:x}-{index}"})
        return single

    def is_blank(self, index: int) -> bool:
        return self._plain.is_blank(index)


class _ColdPdf(_Cold, PdfPages):
    pass


class _ColdImage(_Cold, ImagePages):
    pass


def cold(pages: Pages, nonce: int) -> Pages:
    """Its pixels differ with the nonce, by one grey level here and there, and so do the bytes of its PDFs.

    It stays of its kind, since a parser may treat a PDF differently.
    """
    return (_ColdPdf if isinstance(pages, PdfPages) else _ColdImage)(pages, nonce)
