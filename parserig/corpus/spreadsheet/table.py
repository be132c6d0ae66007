"""Find the table in a sheet. The documents' names show where it is, whatever stands around it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from parserig.core.documents import SUFFIXES
from parserig.core.errors import InputError, raise_problems, some_of, suggest
from parserig.corpus.spreadsheet.cells import Cell, Grid, Row

_DEEPEST_PATH = 32
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum(me)?:?|gesamt|average|count", re.IGNORECASE)


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def _is_file_name(text: str) -> bool:
    return text.lower().endswith(SUFFIXES)


class DocumentNames:
    """A cell may give a document's path, its name or its stem, in any case."""

    def __init__(self, docs: Collection[str]) -> None:
        self.docs = docs
        self._by_spelling: dict[str, list[str]] = defaultdict(list)
        for doc in docs:
            for spelling in (doc, str(PurePosixPath(doc).with_suffix(""))):
                for tail in self._tails(spelling):
                    self._by_spelling[tail].append(doc)

    @staticmethod
    def _tails(path: str) -> list[str]:
        parts = folded(path).replace("\\", "/").split("/")[-_DEEPEST_PATH:]
        return ["/".join(parts[start:]) for start in range(len(parts))]

    def named_by(self, text: str) -> list[str]:
        if text in self.docs:
            return [text]
        found = next((self._by_spelling[tail] for tail in self._tails(text) if tail in self._by_spelling), [])
        # 2023/a.pdf is not 2024/a.pdf.
        asked = self._tails(text)[0].split("/")[-2:-1]
        return [doc for doc in found if not asked or self._tails(doc)[0].split("/")[-2:-1] in ([], asked)]


@dataclass
class Column:
    name: str
    # By line number, for the rows that have a document.
    cells: dict[int, Cell]


@dataclass
class GoldTable:
    where: str
    delimiter: str | None
    # By line number.
    docs: dict[int, str]
    columns: list[Column]
    notes: list[str]


