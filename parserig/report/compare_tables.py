"""What changed from one store to another."""

from pathlib import Path

from parserig.core.errors import counted
from parserig.eval.boards.comparison import Change, CompareResult
from parserig.report.figures import percent, with_interval
from parserig.report.table import Cell, Table

MOST_FLIPS_SHOWN = 10


def _where(change: Change) -> str:
    return f"{Path(change.suite).name}, {change.setting}"


def _verdict(change: Change, max_drop: float) -> str:
    if not change.is_regression:
        return change.verdict
    return "REGRESSION" if change.verdict == "worse" else f"REGRESSION: over {max_drop:g} points, though unconfirmed"


def _flips(change: Change) -> Table:
    shown = [*change.got_worse[:MOST_FLIPS_SHOWN], *change.got_better[:MOST_FLIPS_SHOWN]]
    hidden = len(change.got_worse) + len(change.got_better) - len(shown)
    return Table(
        f"Items that changed: {change.parser}, {change.measure} ({_where(change)})",
        ["Item", "Before", "After"],
        [[flip.id, percent(flip.before), percent(flip.after)] for flip in shown],
        [f"--json lists {counted(hidden, 'more item')}."] * bool(hidden),
    )


def compare_tables(result: CompareResult) -> list[Table]:
    rows: list[list[Cell]] = [
        [
            change.parser,
            change.measure,
            _where(change),
            percent(change.before),
            percent(change.after),
            with_interval(change.difference, change.ci, lambda value: percent(value, "+")),
            str(len(change.got_worse)),
            str(len(change.got_better)),
            _verdict(change, result.max_drop),
        ]
        for change in result.changes
    ]
    columns = ["Parser", "Measure", "On", "Before", "After", "Difference", "Worse", "Better", "Verdict"]
    notes = ["Points of 100, with paired 95% intervals. Worse, Better: items.", *result.notes]
    return [
        Table(f"From {result.before} to {result.after}", columns, rows, notes, (0, 1, 2, 8)),
        *(_flips(change) for change in result.changes if change.got_worse or change.got_better),
    ]
