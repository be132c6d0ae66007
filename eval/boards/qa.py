"""The QA track's boards: one for each suite, protocol and reader."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from msgspec.structs import replace

from parserig.core.keys import content_key
from parserig.core.origin import Origin
from parserig.eval.boards.board import Board, Instrument, Measure, Standing, grouped, newest_rows, stored
from parserig.eval.qa_track.entrants import SAVED_ANSWERS
from parserig.eval.qa_track.leaderboard import MEASURES
from parserig.eval.qa_track.results import VERSION, Detail, QAResult, Row


def _by_reader(result: QAResult) -> Iterator[tuple[str, QAResult]]:
    floor, ceiling = (row if row and not row.unanswered else None for row in (result.floor, result.ceiling))
    read = {name: row for name, row in result.parsers.items() if row.reader != SAVED_ANSWERS}
    clusters = [question.cluster for question in stored(result.questions)]
    suite = result.suite.data_hash, clusters, result.protocol, result.version
    if read or result.unfinished:
        part = replace(result, parsers=read, floor=floor, ceiling=ceiling)
        yield content_key(suite, result.reader, result.prompt_hash), part
    if answered := {name: row for name, row in result.parsers.items() if row.reader == SAVED_ANSWERS}:
        part = replace(
            result,
            parsers=answered,
            reader=None,
            prompt_hash=None,
            floor=None,
            ceiling=None,
            complete=True,
            unfinished=[],
        )
        yield content_key(suite, SAVED_ANSWERS), part


def _standing(name: str, row: Row, origin: Origin, place: Any = "parser") -> Standing:
    rate = row.fields if row.reader else row.value_recall
    value, ci = (rate.accuracy, rate.ci) if rate else (None, None)
    correct = row.questions.correct if row.questions else None
    return Standing(name, value, ci, row.failed_docs, row.source, stored(row.trail), origin, place, correct)


def marks_of(detail: Detail) -> dict[str, bool]:
    """With no reader, a field's mark is whether the parse holds its value."""
    return detail.found if detail.outcome == "not_asked" else detail.fields


def named_rows(result: QAResult) -> dict[str, Row]:
    references = {"(ceiling)": result.ceiling, "(floor)": result.floor}
    return result.parsers | {name: row for name, row in references.items() if row}


def _items(result: QAResult) -> dict[str, dict[str, float]]:
    return {
        name: {each.id: fmean(marks.values()) for each in stored(row.details) if (marks := marks_of(each))}
        for name, row in named_rows(result).items()
    }


def _board(conditions: str, runs: Sequence[QAResult]) -> Board[QAResult]:
    newest = runs[-1]
    rows, origins, unfinished = newest_rows(runs, lambda row: row.source)
    reader = newest.reader.name if newest.reader else next((row.reader for row in rows.values()), None)
    measures = [
        Measure(name, {parser: np.array(row.tallies)[:, index] for parser, row in rows.items() if getattr(row, name)})
        for index, name in enumerate(MEASURES)
    ]
    result = replace(newest, parsers=rows, differences=[each for one in measures for each in one.differences()])
    standings = [_standing(name, row, origins[name]) for name, row in rows.items()]
    for place in ("floor", "ceiling"):
        if run := next((run for run in reversed(runs) if getattr(run, place)), None):
            setattr(result, place, getattr(run, place))
            standings.append(_standing(f"({place})", getattr(run, place), run.origin, place))
    board = Board(
        "qa",
        conditions,
        newest.suite.path,
        f"protocol {newest.protocol}, " + (reader if reader == SAVED_ANSWERS else f"reader {reader or 'none'}"),
        newest.suite.data_hash,
        measures[0] if reader else measures[-1],
        "QA per field" if reader else "QA value recall",
        "document",
        result,
        standings,
        lambda: _items(result),
        unfinished,
        [
            Instrument("reader", run.reader, run.reader_usage, list(run.parsers))
            for run in runs
            if run.reader and run.origin in origins.values()
        ],
        is_outdated=newest.version != VERSION,
    )
    board.add_tiers(result.differences)
    return board


def qa_boards(results: Sequence[QAResult]) -> list[Board[QAResult]]:
    parts = grouped((part for result in results for part in _by_reader(result)), lambda run: run.origin)
    return [_board(conditions, runs) for conditions, runs in parts.items()]
