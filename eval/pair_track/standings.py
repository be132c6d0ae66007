"""From judgments to win rates, intervals and verdicts."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from parserig.core.bootstrap import MIN_DIFFERING_DOCUMENTS, Interval, interval, rates, ratio, resample
from parserig.eval.pair_track.bouts import Bout, totals
from parserig.eval.pair_track.results import SCORES, Match, PageDetail, Position, SelfTest, verdict_of
from parserig.eval.pair_track.sequential import anytime_interval

MOST_MISSING = 0.05
# How far from even the first position's share of wins may be.
_MOST_POSITION_LEAN = 0.1


def _position_counts(pages: Sequence[PageDetail], parser: str) -> list[list[int]]:
    first_wins, flips = [], []
    for page in pages:
        by_order: dict[bool, list[float]] = {True: [], False: []}
        for judgment in page.judgments:
            if judgment.verdict:
                by_order[judgment.shown_first == parser].append(SCORES[judgment.verdict])
                if judgment.verdict != "tie":
                    first_wins.append((judgment.shown_first == parser) == (judgment.verdict == "win"))
        if all(by_order.values()):
            flips.append(verdict_of(fmean(by_order[True])) != verdict_of(fmean(by_order[False])))
    return [[sum(events), len(events)] for events in (first_wins, flips)]


def _position(bout: Bout) -> Position:
    first, flips = rates(np.array([_position_counts(pages, bout.parser.name) for pages in bout.units]))
    leans = first.accuracy is not None and abs(first.accuracy - 0.5) > _MOST_POSITION_LEAN
    is_clear = first.total >= MIN_DIFFERING_DOCUMENTS and first.ci is not None and not first.ci[0] <= 0.5 <= first.ci[1]
    return Position(first, flips, leans and is_clear)


def _interval(bout: Bout, scored: Sequence[tuple[float, int]]) -> Interval | None:
    if len(scored) < 2:
        return None
    if bout.stops:
        return anytime_interval(scored, bout.most_pages)
    draws = resample(np.array(scored))
    return interval(ratio(draws[:, 0], draws[:, 1]), len(scored))


def _mean_score(pages: Sequence[PageDetail]) -> float | None:
    score, count = totals(pages)
    return score / count if count else None


def _why_withheld(match: Match, self_test: SelfTest | None, complete: bool) -> str | None:
    if not complete:
        return "the run is incomplete"
    if match.judgments and self_test and not self_test.fit:
        return "the judge is unfit"
    if match.judge_failures > MOST_MISSING * match.judgments:
        return f"over {MOST_MISSING:.0%} of judgments failed"
    return None


def match_of(bout: Bout, self_test: SelfTest | None, complete: bool) -> Match:
    pages = sorted((page for unit in bout.units for page in unit), key=lambda page: (page.doc, page.page))
    verdicts = Counter(judgment.verdict for page in pages for judgment in page.judgments)
    judgments, bases = verdicts.total(), Counter(page.basis for page in pages)
    # The pages that needed no judge are no sample of the others.
    is_defined = not judgments or verdicts[None] < judgments
    scored = [(score, count) for score, count in map(totals, bout.units) if count and is_defined]
    both_parsed = [page for page in pages if not page.parse_errors]
    match = Match(
        bout.parser.name,
        bout.opponent.name,
        win_rate=_mean_score(pages) if is_defined else None,
        ci=_interval(bout, scored),
        wins=verdicts["win"] + bout.repeats * bases["opponent_failed"],
        ties=verdicts["tie"] + bout.repeats * bases["identical"],
        losses=verdicts["loss"] + bout.repeats * bases["parser_failed"],
        judge_failures=verdicts[None],
        judgments=judgments,
        pages=totals(pages)[1],
        identical_pages=bases["identical"],
        parser_failed_pages=bases["parser_failed"],
        opponent_failed_pages=bases["opponent_failed"],
        both_failed_pages=bases["both_failed"],
        win_rate_both_parsed=_mean_score(both_parsed) if is_defined else None,
        position=_position(bout),
        pages_not_needed=sum(map(len, bout.planned)) - len(pages),
        details=pages,
    )
    match.withheld = _why_withheld(match, self_test, complete)
    differing = sum(not np.isclose(score, count / 2) for score, count in scored)
    if match.ci and not match.withheld and differing >= MIN_DIFFERING_DOCUMENTS:
        match.better = match.parser if match.ci[0] > 0.5 else match.opponent if match.ci[1] < 0.5 else None
    return match


def winner_of(matches: Sequence[Match], entrants: int) -> str | None:
    """Beating the baseline says nothing about another candidate, so a winner has met and beaten all."""
    won = Counter(match.better for match in matches if match.better)
    return next((name for name, count in won.items() if count == entrants - 1), None)
