"""A JSON list of regions, each with `bbox`, `category` and `text`, read one by one so that a fault costs no other."""

import json
import re
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from parserig.models.decoding.backslashes import doubling, with_commands_escaped
from parserig.models.decoding.text import storable

# Quotes within a string are escaped, so this matches only where an object starts, or was about to.
_START = re.compile(r'\{\s*+(?:"\w++"\s*+:|(?:"\w*+"?\s*+)?\Z)')
_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]}]*+")
_WRAPPER = re.compile(r'\{\s*+"(?!bbox"|category"|text")\w++"\s*+:\s*+\[?\s*+')
_BBOX = re.compile(r'"bbox"\s*+:\s*+\[([^\[\]]*+)\]')
_CATEGORY = re.compile(r'"category"\s*+:\s*+"([^"]*+)"')
_TEXT = re.compile(r'"text"\s*+:\s*+"')
_END_OF_TEXT = re.compile(r'(?<!\\)"\s*+(?:,\s*+"(?:bbox|category)"|\}[\s,\]}]*+\Z|\Z)')
_ESCAPE = re.compile(r'((?:\\u[0-9a-fA-F]{4})++|\\["\\/bfnrt])')
_DECODER = json.JSONDecoder(strict=False, parse_int=float)


class Region(NamedTuple):
    category: str
    # Empty if it is no list of numbers.
    corners: tuple[float, ...]
    text: str


def _decoded(source: str) -> Region | None:
    with suppress(ValueError, RecursionError):
        found, end = _DECODER.raw_decode(source)
        box, category, text = found.get("bbox"), found.get("category", ""), found.get("text") or ""
        is_region = found.keys() & {"bbox", "text"} and isinstance(category, str) and isinstance(text, str)
        if is_region and _BETWEEN_OBJECTS.fullmatch(source, end):
            is_box = isinstance(box, list) and all(isinstance(value, float) for value in box)
            return Region(category, tuple(box) if is_box else (), text)
    return None


def _salvaged(source: str) -> Region:
    """From an object that is cut off, or whose text has bare quotes or LaTeX's backslashes."""
    corners: tuple[float, ...] = ()
    if box := _BBOX.search(source):
        with suppress(ValueError):
            corners = tuple(map(float, box[1].split(",")))
    text = ""
    if opening := _TEXT.search(source):
        end = _END_OF_TEXT.search(source, opening.end())
        pieces = _ESCAPE.split(source[opening.end() : end.start() if end else None])
        pieces[1::2] = (json.loads(f'"{escape}"') for escape in pieces[1::2])
        text = "".join(pieces)
    category = _CATEGORY.search(source)
    return Region(category[1] if category else "", corners, text)


def read_regions(reply: str) -> tuple[list[Region], bool]:
    """The regions, and whether all of the reply was sound. Missing commas and brackets between objects are no fault."""
    starts = [start.start() for start in _START.finditer(reply)]
    regions: list[Region] = []
    before = reply[: starts[0] if starts else None]
    is_sound = bool(_BETWEEN_OBJECTS.fullmatch(before))
    if not is_sound and re.search(r"\w", before):
        regions.append(Region("", (), before))
    habit = doubling(reply)
    for start, end in pairwise([*starts, len(reply)]):
        category = _CATEGORY.search(reply, start, end)
        source = with_commands_escaped(reply[start:end], bool(category and category[1] == "Formula"), habit)
        if region := _decoded(source):
            regions.append(region)
        elif not _WRAPPER.fullmatch(source):
            is_sound = False
            if (region := _salvaged(source)).text or region.category:
                regions.append(region)
    # An escape can name any character.
    return [region._replace(text=storable(region.text).strip()) for region in regions], is_sound
