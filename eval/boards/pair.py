"""The pair track's boards: one for each set of documents, baseline, judge and method."""

import os
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from parserig.core.keys import content_key
from parserig.eval.boards.board import Board, Instrument, Measure, Standing, grouped, newest_rows, stored
from parserig.eval.pair_track.bouts import totals, units_of
from parserig.eval.pair_track.results import VERSION, Match, PageDetail, PairResult


def page_name(page: PageDetail) -> str:
    return f"{page.doc}, page {page.page}"


def _counts(match: Match, result: PairResult) -> NDArray[np.float64]:
    judged = {(page.doc, page.page): page for page in stored(match.details)}
    return np.array(
        [totals([judged[page] for page in unit if page in judged]) for unit in units_of(result.documents)[1]]
    )


def _conditions(run: PairResult) -> str:
    """A win rate means nothing without the baseline's own output."""
    source = run.entrants[run.baseline].source if run.baseline in run.entrants else None
    baseline = run.baseline, source and (source.data_hash, source.parser)
    return content_key(run.data_hash, baseline, run.judge, run.prompt_hash, run.method, run.version)


def _board(conditions: str, runs: Sequence[PairResult]) -> Board[PairResult]:
    newest = runs[-1]
    # Ratings hold only among the parsers of one run.
    runs = [newest] if newest.method.all_pairs else runs
    matches, _, unfinished = newest_rows(runs, lambda _: None)
    run_of = {name: run for run in runs for name in run.entrants if name in (*matches, newest.baseline)}
    entrants = {name: run.entrants[name] for name, run in run_of.items()}
    winner = newest.winner if entrants.keys() == newest.entrants.keys() else None
    other_pairs = newest.other_pairs if newest.complete else []
    result = replace(newest, parsers=matches, other_pairs=other_pairs, entrants=entrants, winner=winner)
    standings = []
    for name, each in entrants.items():
        standing = Standing(name, None, None, each.failed_pages, each.source, stored(each.trail), run_of[name].origin)
        standing.rating = each.rating
        if match := matches.get(name):
            standing.value, standing.ci = match.win_rate, match.ci
        else:
            standing.value, standing.place = 0.5, "baseline"
        standings.append(standing)
    withheld = next(filter(None, (match.withheld for match in result.matches)), None)
    board = Board(
        "pair",
        conditions,
        os.path.commonpath([each.path for each in newest.documents.values()]),
        f"baseline {newest.baseline}, judge {newest.judge.name}",
        newest.data_hash,
        Measure("win_rate", {name: _counts(match, result) for name, match in matches.items() if not match.withheld}),
        "Pair win rate",
        "page",
        result,
        standings,
        lambda: {
            name: {page_name(page): page.score for page in stored(match.details) if page.score is not None}
            for name, match in matches.items()
        },
        unfinished,
        [Instrument("judge", run.judge, run.judge_usage, list(run.parsers)) for run in runs if run in run_of.values()],
        withheld,
        is_outdated=newest.version != VERSION,
    )
    # Win rates against a baseline do not order the candidates, so tiers need every pair to have met.
    if not withheld and (newest.method.all_pairs or len(entrants) == 2):
        won = {(match.better, name) for match in result.matches for name in (match.parser, match.opponent)}
        board.add_tiers_by(lambda first, other: (first, other) in won)
    return board


def pair_boards(results: Sequence[PairResult]) -> list[Board[PairResult]]:
    groups = grouped(((_conditions(result), result) for result in results), lambda run: run.origin)
    return [_board(conditions, runs) for conditions, runs in groups.items()]
