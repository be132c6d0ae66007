"""Tables over several boards."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from parserig.core.errors import counted
from parserig.eval.boards.board import Board, Instrument, Standing
from parserig.report.cost_tables import amount
from parserig.report.figures import NO_FIGURE, percent, with_interval
from parserig.report.table import Cell, Table

_PLACES = {"ceiling": "(ceiling)", "floor": "(floor)"}


def _cells(standing: Standing | None) -> list[Cell]:
    if not standing:
        return [NO_FIGURE] * 3
    return [with_interval(standing.value, standing.ci, percent), str(standing.tier or NO_FIGURE), str(standing.failed)]


def overview_table(boards: Sequence[Board[Any]]) -> Table:
    by_name = [{_PLACES.get(each.place, each.name): each for each in board.standings} for board in boards]
    names = sorted(
        dict.fromkeys(name for own in by_name for name in own),
        key=lambda name: (name == "(floor)") - (name == "(ceiling)"),
    )
    columns = [
        name for number, board in enumerate(boards, start=1) for name in (f"{number}. {board.label}", "Tier", "Failed")
    ]
    notes = [
        "Scores of 100, with 95% intervals. No parser is shown to be worse than the first of its tier.",
        *(
            f"{number}. {Path(board.subject).name}, {board.setting}. Failed: {board.unit}s."
            + " INCOMPLETE." * (not board.is_complete)
            + f" No ranking: {board.withheld}." * bool(board.withheld)
            for number, board in enumerate(boards, start=1)
        ),
    ]
    rows = [[name, *(cell for own in by_name for cell in _cells(own.get(name)))] for name in names]
    return Table("Leaderboard", ["Parser", *columns], rows, notes)


def instruments_table(board: Board[Any], price: Callable[[Instrument], float | None]) -> Iterator[Table]:
    rows = [
        [
            f"{each.role}: {each.model.name}",
            counted(len(each.rows), "parser"),
            *(f"{count:,}" for count in (each.usage.requests, each.usage.input_tokens, each.usage.output_tokens)),
            f"{each.usage.seconds:,.0f}",
            amount(price(each)),
        ]
        for each in board.instruments
    ]
    if rows:
        columns = ["Model", "Run of", "Requests", "Tokens in", "Tokens out", "Seconds", "$"]
        note = "No parser is charged for these. Each run counts the reference rows, which runs share."
        yield Table("Reader and judge cost", columns, rows, [note], (0, 1))
