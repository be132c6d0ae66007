"""`rapidocr`: text lines with boxes, from pixels alone."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import msgspec

from parserig.core.parses import Page
from parserig.serving.recipe import Engine, LibraryRecipe

if TYPE_CHECKING:
    from parserig.core.render import Pages

LABELS = {"line": "text"}


class Reply(msgspec.Struct):
    size: tuple[int, int]
    boxes: list[list[tuple[float, float]]] = []
    txts: list[str] = []
    scores: list[float] = []
    markdown: str = ""


def start(settings: Mapping[str, Any], threads: int) -> Engine:
    from PIL import Image, ImageDraw
    from rapidocr import RapidOCR

    ocr = RapidOCR(params={"EngineConfig.onnxruntime.intra_op_num_threads": threads, "Global.log_level": "error"})
    # Its models load on first use. That time, or a broken installation, must not count against a page.
    sample = Image.new("RGB", (200, 200), "white")
    ImageDraw.Draw(sample).text((20, 80), "Ready", "black", font_size=40)
    ocr(sample)

    def read(pages: "Pages", index: int) -> str:
        image = pages.render(index, settings["dpi"])
        found = ocr(image)
        reply = Reply(image.size)
        # With nothing found, to_markdown() returns a sentence that says so.
        if getattr(found, "txts", None):
            scores = [float(score) for score in found.scores]
            reply = Reply(image.size, found.boxes.tolist(), list(found.txts), scores, found.to_markdown())
        return msgspec.json.encode(reply).decode()

    return read


def decode(raw: str, page: Page) -> None:
    reply = msgspec.json.decode(raw, type=Reply)
    page.markdown = reply.markdown
    hulls = ((min(xs), min(ys), max(xs), max(ys)) for xs, ys in (zip(*box, strict=True) for box in reply.boxes))
    lines = (("line", hull, text) for hull, text in zip(hulls, reply.txts, strict=True))
    page.add_blocks(lines, reply.size, LABELS)


RECIPE = LibraryRecipe(
    name="rapidocr",
    model="PP-OCRv6 small on ONNX Runtime",
    license="Apache-2.0",
    packages=("rapidocr", "pymupdf"),
    settings={"dpi": 200},
    start=start,
    decode=decode,
    labels=LABELS,
)
