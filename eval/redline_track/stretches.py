"""Characters matched within a short stretch, leaving out the matches that are only chance."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from rapidfuzz.distance import Indel, Levenshtein, Postfix, Prefix

from parserig.eval.redline_track.anchors import Run

# A match this long is no accident.
CONVINCING = 8
# Misread characters in a row, across which a short match is still believed.
MISREADING = 2
# difflib is slow, but alone keeps a phrase whole when a running header stands beside it.
_MOST_CELLS_FOR_DIFFLIB = 100_000


def best_reading(parts: Sequence[str], optional: Sequence[int], found: str) -> list[bool]:
    """Which parts the parse holds. It may have left out any of the optional ones, which are the deleted spans."""

    def distance(present: list[bool]) -> int:
        return Indel.distance("".join(part for part, wanted in zip(parts, present, strict=True) if wanted), found)

    def improved(present: list[bool], least: int) -> tuple[int, list[bool]]:
        for index in optional:
            if not least:
                break
            present[index] = not present[index]
            if (changed := distance(present)) < least:
                least = changed
            else:
                present[index] = not present[index]
        return least, present

    fused, accepted = [True] * len(parts), [True] * len(parts)
    for index in optional:
        accepted[index] = False
    if not optional or not (from_accepted := distance(accepted)):
        return accepted
    return min(improved(accepted, from_accepted), improved(fused, distance(fused)), key=lambda each: each[0])[1]


def _believed(runs: list[Run], true_size: int, found_size: int) -> list[Run]:
    """Long matches, and short ones that carry on from a believed match or from an end of the stretch."""
    chain = [Run(0, 0, 0), *runs, Run(true_size, found_size, 0)]
    believed = [run.size >= min(CONVINCING, max(2, true_size / 2)) for run in chain]
    believed[0] = believed[-1] = True
    for order in (range(1, len(chain) - 1), range(len(chain) - 2, 0, -1)):
        for index in order:
            if not believed[index] and believed[index - order.step]:
                first, second = sorted((chain[index], chain[index - order.step]))
                gaps = second.true - first.true - first.size, second.found - first.found - first.size
                size = chain[index].size
                believed[index] = max(gaps) <= min(size, MISREADING) or (min(gaps) == 0 and size > MISREADING)
    return [run for run, wanted in zip(runs, believed[1:], strict=False) if wanted]


def matches(true: str, found: str) -> list[Run]:
    head = Prefix.similarity(true, found)
    tail = Postfix.similarity(true[head:], found[head:])
    ours, theirs = true[head : len(true) - tail], found[head : len(found) - tail]
    if abs(len(ours) - len(theirs)) > CONVINCING and 0 < len(ours) * len(theirs) <= _MOST_CELLS_FOR_DIFFLIB:
        middle = [tuple(each) for each in SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()]
    else:
        middle = [(each.a, each.b, each.size) for each in Levenshtein.editops(ours, theirs).as_matching_blocks()]
    runs = [Run(0, 0, head), *(Run(head + here, head + there, size) for here, there, size in middle)]
    runs.append(Run(len(true) - tail, len(found) - tail, tail))
    return _believed([run for run in runs if run.size], len(true), len(found))


def matches_from_the_end(true: str, found: str) -> list[Run]:
    """Where a character could match on either side of a gap, this takes the other side."""
    return [
        Run(len(true) - run.true - run.size, len(found) - run.found - run.size, run.size)
        for run in matches(true[::-1], found[::-1])
    ]
