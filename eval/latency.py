"""A parser's timed calls as a row."""

from collections.abc import Sequence
from statistics import stdev

import numpy as np

from parserig.core.effort import effort_of
from parserig.eval.latency_results import LatencyRow
from parserig.eval.qa_track.results import Source
from parserig.serving.parse.latency_probe import Call


def latency_row(source: Source, calls: Sequence[Call]) -> LatencyRow:
    """A failure is quick, so its time must not pass for a parse's."""
    effort = effort_of(call.parse for call in calls)
    row = LatencyRow(source, load_seconds=effort.load_seconds, hardware=effort.hardware)
    for number, call in enumerate(calls, start=1):
        if (last := call.parse.pages[-1]).status == "failed":
            row.error = f"call {number} failed on page {len(call.parse.pages)}: {last.error}"
            return row
    row.seconds = [call.seconds for call in calls]
    row.median, row.p95 = map(float, np.percentile(row.seconds, [50, 95]))
    row.fastest, row.slowest = min(row.seconds), max(row.seconds)
    row.spread = stdev(row.seconds) if len(calls) > 1 else None
    row.cached_tokens = effort.cached_tokens
    row.partial_calls = sum(call.parse.status == "partial" for call in calls)
    return row
