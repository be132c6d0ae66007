"""`parserig compare`: what changed from one store to another."""

from pathlib import Path

from parserig.core.errors import InputError
from parserig.core.files import PathLike
from parserig.core.store import Store
from parserig.core.trail import as_text
from parserig.eval.boards.comparison import Change, CompareResult, changes
from parserig.eval.boards.loading import current, load_boards


def compare(before: PathLike, after: PathLike, *, max_drop: float = 5.0) -> CompareResult:
    """A regression is a drop that the interval confirms, or any drop of more than `max_drop` points of 100."""
    if not 0 <= max_drop <= 100:
        raise InputError(f"--max-drop is {max_drop}; give points from 0 to 100")
    notes: list[str] = []
    earlier, later = (load_boards(Store.existing(Path(runs)), notes) for runs in (before, after))
    is_whole = not notes
    found: list[Change] = []
    by_conditions, compared = {board.conditions: board for board in earlier}, set()
    for board in current(later):
        is_whole &= board.is_complete
        if match := by_conditions.get(board.conditions):
            found += changes(match, board, max_drop / 100, notes)
            compared.add(board.conditions)
    for runs, boards in ((before, earlier), (after, later)):
        notes += [
            f"Only in {as_text(runs)}: {board.label} on {board.subject} (data {board.data_hash[:8]}, {board.setting})."
            for board in current(boards)
            if board.conditions not in compared
        ]
    if not found and is_whole:
        raise InputError("\n".join(["nothing to compare; score the same data with the same reader or judge", *notes]))
    if not is_whole:
        notes.append("A run is unfinished or its result is damaged, so a regression may be hidden.")
    regressed = any(change.is_regression for change in found)
    return CompareResult(as_text(before), as_text(after), max_drop, found, regressed, is_whole, notes)
