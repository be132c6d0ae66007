"""How long each parser took over one document."""

import math
from collections.abc import Iterator

from parserig.core.errors import counted
from parserig.eval.latency_results import LatencyResult
from parserig.report.cost_tables import amount
from parserig.report.figures import NO_FIGURE
from parserig.report.table import Table

_COLUMNS = ("Parser", "Median s", "p95 s", "Fastest s", "Slowest s", "SD s", "Loading s", "Ran on")


def _notes(result: LatencyResult) -> Iterator[str]:
    yield (
        f"{counted(result.calls, 'cold call')} for each parser, one at a time, of {counted(result.pages, 'page')}"
        f"{' read one after another' * (result.pages > 1)}. Loading the model is not in the times."
    )
    for name, row in result.parsers.items():
        if row.error:
            yield f"{name} has no time: {row.error.splitlines()[0]}"
        if row.partial_calls:
            yield f"{name} gave a partial parse in {counted(row.partial_calls, 'call')}, timed like the others."
        if row.cached_tokens:
            yield f"The server of {name} took {counted(row.cached_tokens, 'prompt token')} from its cache."


def latency_tables(result: LatencyResult) -> list[Table]:
    ranked = sorted(result.parsers.items(), key=lambda each: math.inf if each[1].median is None else each[1].median)
    rows = [
        [
            name,
            *map(amount, (row.median, row.p95, row.fastest, row.slowest, row.spread, row.load_seconds)),
            "; ".join(row.hardware) or NO_FIGURE,
        ]
        for name, row in ranked
    ]
    return [Table(f"Latency: {result.doc}", _COLUMNS, rows, list(_notes(result)), (0, len(_COLUMNS) - 1))]
