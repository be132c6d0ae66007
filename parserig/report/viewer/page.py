"""Boards to the report's files."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from markupsafe import Markup

from parserig import __version__
from parserig.core.bootstrap import MIN_DIFFERING_DOCUMENTS
from parserig.core.errors import counted, some_of
from parserig.core.files import write_atomically
from parserig.core.parses import CLASSES
from parserig.core.store import Store
from parserig.core.trail import as_text
from parserig.eval.boards.board import Board
from parserig.eval.cost import Cost
from parserig.layout.verdicts import PREDICTION_VERDICTS, TRUTH_VERDICTS
from parserig.report.layout_tables import layout_tables
from parserig.report.offline import write_page
from parserig.report.pair_tables import pair_tables
from parserig.report.qa_tables import qa_tables
from parserig.report.redline_tables import redline_tables
from parserig.report.table import SUFFIXES, WRITERS, Estimate, Table
from parserig.report.viewer.attachments import Attachments, replace_listing
from parserig.report.viewer.charts import INK, Chart
from parserig.report.viewer.items import Facet, Folder
from parserig.report.viewer.layout_items import layout_folders
from parserig.report.viewer.origins import origins_of
from parserig.report.viewer.pair_items import pair_folders
from parserig.report.viewer.plots import plots_of
from parserig.report.viewer.qa_items import qa_folders
from parserig.report.viewer.redline_items import redline_folders

_LONGEST_TITLE = 140
_TRACKS: dict[str, tuple[Callable[[Any], Any], Callable[[Any, Store], list[Folder]]]] = {
    "qa": (qa_tables, qa_folders),
    "layout": (layout_tables, layout_folders),
    "redline": (redline_tables, redline_folders),
    "pair": (pair_tables, pair_folders),
}


@dataclass
class Pictures:
    """One document's page images."""

    count: int | None = None
    files: dict[int, Path] = field(default_factory=dict)
    # Why some or all are missing.
    trouble: str | None = None


@dataclass
class Section:
    board: Board[Any]
    folders: list[Folder]
    pictures: list[Pictures]
    costs: dict[str, Cost]
    latencies: dict[str, float]


def folders_behind(board: Board[Any], store: Store) -> list[Folder]:
    return [folder for folder in _TRACKS[board.track][1](board, store) if folder.items] if board.parsers else []


