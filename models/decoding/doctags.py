"""DocTags, the reply format of Docling's models: labelled elements, each led by four `loc` tokens."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from parserig.core.parses import Page
from parserig.models.decoding import markdown, otsl

GRID = (500, 500)

_TAG = re.compile(r"<(/?)([\w#+|]++)>")
_CUT_TAG = re.compile(r"</?[a-z_0-9]*+\Z")
_NUMBERED = re.compile(r"(loc|link|key|value|section_header_level)_([0-9]{1,6})")
_IGNORED = ("doctag", "page_break", "end_of_utterance", "|end_of_text|")
_LISTS = ("ordered_list", "unordered_list")
_PICTURES = ("picture", "chart")
_NOTES = ("caption", "footnote")
_INLINE_MARKS = {"text": "", "code": "`", "formula": "$"}


@dataclass
class _Field:
    """A key or a value. Links name the fields that answer it."""

    number: int
    pieces: list[str] = field(default_factory=list)
    links: list[int] = field(default_factory=list)


@dataclass
class _Item:
    # Empty for text outside any element.
    label: str
    # A heading's level, or an item's place in an ordered list.
    number: int | None = None
    corners: list[int] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)
    # A picture's class, or the language of code.
    kind: str = ""
    fields: list[_Field] = field(default_factory=list)
    has_text: bool = False

    def write(self, text: str) -> None:
        self.has_text |= bool(text.strip())
        (self.fields[-1].pieces if self.fields else self.pieces).append(text)


def _items(reply: str, labels: Mapping[str, str]) -> list[_Item]:
    """One pass with no stack, so that a missing end tag costs nothing."""
    reply = _CUT_TAG.sub("", reply.removeprefix("Assistant:"))
    item = _Item("")
    items = [item]
    ordered: list[list[_Item]] = []
    host: _Item | None = None
    # For each open list, its items if it is ordered.
    lists: list[list[_Item] | None] = []
    position = 0
    for tag in _TAG.finditer(reply):
        item.write(reply[position : tag.start()])
        position, closes = tag.end(), bool(tag[1])
        numbered = _NUMBERED.fullmatch(tag[2])
        name, number = (numbered[1], int(numbered[2])) if numbered else (tag[2], None)
        name = "section_header" if name == "section_header_level" else name
        if name in _IGNORED:
            continue
        if number is not None and name != "section_header":
            if name == "loc":
                item.corners.append(number)
            elif name == "link" and item.fields:
                item.fields[-1].links.append(number)
            elif name != "link" and not closes:
                item.fields.append(_Field(number))
        elif otsl.TOKEN.fullmatch(tag[0]):
            item.write(tag[0])
        elif name in _LISTS and closes:
            del lists[-1:]
        elif name == "ordered_list":
            ordered.append([])
            lists.append(ordered[-1])
        elif name in _LISTS:
            lists.append(None)
        elif item.label == "inline" and name in _INLINE_MARKS:
            item.write(f"{_INLINE_MARKS[name]} " if closes else _INLINE_MARKS[name])
        elif closes and (name in labels or name == item.label):
            item, host = (host, None) if host and name in _NOTES else (_Item(""), None)
            if not item.label:
                items.append(item)
        elif not closes and _names_a_kind(name, item) and not reply.startswith("<loc_", position):
            item.kind = name.strip("_")
        elif not closes and (name in labels or reply.startswith("<loc_", position)):
            host = item if name in _NOTES and item.label in ("otsl", "code", *_PICTURES) else None
            item = _Item(name, number)
            items.append(item)
            if name == "list_item" and lists and (members := lists[-1]) is not None:
                members.append(item)
        elif name != "smiles":
            item.write(tag[0])
    item.write(reply[position:])
    for members in ordered:
        start = markdown.printed_start(["".join(each.pieces).strip() for each in members])
        for place, each in enumerate(members, start=start or 1):
            each.number = place
    return items


def _names_a_kind(name: str, item: _Item) -> bool:
    """It comes before the text. Further on, such a word is printed, as <_Tp_> is in C++."""
    if item.label != "inline" and item.has_text:
        return False
    if item.label in ("code", "inline"):
        return name.startswith("_") and name.endswith("_")
    return item.label in _PICTURES and name not in (*_NOTES, "otsl", "smiles")


def _field_lines(fields: list[_Field]) -> Iterator[str]:
    """Each field once, with those that it links to on its line."""
    places = {each.number: place for place, each in enumerate(fields)}
    linked = {places.get(link) for each in fields for link in each.links}
    written: set[int] = set()
    for first in sorted(range(len(fields)), key=lambda place: place in linked):
        line, waiting = [], [first]
        while waiting:
            place = waiting.pop()
            if place not in written:
                written.add(place)
                line.append("".join(fields[place].pieces).strip())
                waiting += (places[link] for link in reversed(fields[place].links) if link in places)
        yield " ".join(filter(None, line))


def _markdown(item: _Item) -> str:
    source = "\n".join(filter(None, ("".join(item.pieces).strip(), *_field_lines(item.fields))))
    if item.label == "code":
        return source and markdown.code_block(source, "" if item.kind == "unknown" else item.kind.lower())
    if item.label in ("formula", "inline") or otsl.TOKEN.search(source):
        text = otsl.otsl_to_markdown(source)
    else:
        text = markdown.prose(source)
    match item.label:
        case "picture" | "chart":
            return "\n\n".join(filter(None, (markdown.picture_class(item.kind), text)))
        case "checkbox_selected" | "checkbox_unselected":
            return f"{markdown.tick(item.label == 'checkbox_selected')} {text}".strip()
        case "title" if text:
            return markdown.heading(text, 1)
        case "section_header" if text:
            return markdown.heading(text, (item.number or 1) + 1)
        case "list_item" if text or item.number is not None:
            return markdown.list_item(text, None if item.number is None else str(item.number)).rstrip()
        case "formula" if text:
            return f"$${text}$$"
    return text


def fill_from_doctags(reply: str, page: Page, labels: Mapping[str, str]) -> None:
    written = [(item, _markdown(item)) for item in _items(reply, labels)]
    page.markdown = "\n\n".join(text for _, text in written if text)
    # Further `loc` tokens belong to cells and fields.
    found = ((item.label, item.corners[:4], text) for item, text in written if item.label or item.corners)
    page.add_blocks(found, GRID, labels)
