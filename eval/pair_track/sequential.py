"""A test and an interval that stay valid however often they are looked at, by betting on each unit's score.

If the true win rate is m, a bet against m is fair, so by Ville's inequality it ever multiplies its stake by 40 with a
chance of at most 2.5%. One gambler bets on more than m and one on less. Each splits its money over several bet sizes.
"""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from parserig.core.bootstrap import Floats, Interval

_LOG_GOAL = np.log(40)
# Shares of its money that a gambler can lose on one unit.
_BETS = np.array([0.04, 0.08, 0.15, 0.25, 0.4, 0.6, 0.9])


def _log_gains(score: float, pages: int, most_pages: int, rates: Floats) -> Floats:
    """Of shape (rates, gamblers, bets), from a unit whose pages' scores add up to `score`."""
    excess = (score - rates * pages) / most_pages
    gains: Floats = np.stack([excess / rates, -excess / (1 - rates)], axis=1)[..., None] * _BETS
    return np.log1p(gains)


def _has_won(log_gains: Floats) -> np.ndarray:
    won: np.ndarray = np.logaddexp.reduce(log_gains, axis=-1) - np.log(len(_BETS)) >= _LOG_GOAL
    return won


class SequentialTest:
    """Whether the win rate differs from 50%. Units must come in a random order."""

    def __init__(self, most_pages: int) -> None:
        self._most_pages, self._log_gains = most_pages, np.zeros((1, 2, len(_BETS)))

    def is_settled_by(self, score: float, pages: int) -> bool:
        self._log_gains += _log_gains(score, pages, self._most_pages, np.array([0.5]))
        return bool(_has_won(self._log_gains).any())


def anytime_interval(units: Iterable[tuple[float, int]], most_pages: int) -> Interval:
    """The win rates that neither gambler has ruled out. It leaves out 50% exactly when the test is settled."""
    rates = np.arange(1, 1000) / 1000
    log_gains = np.zeros((len(rates), 2, len(_BETS)))
    for (score, pages), count in Counter(units).items():
        log_gains += count * _log_gains(score, pages, most_pages, rates)
    too_low, too_high = _has_won(log_gains).T
    # Half a step inside the last rate that is ruled out.
    low = rates[too_low].max() + 0.0005 if too_low.any() else 0.0
    high = rates[too_high].min() - 0.0005 if too_high.any() else 1.0
    return float(low), float(high)
