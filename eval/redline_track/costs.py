"""Money, tokens and time, for one pass over a suite."""

from collections.abc import Sequence

import numpy as np

from parserig.eval.cost import per_1k_correct
from parserig.eval.redline_track.results import Cost, Latency


def cost_of_a_pass(pages: int | None, usd_per_1k_pages: float | None, correct: float, tokens: float) -> Cost:
    """`correct` and `tokens` are per pass. Only the user's own price turns into money."""
    cost = Cost(pages, usd_per_1k_pages, per_1k_correct(usd_per_1k_pages, pages, correct))
    # An endpoint need not report its tokens.
    if correct and tokens:
        cost.tokens_per_1k_correct = 1000 * tokens / correct
    return cost


def latency_of(page_seconds: Sequence[Sequence[float]]) -> Latency | None:
    """A contract's time is that of its pages one after another, however many ran at once."""
    if not page_seconds:
        return None
    totals = [sum(pages) for pages in page_seconds]
    median, p95 = np.percentile(totals, [50, 95])
    return Latency(float(median), float(p95), sum(totals) / sum(map(len, page_seconds)))
