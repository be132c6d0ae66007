"""HTML, and the tags of DocTags and DocLang. A word in angle brackets that is no tag stays as printed."""

import html
import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cache, lru_cache
from html.entities import html5
from typing import NamedTuple

from parserig.eval.markup.draft import BLOCK, CELL, HIDDEN, LINE, ROW, Draft, Mark, MarkKind, Trace, literal, released
from parserig.eval.markup.symbols import TICKED, UNTICKED
from parserig.models.saved.css import class_decorations, decorations

TAG = re.compile(r"""<(?P<slash>/?)(?P<name>[A-Za-z][\w:-]*+)(?P<rest>(?:\s(?:[^<>"]|"[^"]*+")*+)?+/?)>""")
_ENCLOSED = re.compile(
    r"""<(?: (?P<comment>!--(?:(?!<!--|-->).)*+-->)
           | !\[CDATA\[(?P<data>(?:(?!<!\[|\]\]>).)*+)\]\]>
           | (?i:(?P<name>style|script|title)\b[^<>]*+>(?:(?!</|<(?P=name)).)*+</(?P=name)>)
           | (?i:!doctype|\?xml)[^<>]*+>)""",
    re.VERBOSE | re.DOTALL,
)
_ENTITY = re.compile(r"&#?\w{1,32};")

_TABLES = ("table", "otsl")
_CELLS = ("td", "th", "fcel", "ecel", "lcel", "ucel", "xcel", "ched", "rhed", "srow")
_BLOCKS = """p div li ul ol dl dt dd h1 h2 h3 h4 h5 h6 caption blockquote section article header footer figure
    figcaption pre hr body html text heading list list_item ldiv footnote page_header page_footer page_number
    page_break doclang doctag watermark signature""".split()  # noqa: SIM905
# What an opening and a closing tag show.
_SHOWN = {
    **dict.fromkeys((*_BLOCKS, *_TABLES), (BLOCK, BLOCK)),
    **dict.fromkeys(_CELLS, (CELL, " ")),
    **dict.fromkeys(("tr", "nl"), (ROW, ROW)),
    **dict.fromkeys(("input", "img", "option", "textarea"), (" ", " ")),
    "br": (LINE, LINE),
    "math": ("\\(", "\\)"),
    "checkbox_selected": (TICKED, " "),
    "checkbox_unselected": (UNTICKED, " "),
}
_MARKS: dict[str, tuple[MarkKind, str]] = {
    **dict.fromkeys(("del", "s", "strike"), ("struck", "html")),
    **dict.fromkeys(("ins", "u"), ("inserted", "html")),
    "sup": ("superscript", "html"),
    "sub": ("subscript", "html"),
    "strikethrough": ("struck", "structured"),
    "underline": ("inserted", "structured"),
    "superscript": ("superscript", "structured"),
    "subscript": ("subscript", "structured"),
}
# The attributes that may stand without a value. Any other bare word makes the brackets prose.
_FLAGS = {"checked", "disabled", "readonly", "selected", "required", "multiple", "nowrap", "border", "hidden", "open"}


class _Tag(NamedTuple):
    name: str
    is_closing: bool
    is_empty: bool
    attributes: Mapping[str, str]
    # Whether it is markup even where nothing closes it.
    is_sure: bool
    shown: str


@lru_cache(maxsize=4096)
def attributes_of(tag: str) -> dict[str, str]:
    if not (found := TAG.match(tag)) or not found["rest"].strip(" /"):
        return {}
    from lxml import etree

    rest = found["rest"].replace(HIDDEN, "").encode(errors="replace")
    root = etree.fromstring(b"<p" + rest + b">", etree.HTMLParser(encoding="utf-8", huge_tree=True))
    element = None if root is None else root.find(".//p")
    return {} if element is None else {str(name): str(value) for name, value in element.items()}


@cache
def _html_names() -> frozenset[str]:
    from lxml.html import defs

    return frozenset(defs.tags)


def _content(name: str, attributes: Mapping[str, str]) -> str:
    """What a field holds or a picture is said to show."""
    if name == "img":
        return attributes.get("alt", "")
    kind = attributes.get("type", "").lower()
    if kind in ("checkbox", "radio"):
        return TICKED if attributes.get("checked", "false").lower() != "false" else UNTICKED
    return "" if kind == "hidden" else attributes.get("value", "")