class _Writer:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.attachments = Attachments(folder)
        self.written: list[str] = []
        self._stems: set[str] = set()

    def _stem(self, kind: str, title: str) -> str:
        stem = base = f"{kind}/{re.sub('[^a-z0-9]+', '-', title.lower())[:60].strip('-')}"
        for number in range(2, len(self._stems) + 2):
            stem = f"{base}-{number}" if stem in self._stems else stem
        self._stems.add(stem)
        return stem

    def _write(self, name: str, data: bytes) -> None:
        write_atomically(self._folder / name, data)
        self.written.append(name)

    def table(self, table: Table, prefix: str = "") -> dict[str, Any]:
        stem = self._stem("tables", f"{prefix} {table.title.partition(':')[0]}")
        files = {SUFFIXES[style]: write(table) for style, write in WRITERS.items()}
        for suffix, text in files.items():
            # Without a byte order mark, Excel reads a CSV file in a legacy code page.
            files[suffix] = "\ufeff" * (suffix == "csv") + text
            self._write(f"{stem}.{suffix}", files[suffix].encode())
        rows = [[list(cell) if isinstance(cell, Estimate) else cell for cell in row] for row in table.rows]
        shown = {"title": table.title, "columns": table.columns, "rows": rows, "notes": table.notes}
        return shown | {"text": list(table.text_columns), "name": Path(stem).name, "files": files}

    def plot(self, chart: Chart, prefix: str) -> dict[str, str]:
        stem, (svg, png) = self._stem("plots", f"{prefix} {chart.title}"), chart.files()
        self._write(f"{stem}.svg", svg.encode())
        self._write(f"{stem}.png", png)
        return {"title": chart.title, "name": Path(stem).name, "svg": svg}

    def _chunk(self, folder: Folder, pictures: Pictures) -> str:
        return self.attachments.chunk(
            {
                "name": folder.name,
                "images": {page: self.attachments.image(path) for page, path in sorted(pictures.files.items())},
                "count": pictures.count,
                "trouble": pictures.trouble,
                "texts": folder.texts,
                "strikes": folder.strikes,
                "details": {item.id: item.detail for item in folder.items},
            }
        )

    def _items(self, section: Section) -> dict[str, Any]:
        names, marks = [each.name for each in section.board.standings], section.board.items()
        facets: dict[Facet, int] = {}

        def numbered(own: Any) -> list[int]:
            return [facets.setdefault(facet, len(facets)) for facet in sorted(own)]

        items = [
            [
                item.id,
                item.title[:_LONGEST_TITLE],
                index,
                [None if (mark := marks.get(name, {}).get(item.id)) is None else round(mark, 3) for name in names],
                numbered(item.facets),
                [numbered(item.own.get(name, ())) for name in names],
            ]
            for index, folder in enumerate(section.folders)
            for item in folder.items
        ]
        documents = [
            [folder.name, self._chunk(folder, pictures)]
            for folder, pictures in zip(section.folders, section.pictures, strict=True)
        ]
        return {"items": items, "facets": list(facets), "documents": documents}

    def section(self, section: Section, more: Sequence[Table]) -> dict[str, Any]:
        board = section.board
        return {
            "track": board.track,
            "label": board.label,
            "suite": Path(board.subject).name,
            "setting": board.setting,
            "unit": board.unit,
            "warnings": warnings_of(board),
            "standings": [
                {name: getattr(each, name) for name in ("name", "value", "ci", "failed", "place", "tier")}
                | {"cost": section.costs.get(each.name), "latency": section.latencies.get(each.name)}
                for each in board.standings
            ],
            "tables": [self.table(each, board.track) for each in (*_TRACKS[board.track][0](board.result), *more)],
            "plots": [self.plot(each, board.track) for each in plots_of(board, section.costs, section.latencies)],
            "origins": origins_of(board),
            **self._items(section),
        }


def warnings_of(board: Board[Any]) -> list[str]:
    documents = next(map(len, board.measure.counts.values()), 0)
    said = {
        f"Too little data for any difference to count: {counted(documents, 'independent ' + board.unit)}.": len(
            board.parsers
        )
        > 1
        and 0 < documents < MIN_DIFFERING_DOCUMENTS,
        f"Left out, as their newest run is incomplete: {some_of(board.unfinished)}.": board.unfinished,
        f"No ranking: {board.withheld}.": board.withheld,
        "Scored by another version of this track. Run its commands again for today's scores.": board.is_outdated,
        "Only part of the suite was scored (--limit).": any(each.trail.is_limited for each in board.standings),
        "Some gold is model-labelled, and no person has confirmed it.": board.track == "qa"
        and board.result.suite.labels
        and board.result.suite.labels.model_labelled,
    }
    return [text for text, holds in said.items() if holds]


def write_report(
    folder: Path,
    sections: Sequence[tuple[Section, Sequence[Table]]],
    overview: Table,
    pages: Mapping[str, Sequence[Table]],
    notes: Sequence[str],
) -> bool:
    """`pages` are further tabs of tables. Returns whether index.html holds everything."""
    writer = _Writer(folder)
    data = {
        "version": __version__,
        "store": as_text(folder.absolute().parent.name),
        "overview": writer.table(overview),
        "boards": [writer.section(*each) for each in sections],
        "pages": {title: list(map(writer.table, tables)) for title, tables in pages.items() if tables},
        "notes": notes,
        "ink": INK,
        "classes": CLASSES,
        "verdicts": {"true_boxes": TRUTH_VERDICTS, "predicted_boxes": PREDICTION_VERDICTS},
    }
    beside = writer.attachments.write_beside()
    inside = {name: Markup(text) for name, text in writer.attachments.inside().items()}
    write_page(folder / "index.html", "report.html", "parserig report", data, inside=inside)
    replace_listing(folder, [*writer.written, *beside])
    return writer.attachments.are_inside
