"""`granite-docling`: IBM's small model, which writes a page as DocTags. Values follow docling-slim 2.155.0."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from parserig.core.parses import Page
from parserig.core.records import Attempt
from parserig.models.decoding import docling_labels
from parserig.models.decoding.attempts import WholePage, warming
from parserig.models.decoding.doctags import fill_from_doctags
from parserig.serving.recipe import Imported, Picture, ServedRecipe, Serving

if TYPE_CHECKING:
    from parserig.core.render import Pages

# DocTags spell a table `otsl`. They have no `marker` tag, so that one is printed text.
LABELS = {name: label for name, label in docling_labels.LABELS.items() if name != "marker"} | {"otsl": "table"}
_ELEMENT_WITH_BOX = re.compile(r"<(?!loc_)\w+>\s*<loc_")


def prepare(pages: "Pages", index: int, settings: Mapping[str, Any]) -> Picture:
    from parserig.serving.pictures import picture_of, size_at

    longest_side = max(pages.size(index)) * (settings["dpi"] / 72 if pages.in_points else 1)
    return picture_of(pages, index, size_at(pages, index, min(longest_side, settings["max_side"])))


def fill(reply: str, page: Page) -> None:
    fill_from_doctags(reply, page, LABELS)


def _flaw(attempt: Attempt) -> str | None:
    """Some servers drop the elements' tags and keep their boxes, so that a table's cells run together."""
    is_stripped = "<loc_" in attempt.raw and not _ELEMENT_WITH_BOX.search(attempt.raw)
    return "the reply has boxes without DocTags; its server must keep special tokens" if is_stripped else None


_PAGE = WholePage(fill, flaw=_flaw)

RECIPE = ServedRecipe(
    name="granite-docling",
    license="Apache-2.0",
    serving=Serving(
        "ibm-granite/granite-docling-258M",
        "982fe3b40f2fa73c365bdb1bcacf6c81b7184bfe",
        fallback="main",
        flags=("--dtype", "bfloat16", "--max-model-len", "8192", "--limit-mm-per-prompt", '{"image": 1}'),
        runs_on_cpu=True,
        sequences=128,
        # One prepares about 3.5 pages a second.
        api_servers=8,
    ),
    settings={
        "dpi": 144,
        # The model's own processor brings every picture to this size.
        "max_side": 2048,
        "sampling": {
            "temperature": 0.0,
            "top_p": 1.0,
            "max_tokens": 4096,
            "stop": ["</doctag>", "<|end_of_text|>"],
            # The tags are special tokens.
            "skip_special_tokens": False,
        },
        # The maker has no rule.
        "retries": warming(2, top_p=0.95),
    },
    prompts={
        "page": Imported(
            "docling.datamodel.vlm_prompts:DOCLING_BASE_PAGE_PROMPT",
            "c1887a42d2cd57fcdbdfd199334b95818d679eb3f36735449bd57b38adb9f0db",
            "docling-slim==2.155.0",
        )
    },
    prepare=prepare,
    read=_PAGE.read,
    decode=_PAGE.decode,
    labels=LABELS,
)
