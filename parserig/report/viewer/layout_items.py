"""Each page: true and predicted boxes with their verdicts."""

import numpy as np

from parserig.core.domains import group_domains
from parserig.core.parses import CLASSES
from parserig.core.store import Store
from parserig.core.trail import as_text
from parserig.eval.boards.board import Board, stored
from parserig.layout.evidence import MOST_PAGES, LayoutEvidence
from parserig.layout.results import LayoutResult, PageDetail
from parserig.layout.verdicts import DUPLICATE, UNMATCHED, WRONG_CLASS
from parserig.report.viewer.items import Cell, Detail, Folder, Item, Side, in_order

_COLUMNS = ["Parser", "Matched", "False", "Missed", "Strict: matched / false / missed"]
_MISTAKES = (UNMATCHED, WRONG_CLASS, DUPLICATE)


def _row(name: str, page: PageDetail, error: str | None) -> list[Cell]:
    matched, false, missed = page.adjusted
    strict = f"Failed: {error}" if error else " / ".join(map(str, page.strict))
    counts = [Cell(str(count), "bad" if count else "") for count in (false, missed)]
    return [Cell(name), Cell(str(matched)), *counts, Cell(strict, "bad" if error else "")]


def layout_folders(board: Board[LayoutResult], store: Store) -> list[Folder]:
    rows = dict(in_order(board, board.result.parsers))
    kept = {
        name: evidence
        for name, row in rows.items()
        if (evidence := store.evidence(stored(row.trail).evidence, LayoutEvidence))
    }
    first, folders = next(iter(kept.values()), None), []
    domains = group_domains(first.domains) if first else []
    for index in range(min(board.result.pages, MOST_PAGES)):
        pages = {name: stored(row.details)[index] for name, row in rows.items()}
        page_id = str(next(iter(pages.values())).image_id)
        errors = {name: row.page_errors.get(page_id) for name, row in rows.items()}
        image = first.images.find(index) if first else None
        title = image.name if image else f"Image {page_id}"
        detail = Detail(as_text(title), _COLUMNS, [_row(name, page, errors[name]) for name, page in pages.items()])
        item = Item(page_id, detail.heading, detail, [("Domain", domains[index])] if domains else [])
        for name, evidence in kept.items():
            true, predicted = evidence.truth.on_page(index), evidence.predictions.on_page(index)
            detail.sides[name] = Side(true_boxes=true.tolist(), predicted_boxes=predicted.tolist())
            wrong = {
                label for label, verdict in np.concatenate([true, predicted])[:, 4:].tolist() if verdict in _MISTAKES
            }
            item.own[name] = {("Mistake in class", CLASSES[label]) for label in wrong}
            item.own[name] |= {("Trouble", "Failed")} if errors[name] else set()
        folders.append(Folder(detail.heading, str(image) if image else None, pages={1}, items=[item]))
    return folders
