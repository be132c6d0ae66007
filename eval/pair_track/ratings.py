"""Bradley-Terry ratings, with a tie as half a win."""

from collections.abc import Sequence

import numpy as np

from parserig.core.bootstrap import Floats, Interval, interval, resample
from parserig.eval.pair_track.bouts import Bout, totals

ELO_SCALE = 400 / np.log(10)
_DRAWS = 2000
_NEWTON_STEPS = 25


def fit(design: Floats, results: Floats) -> Floats:
    """Strengths with a mean of 0, of shape (draws, players), from results of shape (draws, pairs, [score, pages]).

    `design` has a row for each pair, with 1 for the player whose score it is and -1 for the other.
    """
    # One tied page more for each pair keeps a clean sweep finite.
    scores, pages = results[..., 0] + 0.5, results[..., 1] + 1
    strengths = np.zeros((len(results), design.shape[1]))
    for _ in range(_NEWTON_STEPS):
        chance = 1 / (1 + np.exp(-strengths @ design.T))
        slope = (scores - pages * chance) @ design
        curvature = (design.T * (pages * chance * (1 - chance))[:, None, :]) @ design
        # Adding 1 throughout pins the mean, which the results leave free.
        strengths += np.linalg.solve(curvature + 1, slope[..., None])[..., 0].clip(-2, 2)
    centred: Floats = strengths - strengths.mean(axis=1, keepdims=True)
    return centred


def ratings_of(names: Sequence[str], bouts: Sequence[Bout]) -> dict[str, tuple[float, Interval | None]]:
    design = np.array(
        [[(name == bout.parser.name) - (name == bout.opponent.name) for name in names] for bout in bouts], float
    )
    results = np.zeros((max(bout.needed for bout in bouts), len(bouts), 2))
    for column, bout in enumerate(bouts):
        results[: bout.needed, column] = list(map(totals, bout.units))
    results = results[results[..., 1].any(axis=1)]
    best = ELO_SCALE * fit(design, results.sum(axis=0)[None])[0]
    draws = ELO_SCALE * fit(design, resample(results)[:_DRAWS])
    return {
        name: (float(best[column]), interval(draws[:, column], len(results)) if len(results) > 1 else None)
        for column, name in enumerate(names)
    }
