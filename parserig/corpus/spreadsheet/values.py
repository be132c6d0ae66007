"""A column's type and gold. What could be read two ways is settled by the other cells, or asked about."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

from parserig.core.errors import raise_problems
from parserig.core.fields import FieldType
from parserig.corpus.gold import says_nothing, typed_value
from parserig.corpus.spreadsheet.cells import Cell
from parserig.corpus.spreadsheet.table import Column, GoldTable
from parserig.eval.values.amounts import read_amount
from parserig.eval.values.booleans import read_boolean
from parserig.eval.values.compare import GOLD_CENTURY_MIDDLE
from parserig.eval.values.dates import read_date

DateOrder = Literal["day-first", "month-first"]

_STRING, _NUMBER, _DATE, _BOOLEAN = FieldType("string"), FieldType("number"), FieldType("date"), FieldType("boolean")
# Excel writes its booleans in the user's language.
_BOOLEANS = {
    **dict.fromkeys(("wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"), "true"),
    **dict.fromkeys(("falsch", "faux", "falso", "onwaar"), "false"),
}
_IDENTIFIER = re.compile(r"#|\b(id|no|nr|number(?! of)|code|zip|postcode|phone|fax|account|ssn|ein|tin|ref)\b")
_DAY_COUNT = re.compile(r"[1-6]\d{4}([.,]\d+)?")
_TWO_WAY_FIGURE = re.compile(r"\D*[1-9]\d{0,2}([.,])\d{3}\D*")
_LEADING_NUMBERS = re.compile(r"\D*(\d\d?)\s?[-/.\s]\s?(\d\d?)\s?[-/.\s]")


@dataclass(frozen=True)
class Conventions:
    decimal: str | None
    dates: DateOrder | None


def _figure(cell: Cell) -> str:
    """Spaces may group thousands, but they don't make a phone number an amount."""
    return re.sub(r"(?<=\d)\s(?=\d)", "'", cell.text)


def _as_boolean(cell: Cell) -> str:
    return _BOOLEANS.get(cell.text.lower(), cell.text)


def _days(cell: Cell) -> set[date]:
    return set() if cell.kind == "number" or cell.text.isdecimal() else read_date(cell.text, GOLD_CENTURY_MIDDLE)


def _filled(column: Column, field: FieldType) -> list[Cell]:
    return [cell for cell in column.cells.values() if not says_nothing(cell.text, field)]


def _inferred(column: Column) -> FieldType:
    """Most cells decide, so that a slip in one is reported and does not turn the column into text."""
    cells = _filled(column, _NUMBER)
    if not cells:
        return _STRING
    if all(read_boolean(_as_boolean(cell)) is not None and not cell.text.isdecimal() for cell in cells):
        return _BOOLEAN
    if any(cell.kind == "date" for cell in cells) or 2 * sum(bool(_days(cell)) for cell in cells) > len(cells):
        return _DATE
    heading = column.name.lower().replace("_", " ")
    if re.search(r"(?<!to )\b(date|dob|datum)\b", heading) and all(_DAY_COUNT.fullmatch(cell.text) for cell in cells):
        return _DATE
    amounts = {cell: amount for cell in cells if (amount := read_amount(_figure(cell)))}
    if any(amount.zero_led or abs(amount.value) >= 10**15 for amount in amounts.values()):
        return _STRING
    if all(cell.text.lstrip("+").isdecimal() for cell in amounts):
        return _STRING if _IDENTIFIER.search(heading) or len(amounts) < len(set(cells)) else _NUMBER
    return _NUMBER if 2 * sum(cell in amounts for cell in cells) > len(cells) else _STRING


def _shown_decimal_mark(cell: Cell) -> str | None:
    marks = re.findall(r"[.,]", cell.text)
    if cell.kind or not marks or _TWO_WAY_FIGURE.fullmatch(cell.text) or not read_amount(_figure(cell)):
        return None
    return ".,".replace(marks[-1], "") if marks.count(marks[-1]) > 1 else marks[-1]


