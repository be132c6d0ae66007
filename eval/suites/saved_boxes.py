"""A folder of saved output as the layout track's predictions."""

from pathlib import Path

from msgspec import structs

from parserig.core.documents import stays_inside
from parserig.core.errors import DocumentError, InputError
from parserig.core.parses import Page, Parse
from parserig.eval.suites.saved import MarkdownFolder
from parserig.layout import Predictions, Truth
from parserig.layout.formats.predictions import predictions_of

NO_BOXES = "it has text but no boxes"


def _names(truth: Truth) -> list[str]:
    """Each page's image, as the truth names it; failing that, its id."""
    images = truth.images
    names = [
        (name.replace("\\", "/") or str(page)) + images.suffixes[0]
        for name, page in zip(images.names, truth.ids, strict=True)
    ]
    return [name if stays_inside(name) else Path(name).name or "?" for name in names]


def _frame(truth: Truth, index: int) -> tuple[float, float]:
    if truth.units == "image pixels" and (image := truth.images.find(index)) and image.is_file():
        from parserig.core.render import open_pages

        try:
            return open_pages(image).size(0)
        except DocumentError as error:
            raise InputError(f"{image}: {error}; replace or remove the file") from error
    width, height = truth.sizes[index].tolist()
    return width, height


def _fit(page: Page, frame: tuple[float, float]) -> None:
    """Services measure in inches, points, fractions or pixels of their own."""
    across, down = frame[0] / page.width, frame[1] / page.height
    for place, block in enumerate(page.blocks):
        x0, y0, x1, y1 = block.bbox
        page.blocks[place] = structs.replace(block, bbox=(x0 * across, y0 * down, x1 * across, y1 * down))
    page.width, page.height = frame


def _has_boxes(parse: Parse) -> bool:
    return any(page.blocks or page.bad_boxes for page in parse.pages)


def read_saved_boxes(folder: Path, whole: Truth, scored: Truth) -> Predictions:
    """`whole` is the truth before any limit, which is what a user's files are checked against."""
    saved = MarkdownFolder(folder, for_boxes=True)
    saved.check_against(_names(whole))
    parses = saved.parses_of(_names(scored))
    boxless = [parse for parse in parses if parse.markdown and not _has_boxes(parse)]
    if boxless and not any(map(_has_boxes, parses)):
        raise InputError(
            f"{folder}: these files have text but no boxes, so they have no layout score; save the service's JSON "
            '(from Textract with the LAYOUT feature, from LlamaParse with expand=["items"])'
        )
    for parse in boxless:
        parse.status, parse.error = "failed", NO_BOXES
    for index, parse in enumerate(parses):
        for page in parse.pages:
            if page.blocks:
                _fit(page, _frame(scored, index))
            else:
                page.width = page.height = 1
    return predictions_of(parses, scored)
