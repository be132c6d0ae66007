"""How far the judge agrees with people."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from parserig.core.bootstrap import Rate, wilson_rate
from parserig.eval.pair_track.results import SCORES, Agreement, Verdict


class Rated(NamedTuple):
    judge: Verdict
    raters: Sequence[Verdict]
    adjudicated: Verdict | None = None

    @property
    def final(self) -> Verdict:
        majority = (each for each, count in Counter(self.raters).items() if 2 * count > len(self.raters))
        return self.adjudicated or next(majority, "tie")

    @property
    def is_unanimous(self) -> bool:
        return len(self.raters) > 1 and len(set(self.raters)) == 1


def _share(events: Iterable[bool]) -> Rate:
    counts = Counter(events)
    return wilson_rate(counts[True], counts.total())


def _kappa(pairs: Sequence[tuple[Verdict, Verdict]]) -> float | None:
    people, judge = (Counter(pair[side] for pair in pairs) for side in (0, 1))
    by_chance, whole = sum(people[each] * judge[each] for each in SCORES), len(pairs) ** 2
    agreed = len(pairs) * sum(one == other for one, other in pairs)
    return (agreed - by_chance) / (whole - by_chance) if whole > by_chance else None


def agreement_of(rated: Sequence[Rated], raters: int) -> Agreement:
    final = [(each.final, each.judge) for each in rated]
    unanimous = [(each.raters[0], each.judge) for each in rated if each.is_unanimous]
    return Agreement(
        raters,
        len(rated),
        final_decisive=_share(pair[0] == pair[1] for pair in final if "tie" not in pair),
        unanimous_decisive=_share(pair[0] == pair[1] for pair in unanimous if "tie" not in pair),
        unanimous_with_ties=_share(people == judge for people, judge in unanimous),
        final_lenient=_share(set(pair) != {"win", "loss"} for pair in final),
        exact=_share(people == judge for people, judge in final),
        kappa=_kappa(final),
        table={people: {judge: final.count((people, judge)) for judge in SCORES} for people in SCORES},
    )
