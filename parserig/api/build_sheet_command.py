"""`parserig build sheet`: a QA suite from a CSV or Excel sheet with a row per document and a column per field."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from parserig.api.arguments import as_list
from parserig.core.documents import missing_reason
from parserig.core.errors import InputError, counted, raise_problems, some_of, suggest
from parserig.core.fields import FieldType, parse_type
from parserig.core.files import PathLike
from parserig.corpus.spreadsheet.cells import read_grids
from parserig.corpus.spreadsheet.table import DocumentNames, GoldTable, column_named, find_table
from parserig.corpus.spreadsheet.values import Conventions, DateOrder, typed_columns
from parserig.corpus.suite_docs import check_destination, copy_documents, named_documents
from parserig.eval.suites.native import TYPE_NAMES, QuestionLine, write_questions

FIELDS_PER_QUESTION = 10
_MARKS = {"point": ".", "comma": ",", None: None}


class SheetField(Struct):
    type: str
    filled: int
    example: Any


class BuildSheetResult(Struct):
    suite: str
    documents: int
    questions: int
    fields: dict[str, SheetField]
    notes: list[str]


def _declared(table: GoldTable, types: Mapping[str, str]) -> dict[str, FieldType]:
    declared = {}
    for name, spelled in types.items():
        if not (field := parse_type(spelled)):
            raise InputError(f"{name}: the type {spelled!r} is unknown; {suggest(spelled, TYPE_NAMES)}")
        declared[column_named(table, name).name] = field
    return declared


def _questions(
    doc: str, gold: Mapping[str, object], types: Mapping[str, FieldType], domain: str | None
) -> Iterator[QuestionLine]:
    for start in range(0, len(gold), FIELDS_PER_QUESTION):
        keys = list(gold)[start : start + FIELDS_PER_QUESTION]
        yield QuestionLine(
            id=f"{doc}-{start // FIELDS_PER_QUESTION + 1}",
            doc=doc,
            question=f"Give these fields of the document: {'; '.join(keys)}.",
            gold={key: gold[key] for key in keys},
            types={key: str(types[key]) for key in keys},
            domain=domain,
        )


def build_sheet(
    sheet: PathLike,
    docs: PathLike | Iterable[PathLike] | None = None,
    *,
    out: PathLike,
    doc_column: str | None = None,
    domain_column: str | None = None,
    ignore: str | Iterable[str] | None = None,
    types: Mapping[str, str] | None = None,
    dates: DateOrder | None = None,
    decimal: Literal["point", "comma"] | None = None,
    worksheet: str | None = None,
    encoding: str | None = None,
) -> BuildSheetResult:
    """`docs` are files or folders; by default, the sheet's folder. Nothing is written unless every cell is clear."""
    path, suite = Path(sheet), Path(out)
    if dates not in (None, "day-first", "month-first") or decimal not in _MARKS:
        raise InputError("dates are day-first or month-first, and the decimal mark is point or comma")
    check_destination(suite)
    grids = read_grids(path, worksheet, encoding)
    sources = named_documents([Path(each) for each in as_list(docs)] or [path.parent], suite / "docs")
    table = find_table(path, grids, DocumentNames(sources), doc_column)
    aside = {column_named(table, name).name for name in (*as_list(ignore), *as_list(domain_column))}
    domains = column_named(table, domain_column).cells if domain_column else {}
    asked = [column for column in table.columns if column.name not in aside]
    columns = [column for column in asked if column.cells]
    if not columns:
        raise InputError(f"{table.where}: no column holds gold; fill one beside the documents' names")
    typed = typed_columns(table, columns, _declared(table, types or {}), Conventions(_MARKS[decimal], dates))
    # A row with nothing in it has not been labelled yet. It does not say that every field is blank.
    rows = {line: doc for line, doc in table.docs.items() if any(line in column.cells for column in columns)}
    raise_problems([f"{sources[doc]} {reason}" for doc in rows.values() if (reason := missing_reason(sources[doc]))])

    kinds, lines = {name: field for name, (field, _) in typed.items()}, list[QuestionLine]()
    for line, doc in rows.items():
        gold = {name: values[line] for name, (_, values) in typed.items()}
        lines += _questions(doc, gold, kinds, domains[line].text if line in domains else None)
    copy_documents({doc: sources[doc] for doc in rows.values()}, suite / "docs")
    notes = table.notes + write_questions(suite, lines)
    if empty := [column.name for column in asked if not column.cells]:
        notes.append(f"Left out, as empty columns: {some_of(empty)}.")
    if unlabelled := sorted(sources.keys() - set(rows.values())):
        notes.append(
            f"Left out, with no row or an empty one: {counted(len(unlabelled), 'document')} ({some_of(unlabelled, 3)})."
        )
    fields = {}
    for name, (field, values) in typed.items():
        filled = [values[line] for line in rows if values[line] is not None]
        fields[name] = SheetField(str(field), len(filled), next(iter(filled), None))
    return BuildSheetResult(str(suite), len(rows), len(lines), fields, notes)
