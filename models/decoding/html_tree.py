"""A model's HTML as a tree. An HTML parser alone would drop text that looks like a tag, or that lies too deep."""

import re
from collections.abc import Iterator, Mapping

from lxml import etree
from lxml.html import defs

from parserig.models.decoding.text import storable

Element = etree._Element

MAX_DEPTH = 64
BLOCKS = {
    *("div", "p", "pre", "h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "li", "dl", "dt", "dd", "blockquote"),
    *("table", "caption", "thead", "tbody", "tfoot", "tr", "td", "th", "figure", "figcaption", "center"),
    *("section", "article", "header", "footer", "main", "aside", "form", "fieldset", "legend"),
}
_VOID = {"br", "hr", "img", "input", "col", "wbr"}
_INLINE = {
    *("a", "b", "strong", "i", "em", "u", "ins", "del", "s", "strike", "sup", "sub", "span", "small", "big"),
    *("font", "mark", "code", "math", "chem", "label", "select", "option", "textarea", "colgroup"),
}
_WRAPPERS = {"html", "head", "body"}
_KNOWN = BLOCKS | _VOID | _INLINE | _WRAPPERS
MATHML = {
    *("mi", "mn", "mo", "ms", "mtext", "mspace", "mrow", "mstyle", "mpadded", "menclose", "mfenced", "semantics"),
    *("msup", "msub", "msubsup", "mover", "munder", "munderover", "mfrac", "msqrt", "mroot", "mtable", "mtr", "mtd"),
    "annotation",
}
_IN_MATH = MATHML | _INLINE
# The rest of HTML. Unless it is closed, <address> or <time> is a printed placeholder.
_RARE = {name: "div" if name in defs.block_tags else "span" for name in defs.tags - _KNOWN}

_TAG = re.compile(
    r"""<(/?)([a-z][a-z0-9]*+)(?:\s*+[\w:-]++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s<>"']++))?){0,20}+\s*+/?>""",
    re.IGNORECASE,
)
# With stray quotes, as in alt="a 5" nail".
_UNTIDY_TAG = re.compile(r"""<()([a-z][a-z0-9]*+)\s++[\w-]++=[^<>]*+>""", re.IGNORECASE)
_CLOSING_TAG = re.compile(r"</([a-z][a-z0-9]*+)\s*+>", re.IGNORECASE)
_CUT_TAG = re.compile(r"</?([a-z0-9]*+)(\s[^<>]*+)?\Z")
_CUT_DESCRIPTION = re.compile(r'\balt="([^"]*+)')
_ATTRIBUTE = re.compile(r"[a-z][a-z-]*")


class _Builder:
    """A parser's target. lxml's own would walk the whole tree after each piece that it is fed."""

    def __init__(self) -> None:
        self.opened: list[str] = []
        self._tree = etree.TreeBuilder()

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self.opened.append(tag)
        self._tree.start(tag, {key: storable(value) for key, value in attributes.items() if _ATTRIBUTE.fullmatch(key)})

    def end(self, tag: str) -> None:
        self._tree.end(self.opened.pop())

    def data(self, text: str) -> None:
        # An entity can name any character.
        self._tree.data(storable(text))

    def close(self) -> Element:
        while self.opened:
            self.end(self.opened[-1])
        return self._tree.close()


def _without_cut_tag(html: str) -> str:
    cut = _CUT_TAG.search(html)
    if not cut or not (cut[1] in _KNOWN if cut[2] else any(name.startswith(cut[1]) for name in _KNOWN)):
        return html
    description = _CUT_DESCRIPTION.search(cut[0])
    return html[: cut.start()] + (f'<img alt="{description[1]}">' if description else "")


def _closed_in_formula(html: str, start: int) -> tuple[set[str], int]:
    """The tags that are closed within the formula, and where it ends: at its block's end, if it was left open."""
    names: set[str] = set()
    for tag in _CLOSING_TAG.finditer(html, start):
        if (name := tag[1].lower()) == "math" or name in BLOCKS:
            return names, tag.start()
        names.add(name)
    return names, len(html)


def _tokens(html: str) -> Iterator[tuple[str, str, bool]]:
    """Each is (source, tag name or "", whether it closes). Any other `<` is text, as in the formula a<b and c>d."""
    rare = _RARE.keys() & {name.lower() for name in _CLOSING_TAG.findall(html)}
    position, formula_end, closed = 0, 0, set[str]()
    while (start := html.find("<", position)) >= 0:
        yield html[position:start], "", False
        tag = _TAG.match(html, start) or _UNTIDY_TAG.match(html, start)
        name, closes = (tag[2].lower(), bool(tag[1])) if tag else ("", False)
        if start < formula_end:
            is_tag = name in ("br", "input", "mspace", "sup", "sub") or (name in _IN_MATH and name in closed)
        else:
            is_tag = name in _KNOWN or name in rare
        if tag and is_tag:
            position = tag.end()
            if name == "math" and not closes and not tag[0].endswith("/>"):
                closed, formula_end = _closed_in_formula(html, position)
            yield tag[0], name, closes
        else:
            position = start + 1
            yield "&lt;", "", False
    yield html[position:], "", False


def parse_html(html: str) -> Element:
    """The body of any text. Tags that a cut-off reply leaves open are closed."""
    builder = _Builder()
    # The stubs ask for `comment` and for bytes; lxml needs neither of a target.
    parser = etree.HTMLParser(target=builder, huge_tree=True)  # type: ignore[arg-type]
    parser.feed("<html><body>")
    opened = builder.opened
    for source, name, closes in _tokens(_without_cut_tag(storable(html))):
        if name in _WRAPPERS or not source:
            continue
        if name == "textarea":
            # Left open, it would turn the rest of the page into its text.
            source = "</span> " if closes else " <span>"
        elif name in _RARE:
            # In code, it is what the page shows.
            is_code = "pre" in opened or "code" in opened
            source = source.replace("<", "&lt;") if is_code else f"<{'/' * closes}{_RARE[name]}>"
        if name and name not in _VOID and not closes and len(opened) >= MAX_DEPTH:
            source = " "
        elif name == "div" and closes and "div" in opened:
            # libxml2 ignores this tag inside a table that was left open, and later blocks would join the table.
            inner = opened[::-1]
            source = "".join(f"</{tag}>" for tag in inner[: inner.index("div") + 1])
        parser.feed(source)
    body: Element = parser.close()[0]
    return body
