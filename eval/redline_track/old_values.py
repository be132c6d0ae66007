"""Deleted text that a parse has out of its place: instead of what replaced it, or just after that.

The alignment takes the first for a misreading of the new value, and leaves the second unclaimed. Either would pass
for cleanly dropped, though a reader sees the old value in force.
"""

import re
from collections.abc import Iterator

import numpy as np
from rapidfuzz.distance import Indel

from parserig.eval.redline_track.alignment import NOWHERE, Alignment
from parserig.eval.redline_track.letters import Indexes, Mask, text_of

# Longer text is pinned wherever it stands.
LONGEST_VALUE = 200
# Kept characters that are searched on each side, beyond the value's length. Without the DOCX they hold the new value.
REACH = 48
# A stretch with more text than this that is not the truth's has a running header in it, or is no one passage.
MOST_EXTRA = 12
# Fewer letters than this turn up by a misreading.
SHORTEST_WORD = 3
CONTEXT = 6


def _surroundings(alignment: Alignment, start: int, end: int) -> tuple[Indexes, Indexes] | None:
    """The live truth around a span, in its paragraph, and the characters of the parse that stand for that."""
    true, source, edge = alignment.true, alignment.source, alignment.found.edge
    paragraph = int(true.paragraph_of[start])
    first, last = true.paragraph_starts[paragraph : paragraph + 2]
    nearby = np.arange(max(first, start - 4 * LONGEST_VALUE), min(last, end + 4 * LONGEST_VALUE))
    anchors = nearby[(alignment.position[nearby] != NOWHERE) & ~true.is_gone[nearby] & ~true.is_inserted[nearby]]
    reach, split = REACH + end - start, int(anchors.searchsorted(start))
    is_at_start, is_at_end = split <= reach, len(anchors) <= split + reach
    around = np.arange(
        nearby[0] if is_at_start else anchors[split - reach], 1 + (nearby[-1] if is_at_end else anchors[split + reach])
    )
    places = alignment.position[around]
    if not (places := places[places != NOWHERE]).size:
        return None
    low, high = int(places.min()), int(places.max()) + 1
    # At an end of the paragraph, what is left of the parse's line or cell belongs to it.
    lowest, highest = low - reach * is_at_start, high + reach * is_at_end
    while low > lowest and not edge[low] and source[low - 1] == NOWHERE:
        low -= 1
    while high < highest and not edge[high] and source[high] == NOWHERE:
        high += 1
    if high - low > len(around) + MOST_EXTRA:
        return None
    # What other deleted spans have claimed is theirs.
    claims = source[low:high]
    is_free = (claims == NOWHERE) | ~true.is_gone[claims] | ((claims >= start) & (claims < end))
    return around[~true.is_gone[around]], np.arange(low, high)[is_free]


def _patterns(old: str, has_surplus: bool, context: tuple[str, str] | None) -> Iterator[str]:
    """What the parse has more often than the accepted text, if the old value is there."""
    value = re.escape(old)
    if len(old) >= SHORTEST_WORD or (old.isdecimal() and (len(old) > 1 or has_surplus)):
        yield value
    if any(map(str.isdecimal, old)):
        # 30 for 300, or $5,000 for $5,000,000.
        yield rf"(?<!\d)(?<!\d[.,]){value}(?![.,]?\d)"
    if context:
        before, after = map(re.escape, context)
        yield f"{f'(?<={before})' if before else '^'}{value}{f'(?={after})' if after else '$'}"


def _claim(alignment: Alignment, start: int, end: int) -> None:
    if not (surroundings := _surroundings(alignment, start, end)):
        return
    true, (live, places), size = alignment.true, surroundings, end - start
    old, found = true.text[start:end], text_of(alignment.found.codes[places])
    if old not in found:
        return
    accepted, kept = text_of(true.codes[live]), live[~true.is_inserted[live]]
    context = text_of(true.codes[kept[kept < start][-CONTEXT:]]), text_of(true.codes[kept[kept >= end][:CONTEXT]])
    is_replaced = bool(true.is_inserted[max(0, start - 1) : end + 1].any())

    def is_struck(spot: int) -> bool:
        return bool(alignment.is_struck[places[spot : spot + size]].all())

    def misfit(spot: int) -> tuple[bool, int]:
        return not is_struck(spot), Indel.distance(found[:spot] + found[spot + size :], accepted)

    for pattern in _patterns(old, len(found) > len(accepted), context if is_replaced else None):
        spots = [each.start() for each in re.finditer(pattern, found)]
        if len(spots) > len(re.findall(pattern, accepted)):
            spot = min(spots, key=misfit)
            # A span that is found whole moves only to where it is struck.
            if is_struck(spot) or (alignment.position[start:end] == NOWHERE).any():
                alignment.relink(np.arange(start, end), places[spot : spot + size], live, places)
            return


def _paragraphs_beside(alignment: Alignment, is_chosen: Mask) -> set[int]:
    """Those that have claimed one of these characters of the parse, or one next to it."""
    padded = np.concatenate([[False], is_chosen, [False]])
    claims = alignment.source[(alignment.source != NOWHERE) & (padded[:-2] | is_chosen | padded[2:])]
    return set(alignment.true.paragraph_of[claims].tolist())


def claim_old_values(alignment: Alignment) -> None:
    """Only paragraphs with something amiss are searched: live text that is missing, or text that is left over."""
    true, position = alignment.true, alignment.position
    is_missing, is_free = position == NOWHERE, alignment.source == NOWHERE
    # NOWHERE is -1, so it picks the item added here.
    is_struck = np.append(alignment.is_struck, False)[position]
    if not (doubtful := np.flatnonzero(true.is_deleted & ~is_struck)).size:
        return
    incomplete = {*true.paragraph_of[is_missing & ~true.is_gone].tolist(), *_paragraphs_beside(alignment, is_free)}
    misplaced = {
        *true.paragraph_of[is_struck & ~true.is_gone].tolist(),
        *_paragraphs_beside(alignment, is_free & alignment.is_struck),
    }
    for span in np.unique(np.searchsorted(true.span_starts, doubtful, "right") - 1).tolist():
        (start, end), paragraph = true.span_starts[span : span + 2], int(true.paragraph_of_span[span])
        is_suspect = paragraph in misplaced or (paragraph in incomplete and is_missing[start:end].any())
        if is_suspect and end - start <= LONGEST_VALUE:
            _claim(alignment, start, end)
