"""Two stores' boards, row against row."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

from msgspec import Struct

from parserig.core.bootstrap import Interval
from parserig.eval.boards.board import Board


class Flip(Struct):
    id: str
    before: float
    after: float


class Change(Struct):
    track: str
    suite: str
    setting: str
    measure: str
    parser: str
    before: float
    after: float
    # After minus before, on the same documents.
    difference: float
    ci: Interval
    verdict: Literal["better", "worse", "tie"]
    is_regression: bool
    # The largest change first.
    got_worse: list[Flip]
    got_better: list[Flip]


class CompareResult(Struct):
    before: str
    after: str
    max_drop: float
    changes: list[Change]
    regressed: bool
    complete: bool
    notes: list[str]


def _pairs(before: Sequence[str], after: Sequence[str]) -> list[tuple[str, str]]:
    """By name, or each side's only row."""
    if len(before) == len(after) == 1:
        return [(before[0], after[0])]
    return [(name, name) for name in before if name in after]


def changes(
    before: Board[Any], after: Board[Any], max_drop: float, notes: list[str], gaps: list[str]
) -> Iterator[Change]:
    """`gaps` gets what may hide a regression, and `notes` what can't."""
    counts = before.measure.counts, after.measure.counts
    pairs = _pairs(list(counts[0]), list(counts[1]))
    why = before.withheld or after.withheld or "the second store has no score for it"
    for name in (each.name for each in before.standings if each.place == "parser"):
        if name not in dict(pairs):
            gaps.append(f"{before.label}: {name} is not compared: {why}.")
    notes += [f"{after.label}: {name} is new." for name in counts[1] if name not in dict(pairs).values()]
    values = [{each.name: each.value for each in board.parsers} for board in (before, after)]
    items = before.items(), after.items()
    for old, new in pairs:
        was, now = values[0][old], values[1][new]
        if was is None or now is None:
            (notes if was is None else gaps).append(f"{after.label}: {new} has no score to compare.")
            continue
        (found,) = replace(after.measure, counts={"after": counts[1][new], "before": counts[0][old]}).differences()
        low, high = found.ci if found.a == "after" else (-found.ci[1], -found.ci[0])
        flips = [
            Flip(item, mark, items[1][new][item])
            for item, mark in items[0][old].items()
            if items[1][new].get(item, mark) != mark
        ]
        flips.sort(key=lambda flip: -abs(flip.after - flip.before))
        yield Change(
            after.track,
            after.subject,
            after.setting,
            after.label,
            new if old == new else f"{old} to {new}",
            was,
            now,
            now - was,
            (low + 0.0, high + 0.0),
            "tie" if not found.better else "better" if found.better == "after" else "worse",
            found.better == "before" or round(was - now, 9) > max_drop,
            [flip for flip in flips if flip.after < flip.before],
            [flip for flip in flips if flip.after > flip.before],
        )
