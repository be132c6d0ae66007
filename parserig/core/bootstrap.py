"""95% intervals and paired differences, by resampling whole documents."""

from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from itertools import combinations
from typing import Any, Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

DRAWS = 10_000
SEED = 0
# More documents than this are dealt at random into this many groups, and the groups are resampled.
# That estimates the same variance, and keeps the time flat.
MAX_CLUSTERS = 2_000
# With fewer, even a clean sweep happens by chance more than one time in twenty (2 / 2**5).
MIN_DIFFERING_DOCUMENTS = 6
_CELLS_PER_CHUNK = 1 << 17
_thread_pools = cache(ThreadpoolController)

Floats = NDArray[np.float64]
Interval = tuple[float, float]


class Rate(Struct, frozen=True):
    correct: int
    total: int
    accuracy: float | None
    ci: Interval | None


class Difference(Struct, frozen=True):
    """`a` minus `b` on the same documents."""

    a: str
    b: str
    measure: str
    difference: float
    ci: Interval
    # The higher of the two, or None for a tie.
    better: str | None
    verdict: Literal["better", "worse", "tie"]


@lru_cache(maxsize=2)
def _draws(documents: int) -> tuple[NDArray[np.int64] | None, NDArray[np.uint8]]:
    """The order in which documents are dealt into groups, if they are; and how often each draw picks each cluster."""
    random = np.random.default_rng(SEED)
    order = random.permutation(documents) if documents > MAX_CLUSTERS else None
    clusters = min(documents, MAX_CLUSTERS)
    weights = np.empty((DRAWS, clusters), np.uint8)
    for chunk in _in_chunks(weights, clusters):
        picks = random.integers(clusters, size=chunk.shape, dtype=np.int32)
        picks += np.arange(len(chunk), dtype=np.int32)[:, None] * clusters
        chunk[:] = np.bincount(picks.ravel(), minlength=chunk.size).reshape(chunk.shape)
    return order, weights


def _in_chunks(by_draw: NDArray[Any], clusters: int) -> list[NDArray[Any]]:
    step = max(1, _CELLS_PER_CHUNK // clusters)
    return [by_draw[start : start + step] for start in range(0, DRAWS, step)]


def resample(counts: NDArray[np.number]) -> Floats:
    """Turn counts of shape (documents, ...) into their totals in each draw, of shape (DRAWS, ...).

    All columns share the draws, which is what makes differences between them paired.
    """
    order, weights = _draws(len(counts))
    columns = counts.reshape(len(counts), -1)
    if order is not None:
        columns = np.add.reduceat(columns[order], np.arange(MAX_CLUSTERS) * len(columns) // MAX_CLUSTERS)
    clusters, values = len(columns), columns.astype(np.float32)
    totals = np.empty((DRAWS, values.shape[1]))
    # On products this small, BLAS threads spend longer waiting for each other than working.
    with _thread_pools().limit(limits=1, user_api="blas"):
        for sums, chunk in zip(_in_chunks(totals, clusters), _in_chunks(weights, clusters), strict=True):
            sums[:] = chunk.astype(np.float32) @ values
    return totals.reshape(DRAWS, *counts.shape[1:])


def ratio(part: NDArray[np.number], whole: NDArray[np.number], undefined: float = np.nan) -> Floats:
    """NaN marks the draws in which the ratio is undefined."""
    quotient = np.full(np.shape(part), undefined)
    np.divide(part, whole, out=quotient, where=whole > 0)
    return quotient


def interval(draws: Floats, documents: int, bounds: Interval = (0.0, 1.0)) -> Interval:
    """One document says nothing about the next, so its interval is the whole range."""
    defined = draws[~np.isnan(draws)]
    if documents < 2 or not defined.size:
        return bounds
    # NumPy sorts faster than it selects.
    low, high = np.percentile(np.sort(defined), [2.5, 97.5], overwrite_input=True)
    if low == high and bounds == (0.0, 1.0) and low in bounds:
        # No draw can differ when every document is all right or all wrong. This is Clopper and Pearson's bound.
        least = 0.025 ** (1 / documents)
        return (least, 1.0) if low else (0.0, 1 - least)
    return float(low), float(high)


def rates(counts: NDArray[np.integer]) -> list[Rate]:
    """A rate for each column of (documents, columns, [correct, total])."""
    counts = counts[counts[:, :, 1].any(axis=1)]
    if not len(counts):
        return [Rate(0, 0, None, None)] * counts.shape[1]
    totals = resample(counts)
    draws = ratio(totals[..., 0], totals[..., 1])
    return [
        Rate(correct, total, correct / total, interval(draws[:, column], len(counts)))
        if total
        else Rate(0, 0, None, None)
        for column, (correct, total) in enumerate(counts.sum(axis=0).tolist())
    ]


def wilson_rate(correct: int, total: int) -> Rate:
    """For counts too few or too lopsided to resample."""
    if not total:
        return Rate(0, 0, None, None)
    z = 1.959964
    centre, reach = correct + z * z / 2, z * (correct * (total - correct) / total + z * z / 4) ** 0.5
    low, high = ((centre + side * reach) / (total + z * z) for side in (-1, 1))
    return Rate(correct, total, correct / total, (low if correct else 0.0, high if correct < total else 1.0))


def paired_difference(
    a: str, b: str, measure: str, difference: float, draws: Floats, documents: int, differing: int
) -> Difference:
    low, high = interval(draws, documents, (-1.0, 1.0))
    if differing < MIN_DIFFERING_DOCUMENTS or low <= 0 <= high:
        return Difference(a, b, measure, difference, (low, high), None, "tie")
    if low > 0:
        return Difference(a, b, measure, difference, (low, high), a, "better")
    return Difference(a, b, measure, difference, (low, high), b, "worse")


def share(totals: Floats) -> Floats:
    """Over a last axis of part and whole."""
    return ratio(totals[..., 0], totals[..., 1])


def ranked_differences(
    rows: Mapping[str, int],
    measure: str,
    counts: NDArray[np.number],
    figure: Callable[[Floats], Floats] = share,
    totals: Floats | None = None,
) -> list[Difference]:
    """Every pair of rows, the higher first. `rows` gives each name's place in `counts`: (documents, rows, counts).

    `figure` turns counts into the measure, or NaN. `totals` spares resampling the same counts again.
    """
    observed, by_document = figure(counts.sum(axis=0, dtype=float)), figure(counts.astype(float))
    ranked = sorted(
        (name for name in rows if not np.isnan(observed[rows[name]])), key=lambda name: -observed[rows[name]]
    )
    if len(ranked) < 2:
        return []
    draws, differences = figure(resample(counts) if totals is None else totals), []
    for first, second in combinations(ranked, 2):
        a, b = rows[first], rows[second]
        documents = int((~np.isnan(by_document[:, [a, b]])).any(axis=1).sum())
        differing = int((~np.isclose(*np.nan_to_num(by_document[:, [a, b]]).T)).sum())
        lead = float(observed[a] - observed[b])
        differences.append(
            paired_difference(first, second, measure, lead, draws[:, a] - draws[:, b], documents, differing)
        )
    return differences
