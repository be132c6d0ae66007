"""`paddleocr-vl`: Paddle's detector finds the regions, and its 0.9B model reads each. Values follow paddlex 3.8.0."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from parserig.core.errors import counted
from parserig.core.parses import Page
from parserig.core.records import Attempt
from parserig.models.decoding.loops import loops_in_words
from parserig.models.decoding.paddle_json import LABELS, fill_from_paddle
from parserig.models.engines import paddle
from parserig.serving.recipe import REQUEST_STAGE, ClientLibrary, Picture, Reading, ServedRecipe, Serving

if TYPE_CHECKING:
    from parserig.core.render import Pages


def prepare(pages: "Pages", index: int, settings: Mapping[str, Any]) -> Picture:
    from parserig.serving.pictures import picture_of, size_at

    longest_side = max(pages.size(index)) * (settings["dpi"] / 72 if pages.in_points else 1)
    return picture_of(pages, index, size_at(pages, index, longest_side))


def read(reading: Reading) -> None:
    reading.run_library()


def decode(attempts: Sequence[Attempt], page: Page) -> None:
    """Paddle trims a loop and does not ask again."""
    fill_from_paddle(attempts[-1].raw, page)
    replies = [attempt for attempt in attempts if attempt.stage == REQUEST_STAGE]
    unclean = sum(reply.finish_reason != "stop" or loops_in_words(reply.raw) for reply in replies)
    if unclean and page.status == "ok":
        page.status, page.error = "partial", f"{unclean} of {counted(len(replies), 'region')} looped or got cut off"


RECIPE = ServedRecipe(
    name="paddleocr-vl",
    license="Apache-2.0",
    serving=Serving(
        "PaddlePaddle/PaddleOCR-VL-1.5",
        "2a4195faa5e7914c12f2fc601d72c81caf8d2da5",
        # Each request carries its own pixel limits.
        flags=("--trust-remote-code", "--trust-request-mm-kwargs", "--max-model-len", "16384"),
        tuning=("--no-enable-prefix-caching", "--mm-processor-cache-gb", "0"),
        batched_tokens=16384,
        # A page is many small requests.
        sequences=128,
        api_servers=2,
        served_name="PaddleOCR-VL-1.5-0.9B",
    ),
    settings={
        "dpi": 144,
        "options": {
            # With either of these on, the boxes would describe a transformed picture.
            "use_doc_orientation_classify": False,
            "use_doc_unwarping": False,
            # Otherwise the text of a letterhead or a stamp is never read.
            "use_ocr_for_image_block": True,
            "markdown_ignore_labels": [],
        },
    },
    # The library has its own, one for each kind of region.
    prompts={},
    prepare=prepare,
    read=read,
    decode=decode,
    labels=LABELS,
    library=ClientLibrary(
        paddle.ENVIRONMENT,
        {"PaddlePaddle/PP-DocLayoutV3": "241f8bdfc77a7c7bee915a5057aaee58c235a8d3"},
        paddle.VARIABLES,
        start=paddle.start_vl,
    ),
)
