"""The result of either Paddle pipeline. Paddle's own markdown drops formula numbers and any unknown label."""

import msgspec

from parserig.core.parses import Page
from parserig.models.decoding import markdown
from parserig.models.decoding.html import html_to_markdown
from parserig.models.decoding.text import storable

_TEXT = """text abstract algorithm aside_text content formula display_formula inline_formula formula_number footnote
    vision_footnote reference reference_content vertical_text figure_title table_title chart_title
    figure_table_chart_title"""
LABELS = {
    "doc_title": "heading",
    **dict.fromkeys(("paragraph_title", "abstract_title", "reference_title", "content_title"), "section_heading"),
    "header": "header",
    "footer": "footer",
    "number": "page_number",
    "table": "table",
    **dict.fromkeys(("image", "chart", "seal", "header_image", "footer_image"), "figure"),
    **dict.fromkeys(_TEXT.split(), "text"),
}
_HEADING_LEVELS = {"heading": 1, "section_heading": 2}


class _Block(msgspec.Struct, rename=lambda name: f"block_{name}"):
    label: str = ""
    content: str | None = None
    bbox: list[float] = []


class _Settings(msgspec.Struct):
    # Whether the blocks already hold Paddle's markdown.
    format_block_content: bool = False


class _Result(msgspec.Struct):
    width: float
    height: float
    # In reading order. `layout_det_res` still holds the overlapping boxes that the pipeline drops.
    parsing_res_list: list[_Block]
    model_settings: _Settings = msgspec.field(default_factory=_Settings)


def _text(block: _Block, is_formatted: bool) -> str:
    text = storable(block.content or "").strip()
    if block.label == "table" or (is_formatted and text.startswith("<div")):
        return html_to_markdown(text)
    if is_formatted or not text:
        return text
    if block.label == "formula" and not text.startswith("$"):
        return f"$${text}$$"
    text = markdown.literal(text)
    level = _HEADING_LEVELS.get(LABELS.get(block.label, ""))
    return markdown.heading(text, level) if level else text


def fill_from_paddle(raw: str, page: Page) -> None:
    try:
        result = msgspec.json.decode(storable(raw), type=_Result)
    except (msgspec.DecodeError, RecursionError) as error:
        page.status, page.error = "failed", f"not a result of Paddle's ({error})"
        return
    is_formatted = result.model_settings.format_block_content
    found = [(block.label, block.bbox, _text(block, is_formatted)) for block in result.parsing_res_list]
    page.markdown = "\n\n".join(text for _, _, text in found if text)
    if result.width > 0 and result.height > 0:
        page.add_blocks(found, (result.width, result.height), LABELS)
    else:
        page.bad_boxes += len(found)
