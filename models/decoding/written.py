"""Markdown that a model wrote itself. It is kept as it is, but for what would hide text from a reader or scorer."""

import re

from parserig.core.parses import Page
from parserig.models.decoding.text import without_fence

# A backtick within a word, as in O`Neil, is an apostrophe.
_CODE = r"""
    ^[ ]{0,3}(?P<fence>`{3,}+|~{3,}+)[^`~\n]*+\n (?:(?![ ]{0,3}(?P=fence))[^\n]*+\n)*+ [^\n]*+
  | (?<![`a-z])(?P<ticks>`{1,3}+)(?!`) [^\n]*? (?<!`)(?P=ticks)(?!`)
  | \\[<`]
"""
# Code comes first, so that the tags that it shows are passed over. Without attributes, <input> is a printed word.
_MARKUP = re.compile(
    rf"""{_CODE}
  | (?P<field><input\s(?=[^<>=]*+=|\s*+checked\b)(?:"[^"<]*+"|[^<>])*+>)
  | <(?P<table>/?)table[\s>]""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


def _as_text(markup: re.Match[str]) -> str:
    if not markup["field"]:
        return markup[0]
    from parserig.models.decoding.html import html_to_markdown

    return f" {html_to_markdown(markup[0])} "


def tidied(markdown: str) -> str:
    """An <input> holds its tick and value in the tag, and a table that was cut off would swallow the next page."""
    lower = markdown.lower()
    if "<input" not in lower and lower.count("<table") == lower.count("</table"):
        return markdown.strip()
    tags = [markup["table"] for markup in _MARKUP.finditer(markdown)]
    return _MARKUP.sub(_as_text, markdown).strip() + "\n</table>" * (tags.count("") - tags.count("/"))


def fill_from_markdown(reply: str, page: Page) -> None:
    page.markdown = tidied(without_fence(reply))
