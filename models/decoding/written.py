"""Markdown that a model wrote itself. It is kept as it is, but for what would hide text from a reader or scorer."""

import re

from parserig.core.parses import Page
from parserig.models.decoding.text import without_fence

_INPUT = re.compile(r"""<input\b(?:"[^"<]*+"|[^<>])*+>""", re.IGNORECASE)
_TABLE_TAG = re.compile(r"<(/?)table[\s>]", re.IGNORECASE)


def _as_text(field: re.Match[str]) -> str:
    from parserig.models.decoding.html import html_to_markdown

    return f" {html_to_markdown(field[0])} "


def tidied(markdown: str) -> str:
    """An <input> holds its tick and value in the tag, and a table that was cut off would swallow the next page."""
    open_tables = sum(-1 if slash else 1 for slash in _TABLE_TAG.findall(markdown))
    return _INPUT.sub(_as_text, markdown).strip() + "\n</table>" * open_tables


def fill_from_markdown(reply: str, page: Page) -> None:
    page.markdown = tidied(without_fence(reply))
