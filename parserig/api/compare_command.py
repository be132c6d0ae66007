"""`parserig compare`: what changed from one store to another."""

from pathlib import Path
from typing import Any

from parserig.core.errors import InputError, some_of
from parserig.core.files import PathLike
from parserig.core.store import Store
from parserig.core.trail import as_text
from parserig.eval.boards.board import Board
from parserig.eval.boards.comparison import Change, CompareResult, changes
from parserig.eval.boards.loading import current, load_boards, newest


def _only_in(runs: PathLike, board: Board[Any]) -> str:
    facts = f"data {board.data_hash[:8]}, {board.setting}" + ", scored by another version" * board.is_outdated
    return f"Only in {as_text(runs)}: {board.label} on {board.subject} ({facts})."


def compare(before: PathLike, after: PathLike, *, max_drop: float = 5.0) -> CompareResult:
    """A regression is a drop that the interval confirms, or any drop of more than `max_drop` points of 100."""
    if not 0 <= max_drop <= 100:
        raise InputError(f"--max-drop is {max_drop}; give points from 0 to 100")
    notes, gaps, found = list[str](), list[str](), list[Change]()
    earlier, later = (load_boards(Store.existing(Path(runs)), gaps) for runs in (before, after))
    is_damaged, by_conditions = bool(gaps), {board.conditions: board for board in earlier}
    latest = {board.conditions: board for board in (*current(later), *newest(later))}
    for board in latest.values():
        if board.unfinished:
            gaps.append(f"{board.label}: the newest run of {some_of(board.unfinished)} is unfinished.")
        if match := by_conditions.get(board.conditions):
            found += changes(match, board, max_drop / 100, notes, gaps)
        else:
            is_new_suite = not any((each.track, each.subject) == (board.track, board.subject) for each in earlier)
            (notes if is_new_suite else gaps).append(_only_in(after, board))
    gaps += [_only_in(before, board) for board in current(earlier) if board.conditions not in latest]
    if not (found or is_damaged or any(board.unfinished for board in latest.values())):
        advice = "nothing to compare; score the same data with the same reader, or the same judge and baseline"
        raise InputError("\n".join([advice, *gaps, *notes]))
    regressed = any(change.is_regression for change in found)
    closing = ["Not everything was compared, so a regression may be hidden."] * bool(gaps)
    return CompareResult(as_text(before), as_text(after), max_drop, found, regressed, not gaps, notes + gaps + closing)
