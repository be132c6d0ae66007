"""OTSL, the table notation of Docling's and Paddle's models: one token for each position of the grid."""

import re

from parserig.models.decoding import markdown
from parserig.models.decoding.markdown import Cell

TOKEN = re.compile(r"<(fcel|ecel|ched|rhed|srow|lcel|ucel|xcel|nl)>")
_HEADERS = ("ched", "rhed", "srow")


def otsl_to_markdown(otsl: str) -> str:
    before, *pieces = TOKEN.split(otsl)
    rows: list[list[Cell]] = [[]]
    # The cell that covers each position of the row above, and of this one.
    above: list[Cell] = []
    covering: list[Cell] = []
    for token, content in zip(pieces[::2], pieces[1::2], strict=True):
        text = markdown.one_line(markdown.literal(content))
        if token == "nl":
            above, covering = covering, []
            rows.append([])
            if not text:
                continue
        over = above[len(covering)] if len(covering) < len(above) else None
        left = covering[-1] if covering else None
        # A join with text of its own, or with nothing to join, is kept as a cell.
        if not text and token in ("ucel", "xcel") and over:
            cell = over
            cell.rows += over is not left
        elif not text and token in ("lcel", "xcel") and left and (left is over or left.rows == 1):
            cell = left
            cell.columns += left is not over
        else:
            cell = Cell(text, token in _HEADERS)
            rows[-1].append(cell)
        covering.append(cell)
    if not covering:
        rows.pop()
    return "\n\n".join(filter(None, (markdown.literal(before.strip()), markdown.table(rows))))
