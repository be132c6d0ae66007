"""The one table writer. Cells are plain text, and stay text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# Wide enough that a log file never has a wrapped cell.
_LOG_WIDTH = 1000


@dataclass
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = field(default_factory=list)
    # The others hold figures, and are aligned right.
    text_columns: Sequence[int] = (0,)


def printable(text: str) -> str:
    """No file name or model reply may steer the terminal."""
    return _CONTROL.sub("\ufffd", text)


def print_tables(tables: Iterable[Table]) -> None:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = _LOG_WIDTH
    for table in tables:
        grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for index, column in enumerate(table.columns):
            justify = "left" if index in table.text_columns else "right"
            grid.add_column(Text(printable(column)), justify=justify, overflow="fold")  # type: ignore[arg-type]
        for row in table.rows:
            grid.add_row(*(Text(printable(cell)) for cell in row))
        console.print(Text(printable(table.title), style="bold"))
        console.print(grid)
        for note in table.notes:
            console.print(Text(printable(note), style="dim"))
        console.print()
