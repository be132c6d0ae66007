"""Writes tracked changes into a DOCX, in the form that Word gives them."""

import re
from copy import deepcopy
from itertools import count

from lxml import etree

from parserig.corpus.redline.contract import Change
from parserig.corpus.redline.package import Element, Package, W

_KEEP_SPACES = {"{http://www.w3.org/XML/1998/namespace}space": "preserve"}
# The schema fixes the order of a paragraph's properties. These are the ones that come after ours.
_AFTER_MARK = ("sectPr", "pPrChange")
_AFTER_INDENT = (
    *("contextualSpacing", "mirrorIndents", "suppressOverlap", "jc", "textDirection", "textAlignment"),
    *("textboxTightWrap", "outlineLvl", "divId", "cnfStyle", "rPr", *_AFTER_MARK),
)
_FOLLOWERS = {
    "rPr": _AFTER_MARK,
    "ind": _AFTER_INDENT,
    "numPr": ("suppressLineNumbers", "pBdr", "shd", "tabs", "bidi", "spacing", "ind", *_AFTER_INDENT),
}


def paragraph_property(paragraph: Element, name: str) -> Element:
    """Added, in its place, if the paragraph lacks it."""
    if (properties := paragraph.find(f"{W}pPr")) is None:
        paragraph.insert(0, properties := etree.Element(f"{W}pPr"))
    if (found := properties.find(W + name)) is None:
        later = [index for index, each in enumerate(properties) if each.tag.removeprefix(W) in _FOLLOWERS[name]]
        properties.insert(min(later, default=len(properties)), found := etree.Element(W + name))
    return found


def text_run(text: str, properties: Element | None = None) -> Element:
    run = etree.Element(f"{W}r")
    if properties is not None:
        run.append(deepcopy(properties))
    if text == "\t":
        etree.SubElement(run, f"{W}tab")
    else:
        etree.SubElement(run, f"{W}t", _KEEP_SPACES).text = text
    return run


def _text(run: Element) -> str:
    """One character stands for a tab or break, so that offsets agree with the reader's."""
    stand_ins = {f"{W}tab": "\t", f"{W}br": "\n", f"{W}noBreakHyphen": "-"}
    return "".join(each.text or "" if each.tag == f"{W}t" else stand_ins.get(each.tag, "") for each in run)


def _live_runs(paragraph: Element) -> list[Element]:
    children = (child.find(f"{W}r") if child.tag == f"{W}ins" else child for child in paragraph)
    return [run for run in children if run is not None and run.tag == f"{W}r"]


def live_text(paragraph: Element) -> str:
    return "".join(map(_text, _live_runs(paragraph)))


def _outermost(run: Element) -> Element:
    """The run, or the change that wraps it."""
    return [run, *run.iterancestors(f"{W}ins", f"{W}del")][-1]


class Tracker:
    """Each change that it writes wraps one run, so any run can be split or struck by itself."""

    def __init__(self, package: Package) -> None:
        taken = (each.get(f"{W}id", "") for story in package.stories() for each in story.iterfind(f".//*[@{W}id]"))
        self._ids = count(1 + max((int(each) for each in taken if re.fullmatch(r"\d{1,9}", each)), default=0))

    def marker(self, kind: str, change: Change) -> Element:
        dated = {f"{W}date": change.date} if change.date else {}
        return etree.Element(W + kind, {f"{W}id": str(next(self._ids)), f"{W}author": change.author, **dated})

    def _wrap(self, run: Element, kind: str, change: Change) -> None:
        run.addprevious(wrapper := self.marker(kind, change))
        wrapper.append(run)

    def insert_run(self, run: Element, change: Change) -> None:
        self._wrap(run, "ins", change)

    def delete_run(self, run: Element, change: Change) -> None:
        for text in run.iterfind(f"{W}t"):
            text.tag = f"{W}delText"
        self._wrap(run, "del", change)

    def _split(self, paragraph: Element, offset: int) -> int:
        """Make a run end at the offset. Returns the number of live runs before it."""
        for index, run in enumerate(_live_runs(paragraph)):
            if offset <= 0:
                return index
            if offset < len(text := _text(run)):
                _outermost(run).addnext(twin := deepcopy(_outermost(run)))
                if twin.tag == f"{W}ins":
                    twin.set(f"{W}id", str(next(self._ids)))
                for half, part in ((run, text[:offset]), (next(twin.iter(f"{W}r")), text[offset:])):
                    half[:] = half.findall(f"{W}rPr")
                    for piece in filter(None, re.split("([\t\n])", part)):
                        half.extend([etree.Element(f"{W}br")] if piece == "\n" else list(text_run(piece)))
                return index + 1
            offset -= len(text)
        return len(_live_runs(paragraph))

    def replace(self, paragraph: Element, start: int, end: int, text: str, change: Change) -> None:
        """Offsets are in the paragraph's live text. The new text follows the old."""
        first, last = self._split(paragraph, start), self._split(paragraph, end)
        runs = _live_runs(paragraph)
        for run in runs[first:last]:
            self.delete_run(run, change)
        if text:
            beside = runs[max(0, last - 1)]
            run = text_run(text, beside.find(f"{W}rPr"))
            (_outermost(beside).addnext if last else _outermost(beside).addprevious)(run)
            self.insert_run(run, change)

    def delete_paragraph(self, paragraph: Element, change: Change) -> None:
        self.replace(paragraph, 0, len(live_text(paragraph)), "", change)
        mark = paragraph_property(paragraph, "rPr")
        mark.insert(len(mark.findall(f"{W}ins")), self.marker("del", change))

    def new_paragraph(self, text: str, change: Change) -> Element:
        paragraph = etree.Element(f"{W}p")
        paragraph_property(paragraph, "rPr").append(self.marker("ins", change))
        if text:
            paragraph.append(run := text_run(text))
            self.insert_run(run, change)
        return paragraph

    def new_table(self, rows: list[tuple[str, str]], change: Change) -> Element:
        table = etree.Element(f"{W}tbl")
        borders = etree.SubElement(etree.SubElement(table, f"{W}tblPr"), f"{W}tblBorders")
        for side in ("top", "left", "bottom", "right", "insideH", "insideV"):
            etree.SubElement(borders, W + side, {f"{W}val": "single", f"{W}sz": "4"})
        grid = etree.SubElement(table, f"{W}tblGrid")
        grid.extend(etree.Element(f"{W}gridCol", {f"{W}w": "3600"}) for _ in range(2))
        for texts in rows:
            row = etree.SubElement(table, f"{W}tr")
            etree.SubElement(row, f"{W}trPr").append(self.marker("ins", change))
            for text in texts:
                etree.SubElement(row, f"{W}tc").append(self.new_paragraph(text, change))
        return table
