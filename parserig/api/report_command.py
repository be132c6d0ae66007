"""`parserig report`: one offline page from a store's results."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from parserig.api.report_pictures import pictures_for
from parserig.core.bootstrap import Interval
from parserig.core.effort import Effort
from parserig.core.errors import counted, some_of
from parserig.core.files import PathLike
from parserig.core.settings import Settings, load_settings
from parserig.core.store import Store
from parserig.core.trail import as_text
from parserig.eval.boards.board import Board
from parserig.eval.boards.loading import current, left_behind, load_boards
from parserig.eval.cost import Cost, cost_of, usage_cost, with_page_prices
from parserig.eval.latency_results import LatencyResult
from parserig.report.board_tables import instruments_table, overview_table
from parserig.report.cost_tables import cost_table
from parserig.report.latency_tables import latency_tables
from parserig.report.published import published_tables
from parserig.report.table import Table
from parserig.report.viewer.page import Section, folders_behind, write_report


class ReportRow(Struct):
    score: float | None
    ci: Interval | None
    tier: int | None
    failed: int
    cost: Cost | None
    command: str


class ReportBoard(Struct):
    track: str
    measure: str
    suite: str
    setting: str
    complete: bool
    rows: dict[str, ReportRow]


class ReportResult(Struct):
    path: str
    # If false, page images and parses are in folders beside it.
    is_one_file: bool
    boards: list[ReportBoard]
    tables: list[Table]
    notes: list[str]


def _latencies(board: Board[Any], timed: Sequence[LatencyResult]) -> dict[str, float]:
    """Only times on one document compare, so they are the newest document's; and only of the parser that was scored."""
    scored = {each.name: each.source.parser for each in board.parsers}
    return {
        name: row.median
        for run in timed
        if run.sha256 == timed[-1].sha256
        for name, row in run.parsers.items()
        if row.median is not None and scored.get(name) == row.source.parser
    }


def _pages(board: Board[Any], section: Section) -> int | None:
    """Saved output has no measurements, so its documents' pages are counted."""
    if board.track == "layout":
        return int(board.result.pages)
    counts = [each.count for each in section.pictures]
    facts = board.result.suite if board.track in ("qa", "redline") else None
    documents = len(board.result.documents) if not facts else getattr(facts, "documents", None) or facts.contracts
    return sum(filter(None, counts)) if len(counts) == documents and all(counts) else None


def _section(
    board: Board[Any], timed: Sequence[LatencyResult], store: Store, settings: Settings
) -> tuple[Section, list[Table]]:
    folders = folders_behind(board, store)
    section = Section(board, folders, pictures_for(folders, store, settings), {}, _latencies(board, timed))
    for each in board.parsers:
        effort = each.trail.effort or Effort()
        effort = replace(effort, pages=effort.pages or _pages(board, section))
        section.costs[each.name] = cost_of(
            each.name, effort, each.correct, with_page_prices(settings, each.trail.prices)
        )
    tables = [cost_table("Time and price", section.costs)] if section.costs else []
    return section, [*tables, *instruments_table(board, lambda each: usage_cost(each.model, each.usage, settings))]


def _summary(section: Section) -> ReportBoard:
    board = section.board
    rows = {
        each.name: ReportRow(
            each.value, each.ci, each.tier, each.failed, section.costs.get(each.name), each.trail.command
        )
        for each in board.standings
    }
    return ReportBoard(board.track, board.label, board.subject, board.setting, board.is_complete, rows)


def report(runs: PathLike | None = None, *, password: str | None = None) -> ReportResult:
    """Prices are those of parserig.toml as it is now."""
    settings, notes = load_settings(out=runs, password=password), list[str]()
    store = Store.existing(Path(settings.out))
    timed, damaged = store.results("latency", LatencyResult)
    timed.sort(key=lambda run: run.origin.time)
    every = load_boards(store, notes, may_be_empty=bool(timed))
    boards = current(every)
    if damaged:
        notes.append(f"Damaged, and left out: {some_of(damaged)}.")
    if left_out := len(every) - len(boards):
        notes.append(f"Not shown: {counted(left_out, 'board')} of an earlier state or a part of these suites.")
    if behind := left_behind(every, boards):
        notes.append(f"Not shown, as another version of the track scored them: {some_of(behind)}. Score them again.")
    sections = [_section(board, timed, store, settings) for board in boards]
    overview = overview_table(boards)
    pages = {
        "Latency": [table for run in reversed(timed) for table in latency_tables(run)],
        "Published": [
            table for track in dict.fromkeys(each.track for each in boards) for table in published_tables(track)
        ],
    }
    is_one_file = write_report(folder := store.root / "report", sections, overview, pages, notes)
    summaries = [_summary(section) for section, _ in sections]
    return ReportResult(as_text(folder / "index.html"), is_one_file, summaries, [overview], notes)
