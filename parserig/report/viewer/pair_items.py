"""Each judged page, with the judge's verdicts and remarks."""

from collections.abc import Iterator

from parserig.core.store import Store
from parserig.eval.boards.board import Board, stored
from parserig.eval.boards.pair import page_name
from parserig.eval.markup import read
from parserig.eval.pair_track.results import Match, PageDetail, PairResult, verdict_of
from parserig.report.viewer.highlights import strikes_for_page
from parserig.report.viewer.items import Cell, Detail, Folder, Item, Tone, folder_for, folders_of

_COLUMNS = ["Parser", "Against", "Shown first", "Verdict", "The judge's remarks"]
_TONES: dict[str | None, Tone] = {"win": "good", "loss": "bad", "tie": "", None: "warn"}
_TABLE_LABELS = {"win": "Wins", "tie": "Ties", "loss": "Losses"}


def _rows(match: Match, page: PageDetail) -> Iterator[list[Cell]]:
    pair = [Cell(match.parser), Cell(match.opponent)]
    if not page.judgments:
        verdict = None if page.score is None else verdict_of(page.score)
        why = "\n".join(f"{name} failed: {error}" for name, error in page.parse_errors.items())
        yield [*pair, Cell("-"), Cell(verdict or "left out", _TONES[verdict]), Cell(why or "The parses are identical.")]
    for each in page.judgments:
        remarks = "\n".join(
            "\n  - ".join([f"{name}: {said.reasoning}", *said.errors]) for name, said in each.remarks.items()
        )
        verdict_cell = Cell(each.verdict or "failed call", _TONES[each.verdict])
        yield [*pair, Cell(each.shown_first), verdict_cell, Cell(each.error or remarks)]


def pair_folders(board: Board[PairResult], store: Store) -> list[Folder]:
    folders = folders_of(board, store)
    items: dict[str, Item] = {}
    for match in board.result.matches:
        for page in stored(match.details):
            if (name := page_name(page)) not in items:
                items[name] = Item(name, name, Detail(name, _COLUMNS, [], page=page.page, text=page.page - 1), [])
                folder_for(folders, page.doc).items.append(items[name])
            items[name].detail.rows += _rows(match, page)
            if match.opponent == board.result.baseline:
                own = items[name].own[match.parser] = {
                    ("Verdict", _TABLE_LABELS[each.verdict]) for each in page.judgments if each.verdict
                }
                if not page.judgments and page.score is not None:
                    own.add(("Verdict", _TABLE_LABELS[verdict_of(page.score)]))
                if match.parser in page.parse_errors:
                    own.add(("Trouble", "Failed"))
    for folder in folders.values():
        folder.pages = {item.detail.page for item in folder.items}
        folder.strikes = {
            name: [strikes_for_page(read(text)) for text in texts] for name, texts in folder.texts.items()
        }
    return list(folders.values())
