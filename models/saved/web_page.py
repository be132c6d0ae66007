"""A whole HTML file, which unlike a model's reply has a head, scripts, comments and a style sheet."""

from collections.abc import Mapping
from html import escape

from lxml import etree

from parserig.models.decoding.drafts import UnreadableError
from parserig.models.decoding.html import html_to_markdown
from parserig.models.decoding.html_tree import BLOCKS, MATHML
from parserig.models.decoding.text import storable
from parserig.models.saved.css import class_decorations, decorations

_MAX_DEPTH = 1000
_UNSHOWN = ("script", "style", "title", "template", "annotation")
_VOID = ("br", "hr", "img", "input")
_INLINE = ("a", "b", "strong", "i", "em", "u", "ins", "del", "s", "strike", "sup", "sub", "code", "math")
_KEPT = {*BLOCKS, *MATHML, *_VOID, *_INLINE, "select", "option", "textarea"}
_MORE_BLOCKS = ("nav", "address", "details", "summary", "hgroup", "page_number", "page_header", "page_footer")
_ATTRIBUTES = ("alt", "href", "type", "value", "checked", "selected", "rowspan", "colspan", "start", "display", "class")


class _Simplifier:
    """A parser's target. It writes the page again in the tags that the shared decoder knows."""

    def __init__(self, classes: Mapping[str, set[str]]) -> None:
        self._classes = classes
        self._pieces: list[str] = []
        self._opened: list[str] = []
        self._unshown = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._opened) > _MAX_DEPTH:
            raise UnreadableError(f"its tags are nested more than {_MAX_DEPTH} deep")
        self._unshown += tag in _UNSHOWN
        words = decorations(attributes.get("style", "")).union(
            *(self._classes.get(name, ()) for name in attributes.get("class", "").split())
        )
        name = tag if tag in _KEPT else "div" if tag in _MORE_BLOCKS else "span" if words else ""
        name = "" if self._unshown else name
        self._opened.append(name)
        if name:
            kept = "".join(f' {key}="{escape(attributes[key])}"' for key in _ATTRIBUTES if key in attributes)
            self._pieces.append(f'<{name}{kept} style="text-decoration: {" ".join(sorted(words))}">')

    def end(self, tag: str) -> None:
        self._unshown -= tag in _UNSHOWN
        if (name := self._opened.pop()) and name not in _VOID:
            self._pieces.append(f"</{name}>")

    def data(self, text: str) -> None:
        if not self._unshown:
            self._pieces.append(escape(text, quote=False))

    def close(self) -> str:
        return "".join(self._pieces)


def web_page_to_markdown(html: str) -> str:
    # The stubs ask for `comment` and for bytes; lxml needs neither of a target.
    parser = etree.HTMLParser(target=_Simplifier(class_decorations(html)), huge_tree=True)  # type: ignore[arg-type]
    parser.feed(f"<html>{storable(html)}")
    return html_to_markdown(str(parser.close()))
