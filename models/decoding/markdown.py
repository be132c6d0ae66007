"""The markdown that every decoder writes. Text is escaped only where it must be: a reader copies the escapes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from html.entities import html5

_LIKE_HTML = re.compile(r"<(?=/?[A-Za-z][\w-]*+(?:\s[^<>]*+)?/?>)|&(?=(#?\w{1,32};))")
# Markdown shows x<y and <jo@example.com> as they are, but within an HTML table they would open a tag.
_OPENS_NO_TAG = re.compile(r'<(?=[A-Za-z/!?])(?!/?[a-z]++(?: [a-z]++="\w*+")*+>)')
# Two marks that would pair up as emphasis, as in 2*3*4 or __init__.
_EMPHASIS = {
    "*": re.compile(r"\*[^\s*](?:[^*]*+(?<!\s))?\*"),
    "_": re.compile(r"(?<!\w)__?[^\W_](?:[^_]|_(?=[^\W_])(?<=[^\W_]_))*+(?<!\s)__?(?!\w)"),
}
# Within a word, as in jo_lee@example.com, it marks nothing.
_OUTER_UNDERSCORE = re.compile(r"(?<![^\W_])_|_(?![^\W_])")
# What would make a quotation of "> 5", a heading of "# of units", and nothing at all of "[1]: Smith".
_BLOCK_MARK = re.compile(r"^(?=>|#{1,6}(?: |$)|\[[^\[\]\n]++\]:)", re.MULTILINE)
_CLOSING_HASHES = re.compile(r"(?<= )(?=#++$)")
# Other shapes, such as ● and ◦, may say which option was chosen.
_BULLET = re.compile(r"[•·‣∙]\s*|[-*]\s+")
_NUMBER = re.compile(r"(\d{1,9})[.)]\s")


@dataclass
class Cell:
    # On one line. Formatting is HTML, which holds in both kinds of table.
    text: str = ""
    header: bool = False
    rows: int = 1
    columns: int = 1

    def html(self) -> str:
        tag = "th" if self.header else "td"
        spans = (f' {name}="{span}"' for name, span in (("rowspan", self.rows), ("colspan", self.columns)) if span != 1)
        return f"<{tag}{''.join(spans)}>{_OPENS_NO_TAG.sub('&lt;', self.text)}</{tag}>"


def literal(text: str) -> str:
    """Printed text such as <Name> must not pass for a tag, which viewers and scorers drop."""

    def escaped(found: re.Match[str]) -> str:
        if found[0] == "<":
            return "&lt;"
        # "AT&T;" names no character.
        return "&amp;" if found[1] in html5 or found[1].startswith("#") else "&"

    return _LIKE_HTML.sub(escaped, text)


def has_emphasis(text: str, marks: str = "*_") -> bool:
    return any(mark in text and _EMPHASIS[mark].search(text) for mark in marks)


def without_emphasis(text: str) -> str:
    """For printed text, whose asterisks and underscores are its own."""
    if has_emphasis(text, "*"):
        text = text.replace("*", "\\*")
    return _OUTER_UNDERSCORE.sub(r"\\_", text) if has_emphasis(text, "_") else text


def paragraph(text: str) -> str:
    return _BLOCK_MARK.sub(r"\\", text)


def prose(text: str) -> str:
    """Printed text outside a table. What lies between dollar signs may be LaTeX, which takes no escapes."""
    text = literal(text)
    return paragraph(text if text.count("$") > 1 else without_emphasis(text))


def heading(text: str, level: int) -> str:
    return "#" * min(max(level, 1), 6) + _CLOSING_HASHES.sub(r"\\", f" {' '.join(text.split())}")


def one_line(text: str) -> str:
    return "<br>".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))


def tick(checked: bool) -> str:
    return "[x]" if checked else "[ ]"


def image(description: str) -> str:
    return f"![{description}]()" if description else ""


def picture_class(name: str) -> str:
    """What Docling's models call a picture, such as bar_chart."""
    return image("" if name == "other" else name.replace("_", " "))


def _backticks(code: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])


def inline_code(code: str) -> str:
    ticks = _backticks(code, 1)
    return f"{ticks} {code} {ticks}" if "`" in code else f"`{code}`"


def code_block(code: str, language: str = "") -> str:
    fence = _backticks(code, 3)
    return f"{fence}{language}\n{code}\n{fence}"


def printed_start(items: Sequence[str]) -> int | None:
    """Where a list starts whose items all bring their own numbers, which go up by one."""
    found = [int(number[1]) for item in items if (number := _NUMBER.match(item))]
    counts_up = len(found) == len(items) > 1 and found == list(range(found[0], found[0] + len(found)))
    return found[0] if counts_up else None


def list_item(text: str, number: str | None = None) -> str:
    """A number is left out only if the text repeats it. "J. Smith" and "2.5 mg" merely look like markers."""
    printed = _NUMBER.match(text)
    if printed and number in (None, printed[1]):
        marker = ""
    elif number is not None:
        marker = "" if text.startswith((f"{number}. ", f"{number}) ", f"({number}) ")) else f"{number}. "
    else:
        bullet = _BULLET.match(text)
        marker, text = "- ", text[bullet.end() if bullet else 0 :]
    return marker + text.replace("\n", "\n" + " " * (len(marker) or 3))


def html_table(rows: Sequence[Sequence[Cell]], separator: str = "\n") -> str:
    return separator.join(
        ["<table>", *(f"<tr>{''.join(cell.html() for cell in row)}</tr>" for row in rows), "</table>"]
    )


def table(rows: Sequence[Sequence[Cell]]) -> str:
    """Pipes where they can say all of it: a plain grid under one row of headers. Otherwise HTML."""
    if not any(rows):
        return ""
    plain = all(
        len(row) == len(rows[0])
        and all(
            cell.rows == cell.columns == 1
            and (cell.header == (number == 0) or not cell.text)
            and "|" not in cell.text
            and "<table>" not in cell.text
            and not has_emphasis(cell.text)
            for cell in row
        )
        for number, row in enumerate(rows)
    )
    if not plain:
        return html_table(rows)
    head, *body = (f"| {' | '.join(cell.text for cell in row)} |" for row in rows)
    return "\n".join([head, "|" + " --- |" * len(rows[0]), *body])
