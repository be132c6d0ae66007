"""The one table writer: terminal, Markdown, CSV and LaTeX. Cells are plain text, and stay text."""

import csv
import io
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKDOWN_MARK = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")
# Wide enough that a log file never has a wrapped cell.
_LOG_WIDTH = 1000


class Estimate(NamedTuple):
    value: str
    low: str
    high: str

    def __str__(self) -> str:
        return f"{self.value} [{self.low}, {self.high}]"


Cell = str | Estimate


@dataclass
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()
    # The others hold figures that we wrote, and are aligned right.
    text_columns: Sequence[int] = (0,)

    @property
    def alignment(self) -> list[Literal["left", "right"]]:
        return ["left" if index in self.text_columns else "right" for index in range(len(self.columns))]


def printable(text: str) -> str:
    """No file name or model reply may steer the terminal."""
    return _CONTROL.sub("\ufffd", text)


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())


def _print_terminal(table: Table) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table as Grid
    from rich.text import Text

    console = Console(highlight=False, width=None if sys.stdout.isatty() else _LOG_WIDTH)

    def grid(stacked: bool) -> Grid:
        built = Grid(
            box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, padding=(0, 1 - stacked)
        )
        for column, justify in zip(table.columns, table.alignment, strict=True):
            built.add_column(Text(printable(column)), justify=justify, overflow="fold")
        for row in table.rows:
            cells = (str(cell).replace(" ", "\n", stacked and isinstance(cell, Estimate)) for cell in row)
            built.add_row(*(Text(printable(cell)) for cell in cells))
        return built

    # In a narrow window each interval goes under its figure, so that no figure is broken.
    wide = grid(stacked=False)
    fits = console.measure(wide, options=console.options.update_width(_LOG_WIDTH)).maximum <= console.width
    console.print(Text(printable(table.title), style="bold"), wide if fits else grid(stacked=True))
    for note in table.notes:
        console.print(Text(printable(note), style="dim"))
    console.print()


def _tabulated(table: Table, style: str, escape: Callable[[str], str]) -> str:
    from tabulate import tabulate

    rows = [
        [
            escape(str(cell)) if index in table.text_columns or style != "pipe" else str(cell)
            for index, cell in enumerate(row)
        ]
        for row in table.rows
    ]
    alignment = table.alignment if rows else None
    return tabulate(rows, list(map(escape, table.columns)), style, disable_numparse=True, colalign=alignment)


def _markdown(table: Table) -> str:
    def escape(text: str) -> str:
        return _MARKDOWN_MARK.sub(r"\\\g<0>", _one_line(text))

    parts = f"### {escape(table.title)}", _tabulated(table, "pipe", escape), *map(escape, table.notes)
    return "\n\n".join(parts) + "\n\n"


def _latex(table: Table) -> str:
    from pylatexenc.latexencode import unicode_to_latex

    def escape(text: str) -> str:
        encoded: str = unicode_to_latex(_one_line(text), unknown_char_warning=False)
        # After a row's closing \\, a bracket or a star would be read as its argument.
        return "{}" * encoded.startswith(("[", "*")) + encoded

    notes = [rf"\par{{\footnotesize {escape(note)}}}" for note in table.notes]
    caption = rf"\caption{{{escape(table.title)}}}"
    body = _tabulated(table, "latex_raw", escape)
    return "\n".join([r"\begin{table}[ht]", r"\centering", caption, body, *notes, r"\end{table}", "", ""])


def _csv(table: Table) -> str:
    def inert(text: str) -> str:
        """A spreadsheet runs a cell that starts like a formula."""
        line = _one_line(text)
        return f"'{line}" if line.startswith(("=", "+", "-", "@")) else line

    has_interval = [any(isinstance(row[index], Estimate) for row in table.rows) for index in range(len(table.columns))]
    header = []
    for column, wide in zip(table.columns, has_interval, strict=True):
        header += [inert(column + suffix) for suffix in (("", " low", " high") if wide else ("",))]
    writer = csv.writer(written := io.StringIO(), lineterminator="\n")
    writer.writerows([[inert(table.title)], header])
    for row in table.rows:
        cells: list[str] = []
        for index, cell in enumerate(row):
            if isinstance(cell, Estimate):
                cells += cell
            else:
                cells += [inert(cell) if index in table.text_columns else cell, *("", "") * has_interval[index]]
        writer.writerow(cells)
    writer.writerows([*([inert(note)] for note in table.notes), []])
    return written.getvalue()


WRITERS = {"markdown": _markdown, "csv": _csv, "latex": _latex}
STYLES = ("terminal", *WRITERS)


def print_tables(tables: Iterable[Table], style: str = "terminal") -> None:
    for table in tables:
        if style == "terminal":
            _print_terminal(table)
        else:
            print(WRITERS[style](table), end="")
