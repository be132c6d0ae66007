"""Automatic list numbers, counted as Word counts them."""

import re
from collections import defaultdict
from dataclasses import dataclass

from num2words import num2words
from roman import toRoman

from parserig.corpus.redline.package import Element, Package, W, is_on, value_of
from parserig.corpus.redline.styles import Styles

LEVELS = 9


def _integer(text: str | None, default: int) -> int:
    return int(text) if text and re.fullmatch(r"\d{1,6}", text) else default


def written(number: int, form: str) -> str:
    """Forms that are not known here are written in digits."""
    match form:
        case "lowerLetter" | "upperLetter" if 0 < number < 800:
            text = chr(ord("a") + (number - 1) % 26) * ((number - 1) // 26 + 1)
        case "lowerRoman" | "upperRoman" if 0 < number < 4000:
            text = toRoman(number).lower()
        case "cardinalText" | "ordinalText":
            return str(num2words(number, ordinal=form == "ordinalText")).capitalize()
        case "ordinal":
            return str(num2words(number, to="ordinal_num"))
        case "decimalZero":
            return f"{number:02}"
        case "none":
            return ""
        case _:
            return str(number)
    return text.upper() if form.startswith("upper") else text


@dataclass(frozen=True)
class ListItem:
    list_id: str
    # Lists with one definition share their counters.
    definition: str
    depth: int
    levels: dict[int, Element]
    restarts: dict[int, int]

    @property
    def level(self) -> Element:
        return self.levels[self.depth]

    @property
    def is_bullet(self) -> bool:
        return value_of(self.level, "numFmt") == "bullet"


class Lists:
    def __init__(self, package: Package, styles: Styles) -> None:
        root = package.part_of_kind("numbering")
        children = [] if root is None else list(root)
        self._styles = styles
        self._lists = {each.get(f"{W}numId"): each for each in children if each.tag == f"{W}num"}
        self._definitions = {each.get(f"{W}abstractNumId"): each for each in children if each.tag == f"{W}abstractNum"}

    def _definition_of(self, list_id: str | None) -> str | None:
        return value_of(self._lists.get(list_id), "abstractNumId")

    def item(self, paragraph: Element) -> ListItem | None:
        list_id = self._styles.of_paragraph(paragraph, "pPr/numPr/numId")
        definition = self._definition_of(list_id)
        if linked := value_of(self._definitions.get(definition), "numStyleLink"):
            definition = self._definition_of(self._styles.of_style(linked, "pPr/numPr/numId"))
        if list_id is None or definition is None or definition not in self._definitions:
            return None
        levels = {_integer(each.get(f"{W}ilvl"), 0): each for each in self._definitions[definition].iter(f"{W}lvl")}
        restarts = {}
        for override in self._lists[list_id].iter(f"{W}lvlOverride"):
            depth = _integer(override.get(f"{W}ilvl"), 0)
            if (level := override.find(f"{W}lvl")) is not None:
                levels[depth] = level
            if (start := value_of(override, "startOverride")) is not None:
                restarts[depth] = _integer(start, 1)
        style = value_of(paragraph, "pPr/pStyle")
        by_style = next((depth for depth, level in levels.items() if style and value_of(level, "pStyle") == style), 0)
        depth = _integer(self._styles.of_paragraph(paragraph, "pPr/numPr/ilvl"), by_style)
        return ListItem(list_id, definition, depth, levels, restarts) if depth in levels else None


class Counter:
    """Counts the items of one version of a document."""

    def __init__(self) -> None:
        self._counts: dict[str, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[str, int]] = set()

    def label(self, item: ListItem) -> str:
        counts = self._counts[item.definition]

        def start(depth: int) -> int:
            return item.restarts.get(depth, _integer(value_of(item.levels.get(depth), "start"), 0))

        if item.depth in item.restarts and (item.list_id, item.depth) not in self._begun:
            counts.pop(item.depth, None)
        self._begun.add((item.list_id, item.depth))
        counts[item.depth] = counts.get(item.depth, start(item.depth) - 1) + 1
        for depth in range(LEVELS):
            if depth < item.depth:
                counts.setdefault(depth, start(depth))
            elif item.depth < _integer(value_of(item.levels.get(depth), "lvlRestart"), depth) and depth > item.depth:
                counts.pop(depth, None)

        def number(placeholder: re.Match[str]) -> str:
            depth = int(placeholder[1]) - 1
            form = value_of(item.levels.get(depth), "numFmt") or "decimal"
            return written(counts.get(depth, start(depth)), "decimal" if is_legal else form)

        is_legal = is_on(value_of(item.level, "isLgl"))
        return re.sub(r"%([1-9])", number, value_of(item.level, "lvlText") or "")