def _letter(index: int) -> str:
    return (_letter(index // 26 - 1) if index > 25 else "") + chr(ord("A") + index % 26)


def _document_column(path: Path, grids: Sequence[Grid], names: DocumentNames, header: str | None) -> tuple[Grid, int]:
    found = []
    for grid in grids:
        hits: dict[int, set[str]] = defaultdict(set)
        headed = set()
        for row in grid.rows.values():
            for index, cell in row.items():
                if header and folded(cell.text) == folded(header):
                    headed.add(index)
                elif names.named_by(cell.text):
                    hits[index].add(cell.text)
        found += [
            ((sum(map(_is_file_name, texts)), len(texts)), grid, index)
            for index, texts in hits.items()
            if not header or index in headed
        ]
    if not found:
        raise_problems([grid.fault for grid in grids if grid.fault][:1])
        raise InputError(
            f"{path}: no column {f'headed {header!r} ' if header else ''}names any of the documents "
            f"({some_of(names.docs, 3)}); give each row its file's name, and give the documents' folder after the sheet"
        )
    if len(worksheets := dict.fromkeys(grid.where for _, grid, _ in found)) > 1:
        raise InputError(f"{some_of(worksheets)} all name documents; choose one with --worksheet")
    best = max(score for score, _, _ in found)
    tied = [(grid, index) for score, grid, index in found if score == best]
    grid = max((grid for grid, _ in tied), key=lambda grid: sum(map(len, grid.rows.values())))
    if len(indexes := [index for each, index in tied if each is grid]) > 1:
        raise InputError(f"{path}: columns {some_of(map(_letter, indexes))} all name documents; give --doc-column")
    if grid.fault:
        raise InputError(grid.fault)
    return grid, indexes[0]


def _header_line(grid: Grid, doc_index: int, first_named: int) -> int:
    """The fullest row above the documents, since titles are shorter."""
    above = {
        line: (len(row.keys() - {doc_index}), doc_index in row)
        for line, row in grid.rows.items()
        if line < first_named and not _is_file_name(row.get(doc_index, Cell("")).text)
    }
    if not above:
        raise InputError(f"{grid.where}:{first_named}: no header row above this one; add a row that names each column")
    return max(above, key=above.__getitem__)


def _is_remark(row: Row, doc_index: int) -> bool:
    """Totals or a footnote, below the last document."""
    is_summary = doc_index not in row or len(row) == 1 or bool(_SUMMARY.fullmatch(row[min(row)].text))
    return is_summary and not any(_is_file_name(cell.text) for cell in row.values())


def _documents(grid: Grid, lines: Iterable[int], doc_index: int, names: DocumentNames) -> dict[int, str]:
    first_use: dict[str, int] = {}
    problems = []
    for line in lines:
        text = grid.rows[line].get(doc_index, Cell("")).text
        match names.named_by(text):
            case [doc] if first_use.setdefault(doc, line) != line:
                problems.append(f"{grid.where}:{line}: {doc} already has line {first_use[doc]}; keep one row for it")
            case [] if text:
                problems.append(f"{grid.where}:{line}: there is no document {text!r}; correct the name or add the file")
            case []:
                problems.append(f"{grid.where}:{line}: this row names no document; name one, or remove the row")
            case [_, _, *_] as docs:
                problems.append(f"{grid.where}:{line}: {text!r} could be {some_of(docs)}; write its whole path")
    raise_problems(problems)
    return {line: doc for doc, line in first_use.items()}


def _counts_rows(cells: Iterable[Cell]) -> bool:
    texts = [cell.text for cell in cells]
    return any(texts == [str(start + step) for step in range(len(texts))] for start in (0, 1))


def _columns(grid: Grid, header_line: int, lines: Iterable[int], doc_index: int) -> list[Column]:
    header = grid.rows[header_line]
    cells: dict[int, dict[int, Cell]] = {index: {} for index in header}
    for line in lines:
        for index, cell in grid.rows[line].items():
            cells.setdefault(index, {})[line] = cell
    columns: dict[str, Column] = {}
    problems = []
    for index in sorted(cells.keys() - {doc_index}):
        # Keys that start with two underscores are notes.
        name = " ".join(header.get(index, Cell("")).text.split()).lstrip("_")
        if name and folded(name) in columns:
            problems.append(f"{grid.where}:{header_line}: two columns are headed {name!r}; give each its own name")
        elif name:
            columns[folded(name)] = Column(name, cells[index])
        elif cells[index] and not (index == 0 and _counts_rows(cells[index].values())):
            line, cell = next(iter(cells[index].items()))
            problems.append(
                f"{grid.where}:{line}: {cell.text!r:.60} is in column {_letter(index)}, which has no header on line "
                f"{header_line}; name the column, or put quotes around a value that holds the delimiter"
            )
    raise_problems(problems)
    return list(columns.values())


def find_table(path: Path, grids: Sequence[Grid], names: DocumentNames, doc_column: str | None) -> GoldTable:
    grid, doc_index = _document_column(path, grids, names, doc_column)
    named = [line for line, row in grid.rows.items() if doc_index in row and names.named_by(row[doc_index].text)]
    header_line = _header_line(grid, doc_index, named[0])
    lines, remarks = [], []
    for line, row in grid.rows.items():
        if line > named[-1] and _is_remark(row, doc_index):
            remarks.append(line)
        elif line > header_line and row != grid.rows[header_line]:
            lines.append(line)
    docs = _documents(grid, lines, doc_index, names)
    notes = [f"Passed over, below the table: line {some_of(remarks)}."] if remarks else []
    return GoldTable(grid.where, grid.delimiter, docs, _columns(grid, header_line, docs, doc_index), notes)


def column_named(table: GoldTable, name: str) -> Column:
    for column in table.columns:
        if folded(column.name) == folded(name):
            return column
    raise InputError(f"{table.where}: has no column {name!r}; {suggest(name, [each.name for each in table.columns])}")
