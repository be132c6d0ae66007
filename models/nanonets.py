"""`nanonets-ocr-s`: Nanonets' model, which writes markdown with tags of its own. Values follow docext at 0edc8f5."""

import re

from parserig.core.parses import Page
from parserig.models.decoding import markdown
from parserig.models.decoding.attempts import WholePage, warming
from parserig.models.decoding.written import fill_from_markdown
from parserig.models.general_vlm import prepare
from parserig.serving.recipe import Imported, ServedRecipe, Serving

_DESCRIPTION = re.compile(r"<img>([^<]*+)</img>")
# <signature> and <watermark> stay, since they tell a reader what their text is.
_PAGE_NUMBER_TAG = re.compile(r"</?page_number>")


def fill(reply: str, page: Page) -> None:
    described = _DESCRIPTION.sub(lambda found: markdown.image(" ".join(found[1].split())), reply)
    fill_from_markdown(_PAGE_NUMBER_TAG.sub(" ", described), page)


_PAGE = WholePage(fill)

RECIPE = ServedRecipe(
    name="nanonets-ocr-s",
    license="none confirmed; its base, Qwen2.5-VL-3B, is for research only",
    serving=Serving(
        "nanonets/Nanonets-OCR-s",
        "3baad182cc87c65a1861f0c30357d3467e978172",
        fallback="main",
        flags=(
            *("--dtype", "bfloat16"),
            *("--max-model-len", "32768"),
            *("--limit-mm-per-prompt", '{"image": 1, "video": 0}'),
        ),
    ),
    settings={
        # The maker's app stretches a page to a square of this side. We keep its proportions.
        "longest_side": 2048,
        "sampling": {"temperature": 0.0, "max_tokens": 10000},
        # The maker has no rule.
        "retries": warming(6, top_p=0.95),
    },
    prompts={
        # The model card's.
        "page": Imported(
            "docling.datamodel.stage_model_specs:VLM_CONVERT_NANONETS_OCR2.model_spec.prompt",
            "f8f1002a2fe8c60acff90fdf513724eea103f66e15be74d71f0dc6594ec39766",
            "docling-slim==2.155.0",
        )
    },
    prepare=prepare,
    read=_PAGE.read,
    decode=_PAGE.decode,
)
