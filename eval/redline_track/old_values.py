"""Deleted text that a parse has out of its place: instead of what replaced it, or just after that.

The alignment takes the first for a misreading of the new value, and leaves the second unclaimed. Either would pass
for cleanly dropped, though a reader sees the old value in force.
"""

import re
from collections.abc import Iterator

import numpy as np
from rapidfuzz.distance import Indel

from parserig.eval.redline_track.alignment import NOWHERE, Alignment
from parserig.eval.redline_track.letters import Indexes, text_of

# Longer text is pinned wherever it stands.
LONGEST_VALUE = 200
# Live characters on each side that are searched too, beside twice the value's length.
REACH = 16
# Fewer letters than this turn up by a misreading.
SHORTEST_WORD = 3
CONTEXT = 6


def _surroundings(alignment: Alignment, start: int, end: int) -> tuple[Indexes, range] | None:
    """The live truth around a span, in its paragraph, and the stretch of the parse that stands for that."""
    true, position = alignment.true, alignment.position
    paragraph = int(true.paragraph_of[start])
    first, last = true.paragraph_starts[paragraph : paragraph + 2]
    nearby = np.arange(max(first, start - 4 * LONGEST_VALUE), min(last, end + 4 * LONGEST_VALUE))
    live = nearby[~true.is_gone[nearby]]
    found = live[position[live] != NOWHERE]
    reach, split = REACH + 2 * (end - start), int(found.searchsorted(start))
    anchors = found[max(0, split - reach) : split + reach]
    if not anchors.size:
        return None
    low, high = int(position[anchors].min()), int(position[anchors].max()) + 1
    # Where the anchors ran out, the rest of the line or cell belongs to it.
    first, last = (
        (nearby[0] if split <= reach else anchors[0]),
        (nearby[-1] if len(found) <= split + reach else anchors[-1]),
    )
    edge, source = alignment.found.edge, alignment.source
    for _ in range(reach * (split <= reach)):
        low -= not edge[low] and source[low - 1] == NOWHERE
    for _ in range(reach * (len(found) <= split + reach)):
        high += not edge[high] and source[high] == NOWHERE
    is_one_passage = high - low <= max(last, end) - min(first, start) + 2 * reach
    return (live[(live >= first) & (live <= last)], range(low, high)) if is_one_passage else None


def _spellings(old: str, before: str, after: str, has_replacement: bool) -> Iterator[str]:
    """Patterns that the parse has more often than the accepted text, if the old value is there."""
    value = re.escape(old)
    if any(map(str.isdecimal, old)):
        # 30 for 300, or $5,000 for $5,000,000.
        yield rf"(?<!\d)(?<!\d[.,]){value}(?![.,]?\d)"
    if len(old) >= SHORTEST_WORD or (len(old) > 1 and old.isdecimal()):
        yield value
    if has_replacement:
        yield f"(?<={re.escape(before)}){value}(?={re.escape(after)})"


def _claim(alignment: Alignment, start: int, end: int) -> None:
    if not (surroundings := _surroundings(alignment, start, end)):
        return
    true, (live, room) = alignment.true, surroundings
    # What other deleted spans have claimed is theirs.
    places = np.arange(room.start, room.stop)
    claims = alignment.source[places]
    places = places[(claims == NOWHERE) | ~true.is_gone[claims] | ((claims >= start) & (claims < end))]
    old, found = true.text[start:end], text_of(alignment.found.codes[places])
    if old not in found:
        return
    accepted, kept = text_of(true.codes[live]), live[~true.is_inserted[live]]
    before, after = (text_of(true.codes[side]) for side in (kept[kept < start][-CONTEXT:], kept[kept >= end][:CONTEXT]))
    for pattern in _spellings(old, before, after, len(kept) < len(live)):
        spots = [each.start() for each in re.finditer(pattern, found)]
        if len(spots) > len(re.findall(pattern, accepted)):
            at = min(spots, key=lambda spot: Indel.distance(found[:spot] + found[spot + len(old) :], accepted))
            alignment.relink(np.arange(start, end), places[at : at + len(old)], live, places)
            return


def _troubled_paragraphs(alignment: Alignment) -> set[int]:
    """Those that lack live text, or stand beside text that nothing claims. The others hold no old value."""
    true, source = alignment.true, alignment.source
    lacking = np.flatnonzero((alignment.position == NOWHERE) & ~true.is_gone)
    is_free = np.concatenate([[False], source == NOWHERE, [False]])
    beside_free = source[(source != NOWHERE) & (is_free[:-2] | is_free[2:])]
    return set(np.unique(true.paragraph_of[np.concatenate([lacking, beside_free])]).tolist())


def claim_old_values(alignment: Alignment) -> None:
    true = alignment.true
    if not (missing := np.flatnonzero(true.is_deleted & (alignment.position == NOWHERE))).size:
        return
    troubled = _troubled_paragraphs(alignment)
    for span in np.unique(np.searchsorted(true.span_starts, missing, "right") - 1).tolist():
        start, end = true.span_starts[span : span + 2]
        if end - start <= LONGEST_VALUE and true.paragraph_of_span[span] in troubled:
            _claim(alignment, start, end)
