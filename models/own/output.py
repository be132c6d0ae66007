"""What a user's program gives for a page: markdown, HTML, or JSON with boxes."""

from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from parserig.core.files import load_json
from parserig.core.parses import Page
from parserig.models.decoding.loops import loops_in_words
from parserig.models.decoding.text import storable
from parserig.models.decoding.written import tidied

_Side = Annotated[float, Meta(gt=0, le=1e9)]


class _Block(Struct):
    label: str = "text"
    # Any value, since one bad box must not cost the page.
    bbox: Any = None
    text: str | None = None

    def corners(self) -> list[float]:
        try:
            return msgspec.convert(self.bbox, list[float])
        except msgspec.ValidationError:
            return []


class _Boxed(Struct):
    # The frame of the boxes.
    width: _Side
    height: _Side
    blocks: list[_Block]
    markdown: str | None = None


def _fill_from_json(text: str, labels: Mapping[str, str], page: Page) -> None:
    try:
        boxed = msgspec.convert(load_json(text), _Boxed)
    except (ValueError, RecursionError) as error:
        page.status, page.error = "failed", storable(f"its output is not the JSON of docs/own-parsers.md: {error}")
        return
    found = [(block.label, block.corners(), storable(block.text or "")) for block in boxed.blocks]
    page.add_blocks(found, (boxed.width, boxed.height), labels)
    page.markdown = tidied(storable(boxed.markdown or "\n\n".join(text for _, _, text in found if text)))


def decode(form: str, labels: Mapping[str, str], is_returned: bool, raw: str, page: Page) -> None:
    """What a function returned is stored as JSON: a string, or an object with boxes."""
    if is_returned and raw.startswith('"'):
        raw = msgspec.json.decode(raw, type=str)
    elif is_returned:
        form = "json"
    if form == "json":
        _fill_from_json(raw, labels, page)
    elif form == "html":
        from parserig.models.decoding.html import html_to_markdown

        page.markdown = html_to_markdown(raw)
    else:
        page.markdown = tidied(storable(raw))
    if loops_in_words(page.markdown):
        page.status, page.error = "partial", "the output loops"
