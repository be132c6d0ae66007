"""The one renderer. Every parser and judge sees a page as a person's viewer displays it."""

import io
import math
from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np
import pymupdf
from PIL import Image, ImageOps, UnidentifiedImageError

from parserig.core.errors import DocumentError
from parserig.core.keys import digest
from parserig.core.records import Outline

MAX_PAGES = 10_000
MAX_IMAGE_PIXELS = 300_000_000
MAX_RENDER_PIXELS = 25_000_000
LETTER_AREA = 612 * 792
# Larger PDF pages are shrunk to this area (about A2) for libraries that render at a fixed resolution.
MAX_PDF_AREA = 4 * LETTER_AREA

# Our own limit applies, and its message names the cause.
Image.MAX_IMAGE_PIXELS = None


class Pages(ABC):
    """An open document. Page indexes start at 0."""

    @abstractmethod
    def outline(self) -> Outline: ...

    @abstractmethod
    def render(self, index: int, dpi: float) -> Image.Image:
        """RGB pixels. An image file keeps its own; anything oversized comes out smaller."""

    @abstractmethod
    def as_pdf(self, index: int) -> pymupdf.Document:
        """A new one-page PDF with the displayed page's proportions."""

    def is_blank(self, index: int) -> bool:
        """True when under 0.01% of the page stands out from its paper, which allows for scanner dust."""
        grey = np.asarray(self.render(index, 100).convert("L"), dtype=np.int16)
        return bool((np.abs(grey - np.median(grey)) > 64).mean() < 1e-4)


def _check_page_count(count: int) -> None:
    if count == 0:
        raise DocumentError("the file has no pages; it may be cut off or damaged")
    if count > MAX_PAGES:
        raise DocumentError(f"{count:,} pages is past the limit of {MAX_PAGES:,}; split the file")


class PdfPages(Pages):
    def __init__(self, data: bytes) -> None:
        try:
            self._pdf = pymupdf.open(stream=data, filetype="pdf")
        except pymupdf.FileDataError as error:
            raise DocumentError("the PDF is damaged or cut off") from error
        if self._pdf.needs_pass:
            raise DocumentError("the PDF needs a password; save a copy without one")
        _check_page_count(self._pdf.page_count)
        # Form values and annotations become page content, so that text extraction sees them too.
        self._pdf.bake()

    def outline(self) -> Outline:
        return Outline([(page.rect.width, page.rect.height) for page in self._pdf.pages()])

    def render(self, index: int, dpi: float) -> Image.Image:
        page = self._pdf[index]
        zoom = min(dpi / 72, math.sqrt(MAX_RENDER_PIXELS / page.rect.get_area()))
        pixels = page.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom), colorspace=pymupdf.csRGB, alpha=False)
        return Image.frombytes("RGB", (pixels.width, pixels.height), pixels.samples)

    def as_pdf(self, index: int) -> pymupdf.Document:
        source = self._pdf[index]
        shown, rotation = source.rect, source.rotation
        single = pymupdf.open()
        if not rotation and source.cropbox == source.mediabox and shown.get_area() <= MAX_PDF_AREA:
            single.insert_pdf(self._pdf, from_page=index, to_page=index)
            return single
        shrink = min(1.0, math.sqrt(MAX_PDF_AREA / shown.get_area()))
        page = single.new_page(width=shown.width * shrink, height=shown.height * shrink)
        if source.get_contents():
            # show_pdf_page misplaces a source that is both cropped and rotated, so it does the turning.
            source.set_rotation(0)
            try:
                page.show_pdf_page(page.rect, self._pdf, index, rotate=-rotation)
            finally:
                source.set_rotation(rotation)
        return single


class ImagePages(Pages):
    def __init__(self, image: Image.Image) -> None:
        self._image = image
        # Further frames of a JPEG or PNG are previews or animation, not pages.
        self._count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
        _check_page_count(self._count)

    def _displayed(self, index: int) -> Image.Image:
        self._image.seek(index)
        if self._image.width * self._image.height > MAX_IMAGE_PIXELS:
            raise DocumentError(f"the image is past the limit of {MAX_IMAGE_PIXELS:,} pixels; scale it down")
        try:
            image = ImageOps.exif_transpose(self._image)
        except OSError as error:
            raise DocumentError(f"the image is damaged or cut off ({error})") from error
        across, down = map(float, image.info.get("dpi", (0, 0)))
        if self._image.format == "TIFF" and down > 0 and 1.5 < across / down < 2.5:
            # A standard fax has pixels twice as tall as they are wide.
            image = image.resize((image.width, round(image.height * across / down)))
        return image

    def outline(self) -> Outline:
        return Outline([self._displayed(index).size for index in range(self._count)])

    def render(self, index: int, dpi: float) -> Image.Image:
        image = self._displayed(index)
        if image.mode.startswith("I"):
            # Pillow clips 16-bit grey to 8 bits, which turns all but black into white.
            image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        image = image.convert("RGB")
        excess = math.sqrt(image.width * image.height / MAX_RENDER_PIXELS)
        return ImageOps.scale(image, 1 / excess, Image.Resampling.LANCZOS) if excess > 1 else image

    def as_pdf(self, index: int) -> pymupdf.Document:
        image = self.render(index, 72)
        # The resolution that image files declare is often wrong, so each gets the area of a Letter page.
        scale = math.sqrt(LETTER_AREA / (image.width * image.height))
        single = pymupdf.open()
        page = single.new_page(width=image.width * scale, height=image.height * scale)
        pixels = pymupdf.Pixmap(pymupdf.csRGB, image.width, image.height, image.tobytes(), False)
        page.insert_image(page.rect, pixmap=pixels)
        return single


def open_pages(path: Path, sha256: str | None = None) -> Pages:
    """Open a document by its content, whatever its name says. With `sha256`, only if it is unchanged."""
    data = path.read_bytes()
    if sha256 and digest(data) != sha256:
        raise DocumentError("the file changed during the run; run again")
    if not data:
        raise DocumentError("the file is empty (0 bytes)")
    try:
        return ImagePages(Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "TIFF"]))
    except UnidentifiedImageError:
        if b"%PDF-" in data[:4096]:
            return PdfPages(data)
        raise DocumentError("not a readable PDF, PNG, JPEG or TIFF file") from None
