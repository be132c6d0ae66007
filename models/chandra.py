"""`chandra-2`: Datalab's model, which writes a page as HTML blocks with boxes. Values follow chandra-ocr 0.2.0."""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from parserig.core.parses import Page
from parserig.core.records import Attempt
from parserig.models.decoding.attempts import WholePage, warming
from parserig.models.decoding.loops import loops
from parserig.models.decoding.text import without_fence
from parserig.serving.recipe import Imported, Picture, ServedRecipe, Serving

if TYPE_CHECKING:
    from parserig.core.render import Pages
    from parserig.models.decoding.html_tree import Element

GRID = (1000, 1000)
MAX_PIXELS = 3072 * 2048
TITLE = "Section-Header with h1"
LABELS = {
    TITLE: "heading",
    "Section-Header": "section_heading",
    "Page-Header": "header",
    "Page-Footer": "footer",
    "Table": "table",
    "Form": "key_value",
    **dict.fromkeys(("Image", "Figure", "Diagram", "Chemical-Block"), "figure"),
    **dict.fromkeys(("Text", "Caption", "Footnote", "List-Group", "Equation-Block", "Code-Block"), "text"),
    **dict.fromkeys(("Complex-Block", "Table-Of-Contents", "Bibliography"), "text"),
}


def on_grid(width: float, height: float, step: int, max_pixels: int) -> tuple[int, int]:
    """The nearest multiples of `step` within the area. Where one side must give, the truer proportions win."""
    scale = min(1.0, math.sqrt(max_pixels / (width * height)))
    across, down = (max(1, round(side * scale / step)) for side in (width, height))
    while across * down * step**2 > max_pixels:
        smaller = (grid for grid in ((across, down - 1), (across - 1, down)) if all(grid))
        across, down = min(smaller, key=lambda grid: abs(grid[0] / grid[1] - width / height))
    return across * step, down * step


def prepare(pages: "Pages", index: int, settings: Mapping[str, Any]) -> Picture:
    from parserig.serving.pictures import picture_of, within_aspect

    sides = within_aspect(*pages.size(index))
    if pages.in_points:
        scale = max(settings["dpi"] / 72, settings["pdf_short_side"] / min(sides))
        width, height = (math.ceil(side * scale) for side in sides)
    else:
        scale = max(1, settings["image_short_side"] / min(sides))
        width, height = (int(side * scale) for side in sides)
    return picture_of(pages, index, on_grid(width, height, settings["size_step"], settings["max_pixels"]))


def _layout_blocks(parent: "Element") -> Iterator["Element"]:
    """The outermost divs, looking through any that only wrap others."""
    for child in parent:
        labelled = "data-bbox" in child.attrib or "data-label" in child.attrib
        if labelled or (child.tag == "div" and child.find(".//*[@data-bbox]") is None):
            yield child
        else:
            yield from _layout_blocks(child)


def _label(block: "Element") -> str:
    label = block.get("data-label", "")
    return TITLE if label == "Section-Header" and block.find(".//h1") is not None else label


def _corners(block: "Element") -> list[float]:
    try:
        return [float(value) for value in block.get("data-bbox", "").split()]
    except ValueError:
        return []


def fill(reply: str, page: Page) -> None:
    from parserig.models.decoding.html import to_markdown
    from parserig.models.decoding.html_tree import parse_html

    body = parse_html(without_fence(reply))
    for blank in body.findall(".//*[@data-label='Blank-Page']"):
        # What it holds is the model's remark, not the page's text.
        tail = blank.tail
        blank.clear()
        blank.tag, blank.tail = "p", tail
    page.markdown = to_markdown(body)
    page.add_blocks(((_label(each), _corners(each), to_markdown(each)) for each in _layout_blocks(body)), GRID, LABELS)


def _flaw(attempt: Attempt) -> str | None:
    """A table's empty rows trip the maker's rule too, but their block is closed."""
    return (
        "the reply loops" if loops(attempt.raw) and not without_fence(attempt.raw).rstrip().endswith("</div>") else None
    )


_PAGE = WholePage(fill, flaw=_flaw, makers_retry=loops)

RECIPE = ServedRecipe(
    name="chandra-2",
    license="modified OpenRAIL-M: research, personal use, and companies under $2M that do not compete with Datalab",
    serving=Serving(
        "datalab-to/chandra-ocr-2",
        "af93b47dba1b47b6640c86ccf487ed2260ab9a09",
        fallback="main",
        flags=(
            *("--dtype", "bfloat16"),
            # The maker's 18,000 cannot hold the largest picture (6,144 tokens) and the longest reply.
            *("--max-model-len", "20480"),
            *("--mm-processor-kwargs", f'{{"min_pixels": 3136, "max_pixels": {MAX_PIXELS}}}'),
        ),
        tuning=("--gpu-memory-utilization", "0.85", "--enable-prefix-caching"),
        # The maker's benchmark runs this. On the 0.17 of its package, replies turn to `!` after some hundred pages.
        vllm="0.33.0",
        served_name="chandra",
    ),
    settings={
        "dpi": 192,
        "pdf_short_side": 1024,
        "image_short_side": 1536,
        "size_step": 28,
        "max_pixels": MAX_PIXELS,
        "sampling": {"temperature": 0.0, "top_p": 0.1, "max_tokens": 12384},
        "retries": warming(6, top_p=0.95),
    },
    prompts={
        "page": Imported(
            "chandra.prompts:OCR_LAYOUT_PROMPT",
            "025935f3e1de1acdfadd4c7d581ab17eb82e8caaffef7b64962621c80b7ca9a8",
            "chandra-ocr==0.2.0",
        )
    },
    prepare=prepare,
    read=_PAGE.read,
    decode=_PAGE.decode,
    labels=LABELS,
)
