"""The markdown that every decoder writes. Text gets no backslashes: a reader would copy them into its answers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_LIKE_A_TAG = re.compile(r"<(?=/?[A-Za-z]\w*+(?:\s[^<>]*+)?/?>)")
_BULLET = re.compile(r"[•·●▪◦‣∙]\s*|[-*]\s+")
_NUMBER = re.compile(r"\d{1,9}[.)]\s")
_OTHER_MARKER = re.compile(r"(?:\(\w{1,4}\)|(?:[A-Za-z]|[ivx]{2,4}|[IVX]{2,4})[.)]|\d+(?:\.\d+)+\.?)\s")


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
        return f"<{tag}{''.join(spans)}>{self.text}</{tag}>"


def literal(text: str) -> str:
    """Printed text such as <Name> must not pass for a tag, which viewers and scorers drop."""
    return _LIKE_A_TAG.sub("&lt;", text)


def one_line(text: str) -> str:
    return "<br>".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))


def tick(checked: bool) -> str:
    return "[x]" if checked else "[ ]"


def image(description: str) -> str:
    return f"![{description}]()" if description else ""


def code_block(code: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code}\n{fence}"


def list_item(text: str, number: str | None = None) -> str:
    """A marker that the model read from the page outranks one that we count."""
    if _NUMBER.match(text):
        marker = ""
    elif bullet := _BULLET.match(text):
        marker, text = "- ", text[bullet.end() :]
    else:
        marker = "- " if number is None or _OTHER_MARKER.match(text) else f"{number}. "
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
            for cell in row
        )
        for number, row in enumerate(rows)
    )
    if not plain:
        return html_table(rows)
    head, *body = (f"| {' | '.join(cell.text for cell in row)} |" for row in rows)
    return "\n".join([head, "|" + " --- |" * len(rows[0]), *body])
