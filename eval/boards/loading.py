"""A store's boards."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Any

from parserig.core.errors import InputError, some_of
from parserig.core.store import Store
from parserig.eval.boards.board import Board
from parserig.eval.boards.layout import layout_boards
from parserig.eval.boards.pair import pair_boards
from parserig.eval.boards.qa import qa_boards
from parserig.eval.boards.redline import redline_boards
from parserig.eval.pair_track.results import PairResult
from parserig.eval.qa_track.results import QAResult
from parserig.eval.redline_track.results import RedlineResult
from parserig.layout.results import LayoutResult

_TRACKS: dict[str, tuple[type[Any], Callable[[Sequence[Any]], Sequence[Board[Any]]]]] = {
    "qa": (QAResult, qa_boards),
    "layout": (LayoutResult, layout_boards),
    "redline": (RedlineResult, redline_boards),
    "pair": (PairResult, pair_boards),
}


def load_boards(store: Store, notes: list[str], may_be_empty: bool = False) -> list[Board[Any]]:
    boards: list[Board[Any]] = []
    for track, (shape, boards_of) in _TRACKS.items():
        results, damaged = store.results(track, shape)
        boards += boards_of(results)
        if damaged:
            notes.append(f"Damaged, and left out: {some_of(damaged)}. Run those commands again.")
    if not (boards or may_be_empty):
        raise InputError(" ".join([f"{store.root} holds no scores; run qa, layout, redline or pair first.", *notes]))
    return boards


def _merit(board: Board[Any]) -> tuple[bool, datetime]:
    is_whole = bool(board.standings) and not any(each.trail.is_limited for each in board.standings)
    return is_whole, board.result.origin.time


def _best(boards: Sequence[Board[Any]], merit: Callable[[Board[Any]], Any]) -> list[Board[Any]]:
    best = {(board.track, board.subject, board.setting): board for board in sorted(boards, key=merit)}
    return [board for board in boards if any(board is each for each in best.values())]


def current(boards: Sequence[Board[Any]]) -> list[Board[Any]]:
    """Where a suite was scored in several states, the newest, and a whole one before one with --limit."""
    return _best(boards, _merit)


def newest(boards: Sequence[Board[Any]]) -> list[Board[Any]]:
    return _best(boards, lambda board: board.result.origin.time)


def left_behind(every: Sequence[Board[Any]], shown: Sequence[Board[Any]]) -> list[str]:
    """The rows that are not shown because the others of their board were scored again by a newer version."""

    def rows(boards: Iterable[Board[Any]]) -> set[tuple[str, ...]]:
        return {(each.name, board.track, board.subject, board.setting) for board in boards for each in board.parsers}

    return sorted({name for name, *_ in rows(board for board in every if board.is_outdated) - rows(shown)})
