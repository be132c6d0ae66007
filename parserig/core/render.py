"""The one renderer. Every parser and judge sees a page as a person's viewer displays it."""

import io
import math
import re
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pymupdf
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from parserig.core.errors import DocumentError
from parserig.core.keys import digest
from parserig.core.records import Outline
from parserig.core.settings import PASSWORD_VARIABLE

MAX_PAGES = 10_000
MAX_IMAGE_PIXELS = 300_000_000
MAX_RENDER_PIXELS = 25_000_000
LETTER_AREA = 612 * 792
# Larger PDF pages are shrunk to this area (about A2) for libraries that render at a fixed resolution.
MAX_PDF_AREA = 4 * LETTER_AREA

# Our own limit applies, and its message names the cause.
Image.MAX_IMAGE_PIXELS = None

_IMAGE_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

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
        raise DocumentError(f"the file is past the limit of {MAX_PAGES:,} pages; split it")


def _is_cut_off(pdf: bytes) -> bool:
    """Each revision closes with these marks. MuPDF would show what is left: fewer pages, or a form not yet filled."""
    end = max(pdf.rfind(b"%%EOF"), pdf.rfind(b"startxref"))
    return end < 0 or bool(re.compile(rb"\d\s+obj\b").search(pdf, end))


def _open_pdf(data: bytes, password: str | None) -> pymupdf.Document:
    if _is_cut_off(data):
        raise DocumentError("the PDF is cut off or damaged at its end; get a whole copy")
    try:
        pdf = pymupdf.open(stream=data, filetype="pdf")
    except pymupdf.FileDataError as error:
        raise DocumentError("the PDF is damaged or cut off") from error
    # Asking `needs_pass` after this would lock the document again.
    if pdf.is_encrypted and not (password and pdf.authenticate(password)):
        trouble = "needs another password than the one given" if password else "needs a password"
        raise DocumentError(f"the PDF {trouble}; give it with --password or {PASSWORD_VARIABLE}")
    return pdf


def _check_nothing_is_lost(pdf: pymupdf.Document) -> None:
    """Many sound files need their index rebuilt. A page or its content that is gone would pass as blank."""
    for page in pdf.pages():
        if pdf.xref_object(page.xref) == "null" or not all(map(pdf.xref_is_stream, page.get_contents())):
            raise DocumentError(f"the PDF is damaged: page {page.number + 1} is missing from it; get a whole copy")


def unlocked(data: bytes, password: str | None) -> bytes:
    """A PDF that needs no password. Any other file comes back as it is."""
    if not (password and b"%PDF-" in data[:4096]):
        return data
    with _open_pdf(data, password) as pdf:
        return bytes(pdf.tobytes(no_new_id=True)) if pdf.metadata["encryption"] else data


@contextmanager
def _reading_an_image(is_tiff: bool = False) -> Iterator[None]:
    """Pillow only warns when a TIFF's list of frames breaks off, and fails in many ways on other damage."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error" if is_tiff else "ignore", "Corrupt EXIF data|Truncated File Read")
            yield
    except (OSError, SyntaxError, ValueError, TypeError, KeyError, UserWarning) as error:
        raise DocumentError("the image is damaged or cut off; get a whole copy") from error


class PdfPages(Pages):
    in_points = True

    def __init__(self, data: bytes, password: str | None = None) -> None:
        self._data, self._password = data, password
        try:
            self._pdf = self.with_live_fields()
            _check_page_count(self._pdf.page_count)
            if self._pdf.is_repaired:
                _check_nothing_is_lost(self._pdf)
            # Form values and annotations become page content, so that text extraction sees them too.
            self._pdf.bake()
        except (pymupdf.mupdf.FzErrorBase, RuntimeError, ValueError) as error:
            raise DocumentError(f"the PDF is damaged ({error}); get a whole copy") from error

    def with_live_fields(self) -> pymupdf.Document:
        """A new, unlocked copy of the whole file, whose form fields and annotations are not yet page content."""
        return _open_pdf(self._data, self._password)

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

    def __init__(self, data: bytes) -> None:
        is_tiff = data.startswith((b"II", b"MM"))
        with _reading_an_image(is_tiff):
            self._image, self._count = Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "TIFF"]), 0
        # Further frames of a JPEG or PNG are previews or animation, not pages.
        most = MAX_PAGES + 1 if is_tiff else 1
        with _reading_an_image(is_tiff), suppress(EOFError):
            while self._count < most:
                self._image.seek(self._count)
                self._count += 1
                if self._image.width * self._image.height > MAX_IMAGE_PIXELS:
                    raise DocumentError(f"the image is past the limit of {MAX_IMAGE_PIXELS:,} pixels; scale it down")
        _check_page_count(self._count)

    def _displayed(self, index: int) -> Image.Image:
        with _reading_an_image():
            self._image.seek(index)
            self._image.load()
            # Given an upright image, exif_transpose would copy it.
            turned = self._image.getexif().get(ExifTags.Base.Orientation, 1) != 1
            image = ImageOps.exif_transpose(self._image) if turned else self._image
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


def open_pages(path: Path, sha256: str | None = None, password: str | None = None) -> Pages:
    """Open a document by its content, whatever its name says. With `sha256`, only if it is unchanged."""
    data = path.read_bytes()
    if sha256 and digest(data) != sha256:
        raise DocumentError("the file changed during the run; run again")
    if not data:
        raise DocumentError("the file is empty (0 bytes)")
    if data.startswith(_IMAGE_SIGNATURES):
        return ImagePages(data)
    if b"%PDF-" in data[:4096]:
        return PdfPages(data, password)
    if data.startswith(b"version https://git-lfs"):
        raise DocumentError("the file is a Git LFS pointer, not the document; run `git lfs pull`")
    raise DocumentError("not a readable PDF, PNG, JPEG or TIFF file")
