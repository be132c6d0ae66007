"""A CSV or Excel file as cells."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from typing import Any, Literal, NamedTuple

from parserig.core.archives import unpacked
from parserig.core.errors import InputError, suggest
from parserig.core.files import decode_text, read_bytes

MAX_BYTES = 100_000_000
# openpyxl makes an object for each cell of a merged or linked range, filled or not.
MAX_MERGED_CELLS = 200_000
DELIMITERS = ",;\t|"
_EXCEL_DIGITS = 15
_RANGE = re.compile(rb"""<(?:\w+:)?(?:mergeCell|hyperlink)\s[^<>]*?\bref=["']([\w$]+:[\w$]+)""")
_ERROR = re.compile(r"#(N/A|NV|(REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC|WERT|BEZUG)!|NAME\?|##+)|Err:\d+")
_SCIENTIFIC = re.compile(r"-?\d(?:[.,]\d+)?[Ee]([-+]\d\d)")
# From here up, a spreadsheet writes six digits of a number to CSV.
_FIRST_SHORTENED_POWER = 11
_LOST_DIGITS = "a spreadsheet has rounded this long number; format the column as text and enter it again"


class Cell(NamedTuple):
    text: str
    # Excel says so, and then the text is a plain decimal or an ISO date.
    kind: Literal["number", "date"] | None = None
    # Why it can't be gold.
    fault: str | None = None


Row = dict[int, Cell]
"""The filled cells, by column index."""


class Grid(NamedTuple):
    """One way to read the file: with a delimiter, or as one of its worksheets."""

    where: str
    # The filled rows, by line number.
    rows: dict[int, Row]
    delimiter: str | None = None
    # Where it stops making sense as CSV.
    fault: str | None = None


def _text_cell(text: str) -> Cell:
    # Both ways of making Excel keep leading zeros.
    text = re.sub(r'^="(.*)"$|^\'([-+=@\d].*)$', r"\1\2", text.strip(" \0\t\n\ufeff\u200b").strip())
    if _ERROR.fullmatch(text):
        return Cell(text, fault="this is a spreadsheet's error; correct or clear the cell")
    if not (scientific := _SCIENTIFIC.fullmatch(text)):
        return Cell(text)
    if int(scientific[1]) >= _FIRST_SHORTENED_POWER:
        return Cell(text, fault=_LOST_DIGITS)
    return Cell(format(Decimal(text.replace(",", ".")), "f"), "number")


def _csv_grid(path: Path, text: str, delimiter: str) -> Grid:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, line, fault = {}, 1, None
    try:
        for values in reader:
            if row := {index: cell for index, cell in enumerate(map(_text_cell, values)) if cell.text}:
                rows[line] = row
            line = reader.line_num + 1
    except csv.Error as error:
        fault = f"{path}:{line}: {error}; a quote in this row is not closed, or not doubled"
    return Grid(str(path), rows, delimiter, fault)


def _csv_text(path: Path, data: bytes, encoding: str | None) -> str:
    try:
        return decode_text(data.decode(encoding).encode() if encoding else data, path)
    except (LookupError, UnicodeError) as error:
        raise InputError(f"{path}: can't be read as {encoding} ({error}); correct --encoding") from error
    except InputError as error:
        raise InputError(f'{error} (Excel\'s "CSV UTF-8") or as .xlsx, or give --encoding, such as cp1252') from error


def _number_cell(value: float, number_format: str, is_computed: bool) -> Cell:
    number = Decimal(f"{value:.{_EXCEL_DIGITS}g}")
    if not abs(number) < 10**_EXCEL_DIGITS:
        return Cell(str(value), fault=_LOST_DIGITS)
    pattern = re.sub(r'"[^"]*"|\[[^]]*\]|[_*].|\\', "", number_format).partition(";")[0]
    if re.fullmatch(r"0[0 -]*0", pattern) and number >= 0 and number == int(number):
        # A postcode or an account number, shown with its zeros.
        digits = str(int(number)).zfill(pattern.count("0"))
        if len(digits) == pattern.count("0"):
            return Cell(pattern.replace("0", "{}").format(*digits))
    if "%" in pattern:
        number *= 100
    if is_computed and (places := re.search(r"0\.(0{1,9})(?![0#E])", pattern)):
        number = number.quantize(Decimal(f"0.{places[1]}"), ROUND_HALF_UP)
    return Cell(format(number.normalize(), "f"), "number")


