"""HTML to markdown, keeping all that the model read: ticks, field values, strikes, maths, descriptions, spans."""

import re
from collections.abc import Iterable, Iterator

from parserig.models.decoding import markdown
from parserig.models.decoding.formulas import formula
from parserig.models.decoding.html_tree import BLOCKS, Element, parse_html
from parserig.models.decoding.markdown import Cell

# The formatting that each tag stands for. Those without a markdown mark stay HTML.
_FORMATS = {"strong": "b", "em": "i", "s": "del", "strike": "del"} | {
    tag: tag for tag in ("b", "i", "del", "u", "ins", "sup", "sub", "code")
}
_MARKS = {"b": "**", "i": "*", "del": "~~"}
_STYLES = {"line-through": "del", "underline": "u"}
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_ROMAN = ((100, "c"), (90, "xc"), (50, "l"), (40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i"))
_NO_MARKERS = re.compile(r"list-style(?:-type)?\s*:\s*none", re.IGNORECASE)
# Stands for a printed asterisk until its whole paragraph is known. The tree holds no control characters.
_ASTERISK = "\x01"
_WITHIN_A_WORD = re.compile(rf"\w{_ASTERISK}+\w")
_SPACES = re.compile(r"[ \t\r\n\f]+")

# The formats in force around an element, and "cell" within a table.
Context = frozenset[str]


class _Flow:
    """Collects running text and finished blocks, in order."""

    def __init__(self, in_cell: bool) -> None:
        self._in_cell = in_cell
        self._blocks: list[str] = []
        self._running: list[str] = []

    def add(self, text: str) -> None:
        self._running.append(text)

    def add_block(self, block: str) -> None:
        lines = (_SPACES.sub(" ", line).strip() for line in "".join(self._running).split("\n"))
        text = "\n".join(filter(None, lines))
        self._blocks += filter(None, (text if self._in_cell else markdown.paragraph(text), block))
        self._running = []

    def blocks(self) -> list[str]:
        self.add_block("")
        return self._blocks


def html_to_markdown(html: str) -> str:
    return to_markdown(parse_html(html))


def to_markdown(element: Element) -> str:
    return "\n\n".join(map(_with_asterisks, _content(element, frozenset()).split("\n\n")))


def _with_asterisks(paragraph: str) -> str:
    """They are escaped if they would pair up with each other, or with a mark of ours."""
    if _ASTERISK not in paragraph:
        return paragraph
    printed = paragraph.replace("*", "").replace(_ASTERISK, "*")
    pairs_up = markdown.has_emphasis(printed, "*") or ("*" in paragraph and _WITHIN_A_WORD.search(paragraph))
    return paragraph.replace(_ASTERISK, "\\*" if pairs_up else "*")


def _blocks(element: Element, context: Context) -> list[str]:
    flow = _Flow("cell" in context)
    _write_children(element, context, flow)
    return flow.blocks()


def _content(element: Element, context: Context) -> str:
    return "\n\n".join(_blocks(element, context))


def _tight(blocks: Iterable[str]) -> str:
    """As in a list, with no blank line between them, but after a table, which only a blank line ends."""
    return "".join(
        block + ("\n\n" if block.endswith(("</table>", " |")) else "\n") for block in blocks if block
    ).rstrip()


def _formats(element: Element) -> list[str]:
    style = element.get("style", "").lower()
    styled = [name for word, name in _STYLES.items() if word in style]
    return [_FORMATS[element.tag], *styled] if element.tag in _FORMATS else styled


def _marked(text: str, formats: list[str], context: Context) -> str:
    """Markdown's marks hold only on one line, and only when they touch the text."""
    for name in dict.fromkeys(formats):
        mark = None if "cell" in context else _MARKS.get(name)
        opening, closing = (mark, mark) if mark else (f"<{name}>", f"</{name}>")
        text = "\n".join(
            line.replace(core, f"{opening}{core}{closing}", 1) if (core := line.strip()) else line
            for line in text.split("\n")
        )
    return text


def _write_children(element: Element, context: Context, flow: _Flow) -> None:
    """Formats that span blocks are handed down, and go around each stretch of running text."""
    context |= frozenset(_formats(element))
    formats = sorted(context - {"cell"})
    inside = context & {"cell"}
    running = [_text(element.text, context)]
    for child in element:
        if _holds_blocks(child):
            flow.add(_marked("".join(running), formats, inside))
            running = []
            if _is_block(child):
                flow.add_block(_block(child, context))
            else:
                _write_children(child, context, flow)
        else:
            running.append(_inline(child, context))
        running.append(_text(child.tail, context))
    flow.add(_marked("".join(running), formats, inside))


def _is_block(element: Element) -> bool:
    return element.tag in BLOCKS or element.tag == "hr" or (element.tag == "math" and element.get("display") == "block")


def _holds_blocks(element: Element) -> bool:
    return any(map(_is_block, element.iter()))


def _text(text: str | None, context: Context) -> str:
    """A table whose text would need escapes is written as HTML, which needs none."""
    text = markdown.literal(_SPACES.sub(" ", text or ""))
    return text if "cell" in context else markdown.without_emphasis(text.replace("*", _ASTERISK))


def _verbatim(element: Element) -> str:
    inner = (("\n" if child.tag == "br" else _verbatim(child)) + (child.tail or "") for child in element)
    return (element.text or "") + "".join(inner)


def _is_set(element: Element, attribute: str) -> bool:
    return element.get(attribute, "false").lower() != "false"


def _inline(element: Element, context: Context) -> str:
    formats = [name for name in _formats(element) if name not in context]
    inner = context | frozenset(formats)
    if element.tag == "math":
        latex = formula(element)
        return _marked(latex and f"${latex}$", formats, context)
    code = _SPACES.sub(" ", element.text or "") if element.tag in ("code", "chem") and not len(element) else ""
    if code.strip() and "cell" not in context:
        # Backticks show escapes and marks as they are, so code with tags in it stays HTML.
        spanned = code.replace(code.strip(), markdown.inline_code(code.strip()), 1)
        return _marked(spanned, [name for name in formats if name != "code"], context)
    text = _text(element.text, inner) + "".join(_inline(child, inner) + _text(child.tail, inner) for child in element)
    match element.tag:
        case "br":
            return "\n"
        case "img":
            text = f" {markdown.image(_text(element.get('alt'), inner).strip())} "
        case "input" if element.get("type", "").lower() in ("checkbox", "radio"):
            value = _text(element.get("value"), inner)
            text = f" {markdown.tick(_is_set(element, 'checked'))} {'' if value == 'on' else value} "
        case "input":
            value = _text(element.get("value"), inner)
            text = f" {markdown.tick(True) if _is_set(element, 'checked') else ''} {value} "
        case "option":
            text = f" {markdown.tick(_is_set(element, 'selected'))} {text} "
        case "a" if (target := _text(element.get("href"), inner)) and not target.startswith("#") and target != text:
            text = f"[{text}]({target})"
    return _marked(text, formats, context)


def _block(element: Element, context: Context) -> str:
    match element.tag:
        case "hr":
            return "---"
        case "math":
            latex = formula(element)
            return latex and _marked(f"$${latex}$$", sorted(context - {"cell"}), context)
        case "pre" if not context and all(each.tag in ("pre", "code", "br") for each in element.iter()):
            code = _verbatim(element).strip("\n")
            classes = " ".join(each.get("class", "") for each in element.iter())
            language = re.search(r"(?<=language-)\w+|mermaid", classes)
            return markdown.code_block(code, language[0] if language else "") if code.strip() else ""
        case "table":
            return _table(element, context)
        case "ul" | "ol":
            return _tight(_list_lines(element, context | frozenset(_formats(element))))
    content = _content(element, context)
    if content and element.tag in _HEADINGS and "cell" not in context:
        return markdown.heading(content, _HEADINGS[element.tag])
    return content


def _whole_number(element: Element, attribute: str, default: int) -> int:
    value = element.get(attribute, "").strip()
    return int(value) if value.isdecimal() and len(value) < 7 else default


def _numeral(number: int, kind: str) -> str:
    numeral = ""
    if kind in ("a", "A") and 0 < number <= 26:
        numeral = chr(ord("a") + number - 1)
    elif kind in ("i", "I") and number < 400:
        for value, letters in _ROMAN:
            count, number = divmod(number, value)
            numeral += letters * count
    return (numeral.upper() if kind.isupper() else numeral) or str(number)


def _loose(text: str | None, context: Context) -> str:
    return _marked(_text(text, context).strip(), sorted(context - {"cell"}), context)


def _alone(element: Element, context: Context) -> str:
    """An element that stands where a list allows only items, or a table only rows."""
    if _is_block(element):
        return _block(element, context)
    return _content(element, context) if _holds_blocks(element) else _inline(element, context & {"cell"}).strip()


def _list_lines(element: Element, context: Context) -> Iterator[str]:
    numbered = element.tag == "ol" and not _NO_MARKERS.search(element.get("style", ""))
    items = {child: _tight(_blocks(child, context)) for child in element if child.tag == "li"}
    number = markdown.printed_start(list(items.values())) or _whole_number(element, "start", 1)
    yield _loose(element.text, context)
    for child in element:
        if child.tag == "li":
            number = _whole_number(child, "value", number)
            if content := items[child]:
                is_shown = numbered and not _NO_MARKERS.search(child.get("style", ""))
                yield markdown.list_item(content, _numeral(number, element.get("type", "1")) if is_shown else None)
            number += 1
        elif content := _alone(child, context):
            yield "  " + content.replace("\n", "\n  ")
        yield _loose(child.tail, context)


def _table(element: Element, context: Context) -> str:
    rows: list[list[Cell]] = []
    # The caption, and whatever else lies outside the cells.
    outside: list[str] = []

    def collect(parent: Element, around: Context) -> None:
        around |= frozenset(_formats(parent))
        outside.append(_loose(parent.text, around))
        for child in parent:
            if child.tag in ("td", "th"):
                if not rows:
                    rows.append([])
                text = markdown.one_line(_content(child, around | {"cell"}))
                spans = (_whole_number(child, name, 1) for name in ("rowspan", "colspan"))
                rows[-1].append(Cell(text, child.tag == "th", *spans))
            elif child.tag == "tr":
                rows.append([])
                collect(child, around)
            elif child.tag != "table" and next(child.iter("tr", "td", "th"), None) is not None:
                collect(child, around)
            else:
                outside.append(_alone(child, around))
            outside.append(_loose(child.tail, around))

    collect(element, context)
    grid = markdown.html_table(rows, separator="") if "cell" in context else markdown.table(rows)
    return "\n\n".join(filter(None, (*outside, grid)))
