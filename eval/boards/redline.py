"""The redline track's boards: one for each suite, split, reader and judge."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from msgspec.structs import replace

from parserig.core.keys import content_key
from parserig.core.origin import Origin
from parserig.eval.boards.board import Board, Instrument, Measure, Standing, grouped, newest_rows, stored
from parserig.eval.redline_track.answer_rates import answer_counts
from parserig.eval.redline_track.results import VERSION, RedlineResult, Row
from parserig.eval.redline_track.strike_rates import strike_score
from parserig.eval.redline_track.strikes import SpanDetail

_PLACES = {"oracle": "ceiling", "blind": "floor"}


def named_rows(result: RedlineResult) -> dict[str, Row]:
    return result.parsers | {f"({name})": row for name, row in result.references.items() if name in _PLACES}


def deleted_spans(row: Row) -> Iterator[tuple[str, SpanDetail]]:
    """With an id that is the same in every row and repeat."""
    seen: Counter[tuple[str, int]] = Counter()
    for span in stored(row.spans):
        if span.state == "deleted":
            seen[span.doc, span.parse] += 1
            yield f"{span.doc}, span {seen[span.doc, span.parse]}", span


def _items(row: Row) -> dict[str, float]:
    marks = defaultdict(list)
    for answer in stored(row.details):
        marks[answer.id].append(answer.bucket == "correct")
    for name, span in deleted_spans(row):
        marks[name].append(span.fate == "struck")
    return {name: fmean(repeats) for name, repeats in marks.items()}


def _standing(name: str, row: Row, origin: Origin, result: RedlineResult, place: Any = "parser") -> Standing:
    value, ci = (row.accuracy, row.accuracy_ci) if result.reader else (row.strike.score, row.strike.ci.get("score"))
    correct = None if row.accuracy is None else row.accuracy * result.suite.questions
    return Standing(name, value, ci, row.failed_docs, row.source, stored(row.trail), origin, place, correct)


def _board(conditions: str, runs: Sequence[RedlineResult]) -> Board[RedlineResult]:
    newest = runs[-1]
    rows, origins, unfinished = newest_rows(runs, lambda row: row.source)
    measures = [Measure("strike_score", {name: np.array(row.tallies) for name, row in rows.items()}, strike_score)]
    if newest.reader:
        deal_of = {question.id: newest.deals[question.documents[0]] for question in stored(newest.questions)}
        graded = {name: stored(row.details) for name, row in rows.items() if row.accuracy is not None}
        measures.insert(
            0, Measure("accuracy", {name: answer_counts([own], deal_of)[:, 0] for name, own in graded.items()})
        )
    result = replace(newest, parsers=rows, differences=[each for one in measures for each in one.differences()])
    standings = [_standing(name, row, origins[name], result) for name, row in rows.items()]
    for name, place in _PLACES.items():
        if row := newest.references.get(name):
            standings.append(_standing(f"({name})", row, newest.origin, result, place))
    grader = f"judge {newest.judge.name}" if newest.judge else "token audit"
    asks = f", {newest.asks} asks" * (newest.asks > 1)
    board = Board(
        "redline",
        conditions,
        newest.suite.path,
        f"{newest.split} split, " + (f"reader {newest.reader.name}, {grader}{asks}" if newest.reader else "no model"),
        newest.suite.data_hash,
        measures[0],
        "Redline accuracy" if newest.reader else "Redline strike score",
        "document",
        result,
        standings,
        lambda: {name: _items(row) for name, row in named_rows(result).items()},
        unfinished,
        is_outdated=newest.version != VERSION,
    )
    for run in (run for run in runs if run.origin in origins.values()):
        if run.reader:
            board.instruments.append(Instrument("reader", run.reader, run.reader_usage, list(run.parsers)))
        if run.judge:
            board.instruments.append(Instrument("judge", run.judge, run.judge_usage, list(run.parsers)))
    board.add_tiers(result.differences)
    return board


def _conditions(result: RedlineResult) -> str:
    return content_key(
        result.suite.data_hash,
        result.split,
        result.reader,
        result.judge,
        result.prompt_hash,
        result.asks,
        result.version,
    )


def redline_boards(results: Sequence[RedlineResult]) -> list[Board[RedlineResult]]:
    groups = grouped(((_conditions(result), result) for result in results), lambda run: run.origin)
    return [_board(conditions, runs) for conditions, runs in groups.items()]