def _shown_date_order(cell: Cell) -> str | None:
    lead = _LEADING_NUMBERS.match(cell.text)
    if not (lead and lead[1].lstrip("0") != lead[2].lstrip("0") and len(days := _days(cell)) == 1):
        return None
    return "day-first" if days.pop().day == int(lead[1]) else "month-first"


def _habit(shown_by: Callable[[Cell], str | None], cells: Iterable[Cell]) -> set[str]:
    return set(filter(None, map(shown_by, cells)))


def _plain_number(cell: Cell, marks: set[str]) -> str:
    text = _figure(cell)
    if cell.kind or not (two_way := _TWO_WAY_FIGURE.fullmatch(text)):
        return text
    if len(marks) != 1:
        raise ValueError("its mark may group thousands or start decimals; give --decimal point or --decimal comma")
    return text.replace(two_way[1], "." if two_way[1] in marks else "")


def _plain_date(cell: Cell, orders: set[str]) -> str:
    days, lead = _days(cell), _LEADING_NUMBERS.match(cell.text)
    if _DAY_COUNT.fullmatch(cell.text):
        raise ValueError("this is a spreadsheet's count of days; format the column as dates, or give its --type")
    if len(days) < 2 or not lead:
        return cell.text
    if len(orders) != 1:
        raise ValueError("its day and month could swap; give --dates day-first or --dates month-first")
    return next(day for day in days if (day.day == int(lead[1])) == ("day-first" in orders)).isoformat()


_HABITS = {"number": _shown_decimal_mark, "integer": _shown_decimal_mark, "date": _shown_date_order}


def _gold(
    table: GoldTable, column: Column, field: FieldType, habit: set[str], problems: list[str]
) -> dict[int, object]:
    filled = _filled(column, field)
    # In a column of ticks alone, an empty cell is a box that is not ticked.
    only_ticks = field.kind == "boolean" and all(cell.text.lower() in "x✓✔☑☒" for cell in filled)
    gold: dict[int, object] = dict.fromkeys(table.docs, False if only_ticks else None)
    for line, cell in column.cells.items():
        try:
            if cell.fault:
                raise ValueError(cell.fault)
            if field.kind in ("number", "integer"):
                text = _plain_number(cell, habit)
            else:
                text = _plain_date(cell, habit) if field.kind == "date" else cell.text
        except ValueError as error:
            problems.append(f"{table.where}:{line}: {column.name}: {cell.text!r:.60}: {error}")
            continue
        try:
            gold[line] = typed_value(_as_boolean(cell) if field.kind == "boolean" else text, field)
        except ValueError as error:
            problems.append(
                f"{table.where}:{line}: {column.name}: {cell.text!r:.60} does not fit the column's type "
                f"({field.kind}); {error}, or give --type {column.name + '=string'!r}"
            )
    return gold


def typed_columns(
    table: GoldTable, columns: Sequence[Column], declared: Mapping[str, FieldType], given: Conventions
) -> dict[str, tuple[FieldType, dict[int, object]]]:
    """By name: each column's type, and its gold by line."""
    types = {column.name: declared.get(column.name) or _inferred(column) for column in columns}
    own: dict[str, set[str]] = {}
    of_the_sheet: dict[object, set[str]] = {shown_by: set() for shown_by in _HABITS.values()}
    for column in columns:
        if shown_by := _HABITS.get(types[column.name].kind):
            own[column.name] = _habit(shown_by, column.cells.values())
            of_the_sheet[shown_by] |= own[column.name]
    if table.delimiter == "," and not of_the_sheet[_shown_decimal_mark]:
        # Where the comma starts decimals, spreadsheets part cells with semicolons.
        of_the_sheet[_shown_decimal_mark] = {"."}
    typed, problems = {}, list[str]()
    for column in columns:
        field = types[column.name]
        stated = given.dates if field.kind == "date" else given.decimal
        habit = {stated} if stated else own.get(column.name) or of_the_sheet.get(_HABITS.get(field.kind), set())
        typed[column.name] = field, _gold(table, column, field, habit, problems)
    raise_problems(problems)
    return typed