def _excel_cell(cell: Any, is_computed: bool) -> Cell:
    match cell.value:
        case None if is_computed and cell.data_type != "str":
            return Cell("=", fault="the formula has no saved value; open the file in a spreadsheet and save it")
        case None:
            return Cell("")
        case bool():
            return Cell(str(cell.value).lower())
        case int() | float():
            return _number_cell(cell.value, cell.number_format, is_computed)
        case datetime() if cell.value.time() != time():
            return Cell(cell.value.isoformat(" ", "seconds"), "date")
        case date():
            return Cell(cell.value.isoformat()[:10], "date")
        case time():
            return Cell(cell.value.isoformat("seconds" if "s" in cell.number_format else "minutes"))
    return _text_cell(str(cell.value))


def _worksheet_grid(path: Path, values: Any, formulas: Any) -> Grid:
    rows: dict[int, Row] = {}
    # iter_rows would make every cell up to the last one that has a style, which can be millions.
    for (number, column), stored in sorted(values._cells.items()):
        if (cell := _excel_cell(stored, formulas.cell(number, column).data_type == "f")).text:
            rows.setdefault(number, {})[column - 1] = cell
    for merged in values.merged_cells.ranges:
        # A value that is merged downwards belongs to each of its rows.
        if first := rows.get(merged.min_row, {}).get(merged.min_col - 1):
            for number in rows.keys() & range(merged.min_row, merged.max_row + 1):
                rows[number][merged.min_col - 1] = first
    return Grid(f"{path} [{values.title}]", rows)


def _check_size(path: Path, archive: zipfile.ZipFile) -> None:
    from openpyxl.utils import range_boundaries

    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise InputError(f"{path}: unpacks to more than the limit of {MAX_BYTES:,} bytes; split it, or save it as CSV")
    cells = 0
    for member in archive.infolist():
        for found in _RANGE.finditer(unpacked(archive, member)):
            left, top, right, bottom = range_boundaries(found[1].decode())
            cells += (abs((right or 2**14) - (left or 1)) + 1) * (abs((bottom or 2**20) - (top or 1)) + 1)
            if cells > MAX_MERGED_CELLS:
                raise InputError(
                    f"{path}: with {found[1].decode()}, its merged cells are past the limit of {MAX_MERGED_CELLS:,}; "
                    "unmerge them, or save it as CSV"
                )


def _excel_grids(path: Path, data: bytes, worksheet: str | None) -> Iterator[Grid]:
    from openpyxl import load_workbook

    try:
        _check_size(path, zipfile.ZipFile(io.BytesIO(data)))
        with warnings.catch_warnings(action="ignore"):
            values, formulas = (load_workbook(io.BytesIO(data), data_only=only) for only in (True, False))
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part raises
        raise InputError(f"{path}: not a readable .xlsx file ({error}); save it as .xlsx or CSV") from error
    if worksheet and worksheet not in values.sheetnames:
        raise InputError(f"{path}: has no worksheet {worksheet!r}; {suggest(worksheet, values.sheetnames)}")
    for each in values.worksheets:
        if each.title == worksheet or (not worksheet and each.sheet_state == "visible"):
            yield _worksheet_grid(path, each, formulas[each.title])


def read_grids(path: Path, worksheet: str | None, encoding: str | None) -> list[Grid]:
    data = read_bytes(path, MAX_BYTES)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path}: an old .xls file, or one with a password; save it as a plain .xlsx or CSV file")
    if data.startswith(b"PK\x03\x04"):
        return list(_excel_grids(path, data, worksheet))
    text = _csv_text(path, data, encoding)
    if declared := re.match(r'"?sep=(.)"?(?=\n)', text):
        return [_csv_grid(path, text[declared.end() :], declared[1])]
    return [_csv_grid(path, text, delimiter) for delimiter in DELIMITERS if delimiter in text]
