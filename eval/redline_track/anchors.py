"""Stretches that the truth and a parse surely share: the fixed points between which the rest is aligned."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parserig.eval.redline_track.letters import Codes, Indexes, Mask

# Characters in a gram: about two words.
GRAM = 12
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Run(NamedTuple):
    true: int
    found: int
    size: int


class _Grams(NamedTuple):
    """Sorted by hash, then by position."""

    hashes: NDArray[np.uint64]
    positions: Indexes


def _grams(codes: Codes) -> _Grams:
    count = max(0, len(codes) - GRAM + 1)
    hashes = np.zeros(count, np.uint64)
    for offset in range(GRAM):
        hashes += codes[offset : offset + count]
        hashes *= _MULTIPLIER
    # A quarter of the grams will do. Chosen by content, they are the same ones on both sides.
    positions = np.flatnonzero(hashes >> np.uint64(62) == 0)
    positions = positions[np.argsort(hashes[positions], kind="stable")]
    return _Grams(hashes[positions], positions)


def _occurrences(grams: _Grams, hashes: NDArray[np.uint64]) -> tuple[Indexes, Indexes]:
    first = grams.hashes.searchsorted(hashes)
    return first, grams.hashes.searchsorted(hashes, "right") - first


def shared_fraction(one: Codes, other: Codes) -> float:
    """Of the shorter text's grams, how many the longer has, anywhere."""
    shorter, longer = map(_grams, sorted((one, other), key=len))
    return float((_occurrences(longer, shorter.hashes)[1] > 0).mean()) if shorter.hashes.size else 1.0


def _without_overlaps(runs: list[Run], side: int) -> list[Run]:
    trimmed, reached = [], 0
    for run in sorted(runs, key=lambda run: run[side]):
        overlap = max(0, reached - run[side])
        if overlap < run.size:
            trimmed.append(Run(run.true + overlap, run.found + overlap, run.size - overlap))
            reached = run[side] + run.size
    return trimmed


def shared_runs(true: Codes, is_deleted: Mask, found: Codes, allow_repeats: bool) -> list[Run]:
    """In the truth's order. Each is made of grams that occur once on each side, or else equally often."""
    ours, theirs = _grams(true), _grams(found)
    our_first, our_count = _occurrences(ours, ours.hashes)
    their_first, their_count = _occurrences(theirs, ours.hashes)
    deleted_before = np.concatenate([[0], np.cumsum(is_deleted)])
    deleted = deleted_before[ours.positions + GRAM] - deleted_before[ours.positions]
    # A parse that drops deleted text must not be pinned to it by words that the live text has too.
    is_safe = deleted == 0
    if deleted_before[-1]:
        is_safe |= (deleted == GRAM) & (_occurrences(_grams(true[~is_deleted]), ours.hashes)[1] == 0)
    chosen = np.flatnonzero(is_safe & (our_count == their_count) & (allow_repeats | (our_count == 1)))
    if not chosen.size:
        return []
    chosen = chosen[np.argsort(ours.positions[chosen])]
    here, there = ours.positions[chosen], theirs.positions[their_first[chosen] + chosen - our_first[chosen]]
    firsts = np.flatnonzero(np.concatenate([[True], (np.diff(here) > GRAM) | (np.diff(there - here) != 0)]))
    sizes = here[np.append(firsts[1:], len(here)) - 1] + GRAM - here[firsts]
    runs = list(map(Run, here[firsts].tolist(), there[firsts].tolist(), sizes.tolist()))
    return _without_overlaps(_without_overlaps(runs, 1), 0)
