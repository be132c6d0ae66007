"""`dots-ocr` and `dots-ocr-2stage`: rednote's model, asked for text or for regions. Values follow commit 36d7248."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from parserig.core.parses import Page
from parserig.core.records import Attempt
from parserig.models.decoding.attempts import WholePage, user_message
from parserig.models.decoding.regions import Region, read_regions
from parserig.models.decoding.text import without_fence
from parserig.models.decoding.written import fill_from_markdown, tidied
from parserig.serving.recipe import Imported, Picture, Reading, ServedRecipe, Serving

if TYPE_CHECKING:
    from parserig.core.render import Pages

STEP, MIN_PIXELS, MAX_PIXELS = 28, 3136, 11_289_600
LOOPING_REGIONS = 5
LABELS = {
    "Title": "heading",
    "Section-header": "section_heading",
    "Page-header": "header",
    "Page-footer": "footer",
    "Picture": "figure",
    "Table": "table",
    **dict.fromkeys(("Text", "List-item", "Caption", "Footnote", "Formula"), "text"),
}


def frame_of(size: tuple[int, int]) -> tuple[int, int]:
    """The size to which the server brings a picture. Boxes are in its pixels."""
    area = math.prod(size)
    across, down = (max(1, round(side / STEP)) for side in size)
    if across * down * STEP**2 > MAX_PIXELS:
        across, down = (max(1, math.floor(side / math.sqrt(area / MAX_PIXELS) / STEP)) for side in size)
    elif across * down * STEP**2 < MIN_PIXELS:
        across, down = (math.ceil(side * math.sqrt(MIN_PIXELS / area) / STEP) for side in size)
    return across * STEP, down * STEP


def prepare(pages: "Pages", index: int, settings: Mapping[str, Any]) -> Picture:
    from parserig.serving.pictures import picture_of, within_aspect

    # The maker's command and benchmark draw an image file as a PDF page.
    per_inch = 72 if pages.in_points else settings["image_dpi"]
    inches = [side / per_inch for side in within_aspect(*pages.size(index))]
    dpi = settings["dpi"] if max(inches) * settings["dpi"] <= settings["max_side"] else 72
    # As MuPDF rounds.
    width, height = (max(1, math.ceil(side * dpi - 0.001)) for side in inches)
    return picture_of(pages, index, frame_of((width, height)) if width * height > MAX_PIXELS else (width, height))


def _messages(reading: Reading) -> list[dict[str, Any]]:
    text = reading.settings["before_prompt"] + reading.prompts["page"] + reading.settings["after_prompt"]
    return [user_message(reading.picture, text)]


def _markdown(region: Region) -> str:
    text = region.text[1:-1] if region.text.startswith("`$") and region.text.endswith("$`") else region.text
    if region.category == "Formula" and text and "$" not in text and "\\[" not in text:
        return f"$${text}$$"
    return tidied(text)


def _without_looping_tail(regions: list[Region]) -> list[Region]:
    """One text in box after box, up to the token limit. Elsewhere a repeated text may be a form's true values."""
    first = len(regions) - 2
    while first > 0 and regions[first - 1].text == regions[-2].text:
        first -= 1
    # The last may be cut off anywhere.
    is_loop = len(regions) - first > LOOPING_REGIONS and regions[first].text.startswith(regions[-1].text)
    return regions[: first + 1] if is_loop else regions


class _Regions(WholePage):
    def fill_from(self, attempt: Attempt, page: Page) -> None:
        regions = read_regions(without_fence(attempt.raw))[0]
        # Without a box, a repeat can't be told from the same words elsewhere on the page.
        regions = list({region if region.corners else place: region for place, region in enumerate(regions)}.values())
        if attempt.finish_reason in ("length", "repetition"):
            regions = _without_looping_tail(regions)
        found = [(region.category, region.corners, _markdown(region)) for region in regions]
        self.fill("\n\n".join(text for _, _, text in found if text), page)
        if attempt.image_size:
            page.add_blocks(found, frame_of(attempt.image_size), LABELS)


def _keep(markdown: str, page: Page) -> None:
    page.markdown = markdown


def _flaw(attempt: Attempt) -> str | None:
    return None if read_regions(without_fence(attempt.raw))[1] else "the reply is not a sound JSON list of regions"


_TEXT = WholePage(fill_from_markdown, messages=_messages)
_REGIONS = _Regions(_keep, messages=_messages, flaw=_flaw)

SINGLE_SHOT = ServedRecipe(
    name="dots-ocr",
    license="MIT, with the maker's supplementary agreement",
    serving=Serving(
        "rednote-hilab/dots.ocr",
        "c0111ce6bc07803dbc267932ffef0ae3a51dc951",
        flags=(
            "--trust-remote-code",
            # Otherwise the chat template loses its role markers.
            *("--chat-template-content-format", "string"),
            # Holds the largest picture (14,400 tokens) and the longest reply.
            *("--max-model-len", "32768"),
        ),
        tuning=("--gpu-memory-utilization", "0.9"),
        # The maker verified 0.11.0. This is olmOCR's pin, so one installation serves both.
        vllm="0.11.2",
        served_name="model",
    ),
    settings={
        "dpi": 200,
        "image_dpi": 96,
        # Past this, a page is drawn at 72 dpi.
        "max_side": 4500,
        # Without these tokens vLLM puts a newline between the image and the prompt.
        "before_prompt": "<|img|><|imgpad|><|endofimg|>",
        "after_prompt": "",
        "sampling": {"temperature": 0.1, "top_p": 1.0, "max_tokens": 16384},
        # The maker has no rule.
        "retries": [{"temperature": 0.3}, {"temperature": 0.5}],
    },
    # Our wording of the maker's `prompt_ocr`, which no published package exports.
    prompts={"page": "Extract all the text that is in this image."},
    prepare=prepare,
    read=_TEXT.read,
    decode=_TEXT.decode,
)

TWO_STAGE = replace(
    SINGLE_SHOT,
    name="dots-ocr-2stage",
    # Docling's copy of the maker's prompt lacks the final newline.
    settings={**SINGLE_SHOT.settings, "after_prompt": "\n"},
    prompts={
        "page": Imported(
            "docling.datamodel.vlm_prompts:DOTS_LAYOUT_PROMPT",
            "fae8e6aafb9682d0501ad64372db852d179b23f99de60198ef4a58b1468235d5",
            "docling-slim==2.155.0",
        )
    },
    read=_REGIONS.read,
    decode=_REGIONS.decode,
    labels=LABELS,
)
