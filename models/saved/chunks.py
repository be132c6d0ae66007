"""Putting a page's markdown together from a service's own text and the blocks behind it."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from parserig.models.decoding.drafts import Corners, Drafts

_BLANK_LINES = re.compile(r"\n(?:[ \t]*+\n)++")
_NOT_WORDS = re.compile(r"<[^<>]*+>|[\W_]")


class Part(NamedTuple):
    page: int
    label: str
    corners: Corners
    text: str


def line_keys(text: str) -> set[str]:
    """Its lines, without markup."""
    return {key for line in text.splitlines() if (key := _NOT_WORDS.sub("", line))}


def without_gaps(text: str) -> str:
    return _BLANK_LINES.sub("\n\n", text)


def with_margins(body: str, above: Sequence[str], below: Sequence[str]) -> list[str]:
    """Headers and footers, unless the body has them already."""
    present = line_keys(body)
    above, below = ([text for text in side if not line_keys(text) <= present] for side in (above, below))
    return [*above, body, *below]


def add_chunk(drafts: Drafts, content: str, parts: Sequence[Part], labels: Mapping[str, str]) -> None:
    """The maker's markdown is kept where it is of one page. Across pages, only the blocks tell what lies where."""
    for part in parts:
        drafts[part.page].boxes.append((part.label, part.corners, part.text))
    if content.strip() and len({part.page for part in parts}) == 1:
        above = [part.text for part in parts if labels.get(part.label) == "header"]
        below = [part.text for part in parts if labels.get(part.label) in ("footer", "page_number")]
        drafts[parts[0].page].texts += with_margins(content, above, below)
    else:
        for part in parts:
            drafts[part.page].texts.append(part.text)