@lru_cache(maxsize=4096)
def _read_tag(written: str) -> _Tag | None:
    """None for prose, such as <Signature on file>."""
    found = TAG.match(written)
    assert found
    name, attributes = found["name"].lower(), attributes_of(released(written))
    if "=" not in found["rest"] and not attributes.keys() <= _FLAGS:
        return None
    is_closing, is_empty = bool(found["slash"]), written.endswith("/>")
    is_sure = (
        is_closing
        or is_empty
        or bool(attributes)
        or name.startswith("loc_")
        # <Address> is a placeholder.
        or (
            not (len(name) > 2 and found["name"].istitle())
            and (name in _SHOWN or name in _MARKS or name in _html_names())
        )
    )
    shown = _SHOWN.get(name, ("", ""))[is_closing]
    if name in ("input", "img") and (content := " ".join(_content(name, attributes).split())):
        # Where the source has it, so that offsets lead there.
        place = max(1, written.rfind(content, 0, -1))
        shown = f"{' '.ljust(place, HIDDEN)}{literal(content)} "[: len(written)]
    return _Tag(name, is_closing, is_empty, attributes, is_sure, shown.ljust(len(written), HIDDEN))


class _Tags:
    """Follows which elements are open, in the order of the tags."""

    def __init__(self, draft: Draft, classes: Mapping[str, set[str]]) -> None:
        self._draft, self._classes = draft, classes
        self._closed = {name.lower() for name in re.findall(r"</([\w:-]++)", draft.text)}
        self._last_table_end = max(draft.text.rfind(end) for end in ("</table", "</TABLE", "</otsl"))
        # By name: where each open element's text starts, and its mark if it has one.
        self.open: dict[str, list[tuple[int, tuple[MarkKind, str] | None]]] = defaultdict(list)
        self._table_starts: list[int] = []
        self.tables: list[tuple[int, int]] = []

    def _mark_of(self, tag: _Tag) -> tuple[MarkKind, str] | None:
        own = _MARKS.get(tag.name)
        if not tag.attributes or (own and own[0] == "struck"):
            return own
        styles = decorations(tag.attributes.get("style", ""))
        styles.update(*(self._classes.get(name, ()) for name in tag.attributes.get("class", "").split()))
        return ("struck", "css") if "line-through" in styles else own or (("inserted", "css") if styles else None)

    def _follow_marks(self, tag: _Tag, start: int, end: int) -> None:
        if tag.is_closing:
            if self.open[tag.name]:
                first, mark = self.open[tag.name].pop()
                if mark:
                    self._draft.marks.append(Mark(first, start, *mark))
        elif tag.name == "img":
            self._draft.marks.append(Mark(start, end, "image", "html"))
        elif not tag.is_empty:
            self.open[tag.name].append((end, self._mark_of(tag)))

    def _block(self, tag: _Tag, start: int) -> str:
        """Inside a table, a paragraph or another table only starts a line."""
        is_nested = bool(self._table_starts)
        if tag.name in _TABLES and tag.is_closing and is_nested:
            first = self._table_starts.pop()
            if not (is_nested := bool(self._table_starts)):
                self.tables.append((first, start))
        elif tag.name in _TABLES and not tag.is_closing and start < self._last_table_end:
            self._table_starts.append(start)
        if is_nested and tag.name != "caption":
            return LINE + tag.shown[1:]
        if not tag.is_closing and tag.name in ("li", "list_item", "heading", "h1", "h2", "h3", "h4", "h5", "h6"):
            self._draft.kinds[start] = "heading" if tag.name.startswith("h") else "item"
        return tag.shown

    def shown(self, found: re.Match[str]) -> str:
        tag, (start, end) = _read_tag(found[0]), found.span()
        if tag is None or not (tag.is_sure or tag.name in self._closed):
            return found[0]
        if found.string[start - 1] == "\\" and not tag.shown[0].isspace():
            return found[0]
        if tag.attributes:
            self._draft.traces.append(Trace(start, end, "tag"))
        self._follow_marks(tag, start, end)
        return self._block(tag, start) if tag.shown[0] == BLOCK else tag.shown


def read_tags(draft: Draft) -> None:
    def enclosed(found: re.Match[str]) -> str:
        if found["comment"]:
            draft.traces.append(Trace(*found.span(), "comment"))
        return HIDDEN * len("<![CDATA[") + literal(found["data"]) if found["data"] else ""

    if "<" not in draft.text:
        return
    classes = class_decorations(draft.text) if "decoration" in draft.text else {}
    draft.rewrite(_ENCLOSED, enclosed)
    tags = _Tags(draft, classes)
    draft.text = TAG.sub(tags.shown, draft.text)
    draft.unclosed += [Mark(start, start, *mark) for stack in tags.open.values() for start, mark in stack if mark]
    # The lines of a table's source are not Markdown's.
    draft.replace((start, end, draft.text[start:end].replace("\n", LINE)) for start, end in tags.tables)


def without_entities(text: str) -> str:
    def shown(entity: re.Match[str]) -> str:
        # `unescape` would find the entity &not in "&notes;".
        if entity[0][1] != "#" and entity[0][1:] not in html5:
            return entity[0]
        character = re.sub(r"[\0-\x20]", " ", html.unescape(entity[0]))
        return literal(character).ljust(len(entity[0]), HIDDEN)

    return _ENTITY.sub(shown, text) if "&" in text else text


def read_entities(draft: Draft) -> None:
    draft.text = without_entities(draft.text)
