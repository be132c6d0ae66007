"""Each page: true and predicted boxes with their verdicts."""

from itertools import compress

import msgspec
import numpy as np
from numpy.typing import NDArray

from parserig.core.domains import group_domains
from parserig.core.parses import CLASSES
from parserig.core.store import Store
from parserig.core.trail import as_text
from parserig.eval.boards.board import Board, stored
from parserig.layout.evidence import MOST_PAGES, Columns, LayoutEvidence
from parserig.layout.results import LayoutResult, PageDetail
from parserig.layout.verdicts import DUPLICATE, UNMATCHED, WRONG_CLASS
from parserig.report.viewer.items import Cell, Detail, Folder, Item, Side, in_order

_COLUMNS = ["Parser", "Matched", "False", "Missed", "Strict: matched / false / missed"]
_MISTAKES = (UNMATCHED, WRONG_CLASS, DUPLICATE)
_CLASS_FACETS = [("Mistake in class", name) for name in CLASSES]


def _row(name: str, page: PageDetail, error: str | None) -> list[Cell]:
    matched, false, missed = page.adjusted
    strict = f"Failed: {error}" if error else " / ".join(map(str, page.strict))
    counts = [Cell(str(count), "bad" if count else "") for count in (false, missed)]
    return [Cell(name), Cell(str(matched)), *counts, Cell(strict, "bad" if error else "")]


def _as_json(side: Columns, page: int) -> msgspec.Raw:
    return msgspec.Raw(msgspec.json.encode(side.on_page(page).tolist()))


def _mistaken(evidence: LayoutEvidence) -> NDArray[np.bool_]:
    """[page, class]"""
    found = np.zeros((len(evidence.truth.starts) - 1, len(CLASSES)), bool)
    for side in (evidence.truth, evidence.predictions):
        pages, (labels, verdicts) = np.repeat(np.arange(len(found)), np.diff(side.starts)), side.rows[:, 4:].T
        is_mistake = np.isin(verdicts, _MISTAKES)
        found[pages[is_mistake], labels[is_mistake]] = True
    return found


def layout_folders(board: Board[LayoutResult], store: Store) -> list[Folder]:
    rows = dict(in_order(board, board.result.parsers))
    kept = {
        name: evidence
        for name, row in rows.items()
        if (evidence := store.evidence(stored(row.trail).evidence, LayoutEvidence))
    }
    first, folders = next(iter(kept.values()), None), []
    domains = group_domains(first.domains) if first else []
    mistaken = {name: _mistaken(evidence) for name, evidence in kept.items()}
    for index in range(min(board.result.pages, MOST_PAGES)):
        pages = {name: stored(row.details)[index] for name, row in rows.items()}
        page_id = str(next(iter(pages.values())).image_id)
        errors = {name: row.page_errors.get(page_id) for name, row in rows.items()}
        image = first.images.find(index) if first else None
        title = image.name if image else f"Image {page_id}"
        detail = Detail(as_text(title), _COLUMNS, [_row(name, page, errors[name]) for name, page in pages.items()])
        item = Item(page_id, detail.heading, detail, [("Domain", domains[index])] if domains else [])
        for name, evidence in kept.items():
            true, predicted = _as_json(evidence.truth, index), _as_json(evidence.predictions, index)
            detail.sides[name] = Side(true_boxes=true, predicted_boxes=predicted)
            item.own[name] = set(compress(_CLASS_FACETS, mistaken[name][index].tolist()))
            item.own[name] |= {("Trouble", "Failed")} if errors[name] else set()
        folders.append(Folder(detail.heading, str(image) if image else None, pages={1}, items=[item]))
    return folders
