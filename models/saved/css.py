"""Strikes and underlines that HTML gives through styles."""

import re
from collections import defaultdict

_DECORATION = re.compile(r"text-decoration(?:-line)?\s*:([^;}]*)", re.IGNORECASE)
_STYLE_SHEET = re.compile(r"<style\b[^<>]*>([^<]*(?:<!--[^<]*)?)", re.IGNORECASE)


def decorations(declarations: str) -> set[str]:
    values = " ".join(_DECORATION.findall(declarations)).lower()
    return {word for word in ("line-through", "underline") if word in values}


def class_decorations(html: str) -> dict[str, set[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    for rule in " ".join(_STYLE_SHEET.findall(html)).split("}"):
        selectors, _, declarations = rule.rpartition("{")
        words = decorations(declarations)
        for selector in selectors.split(","):
            if named := re.search(r"\.([\w-]+)\s*$", selector):
                found[named[1]] |= words
    return found
