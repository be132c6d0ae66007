"""The layout track's boards: one for each truth, set of pages and protocol."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from parserig.core.keys import content_key
from parserig.eval.boards.board import Board, Measure, Standing, grouped, newest_rows, stored
from parserig.layout.leaderboard import STAGES, f1_or_nan
from parserig.layout.results import LayoutResult, Row
from parserig.layout.scoring import f1_of


def _page_ids(row: Row) -> list[str]:
    return [str(page.image_id) for page in stored(row.details)]


def _counts(row: Row, stage: str) -> np.typing.NDArray[np.int64]:
    return np.array([getattr(page, stage) for page in stored(row.details)])


def _conditions(result: LayoutResult) -> str:
    return content_key(replace(result.truth, path=""), result.pages_hash, result.protocol)


def _board(conditions: str, runs: Sequence[LayoutResult]) -> Board[LayoutResult]:
    newest = runs[-1]
    rows, origins, unfinished = newest_rows(runs, lambda row: row.source)
    # In the order that the command resamples them.
    order = np.argsort(next(map(_page_ids, rows.values()), []))
    measures = [
        Measure(stage, {name: _counts(row, stage)[order] for name, row in rows.items()}, f1_or_nan) for stage in STAGES
    ]
    result = replace(newest, parsers=rows, differences=[each for one in measures for each in one.differences()])
    board = Board(
        "layout",
        conditions,
        newest.truth.path,
        f"protocol {newest.protocol}",
        newest.truth.data_hash,
        measures[-1],
        "Layout adjusted F1",
        "page",
        result,
        [
            Standing(
                name, row.adjusted.f1, row.adjusted.ci, row.failed_pages, row.source, stored(row.trail), origins[name]
            )
            for name, row in rows.items()
        ],
        lambda: {
            name: dict(zip(_page_ids(row), f1_of(_counts(row, "adjusted"), undefined=1.0).tolist(), strict=True))
            for name, row in rows.items()
        },
        unfinished,
    )
    board.add_tiers(result.differences)
    return board


def layout_boards(results: Sequence[LayoutResult]) -> list[Board[LayoutResult]]:
    groups = grouped(((_conditions(result), result) for result in results), lambda run: run.origin)
    return [_board(conditions, runs) for conditions, runs in groups.items()]
