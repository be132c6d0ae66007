"""The one renderer. Every parser and judge sees a page as a person's viewer displays it."""

import io
import math
from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np
import pymupdf
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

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

Size = tuple[int, int]
Pixels = NDArray[np.uint8]
"""Rows of grey values, or of RGB triples."""


def shows_nothing(grey: Image.Image) -> bool:
    """True when under 0.01% of the page stands out from its paper, which allows for scanner dust."""
    counts = np.array(grey.histogram())
    paper = np.searchsorted(counts.cumsum(), counts.sum() / 2)
    return bool(counts[np.abs(np.arange(256) - paper) > 64].sum() < 1e-4 * counts.sum())


def _resized(image: Image.Image, size: Size) -> Pixels:
    import cv2  # slow to import, and only served parsers need it

    if min(size[0] / image.width, size[1] / image.height) < 0.8:
        # OpenCV's cubic filter does not widen as it shrinks, so thin strokes would drop out.
        return np.asarray(image.resize(size, Image.Resampling.LANCZOS))
    # Close to Lanczos, in a tenth of the time.
    return np.asarray(cv2.resize(np.asarray(image), size, interpolation=cv2.INTER_CUBIC), np.uint8)


class Pages(ABC):
    """An open document. Page indexes start at 0."""

    # Whether sizes are in points, as a PDF's are, or in pixels.
    in_points: bool

    @abstractmethod
    def outline(self) -> Outline: ...

    @abstractmethod
    def size(self, index: int) -> tuple[float, float]: ...

    @abstractmethod
    def pixels(self, index: int, size: Size) -> Pixels:
        """The whole page at exactly this width and height."""

    @abstractmethod
    def render(self, index: int, dpi: float) -> Image.Image:
        """RGB pixels. An image file keeps its own; anything oversized comes out smaller."""

    @abstractmethod
    def as_pdf(self, index: int) -> pymupdf.Document:
        """A new one-page PDF with the displayed page's proportions."""

    def is_blank(self, index: int) -> bool:
        return shows_nothing(self.render(index, 100).convert("L"))


def _check_page_count(count: int) -> None:
    if count == 0:
        raise DocumentError("the file has no pages; it may be cut off or damaged")
    if count > MAX_PAGES:
        raise DocumentError(f"{count:,} pages is past the limit of {MAX_PAGES:,}; split the file")


class PdfPages(Pages):
    in_points = True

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
        return Outline([self.size(index) for index in range(self._pdf.page_count)])

    def size(self, index: int) -> tuple[float, float]:
        shown = self._pdf[index].rect
        return shown.width, shown.height

    def pixels(self, index: int, size: Size) -> Pixels:
        page = self._pdf[index]
        stretch = pymupdf.Matrix(size[0] / page.rect.width, size[1] / page.rect.height)
        drawn = page.get_pixmap(matrix=stretch, colorspace=pymupdf.csRGB, alpha=False)
        # MuPDF rounds outwards in single precision, which can add a row or a column.
        return np.frombuffer(drawn.samples, np.uint8).reshape(drawn.height, drawn.width, 3)[: size[1], : size[0]]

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
    in_points = False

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
            self._image.load()
            # Given an upright image, exif_transpose would copy it.
            turned = self._image.getexif().get(ExifTags.Base.Orientation, 1) != 1
            image = ImageOps.exif_transpose(self._image) if turned else self._image
        except OSError as error:
            raise DocumentError(f"the image is damaged or cut off ({error})") from error
        across, down = map(float, image.info.get("dpi", (0, 0)))
        if self._image.format == "TIFF" and down > 0 and 1.5 < across / down < 2.5:
            # A standard fax has pixels twice as tall as they are wide.
            image = image.resize((image.width, round(image.height * across / down)))
        return image

    def outline(self) -> Outline:
        return Outline([self.size(index) for index in range(self._count)])

    def size(self, index: int) -> tuple[float, float]:
        return self._displayed(index).size

    def pixels(self, index: int, size: Size) -> Pixels:
        return _resized(self._on_paper(index), size)

    def _on_paper(self, index: int) -> Image.Image:
        """Opaque, and 8-bit grey or RGB."""
        image = self._displayed(index)
        if image.mode.startswith("I"):
            # Pillow clips 16-bit grey to 8 bits, which turns all but black into white.
            image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return image if image.mode in ("L", "RGB") else image.convert("L" if image.mode == "1" else "RGB")

    def render(self, index: int, dpi: float) -> Image.Image:
        image = self._on_paper(index).convert("RGB")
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
