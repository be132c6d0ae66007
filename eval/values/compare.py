"""One answer against its gold, key by key, in either protocol."""

from collections.abc import Mapping
from datetime import date
from decimal import Decimal

from parserig.core.fields import FieldType, type_of
from parserig.core.protocol import Protocol
from parserig.eval.values.amounts import read_amount, read_quantity, same_amount
from parserig.eval.values.booleans import chosen_label, labelled_boxes, read_boolean
from parserig.eval.values.dates import read_date
from parserig.eval.values.released import base_test, loose_test
from parserig.eval.values.strings import are_other_sections, same_string
from parserig.eval.values.text import is_blank

# Gold with a two-digit year is read as 1950 to 2049.
GOLD_CENTURY_MIDDLE = 2000


def gold_day(gold: object) -> date | None:
    days = read_date(gold, GOLD_CENTURY_MIDDLE)
    return days.pop() if len(days) == 1 else None


def _as_text(value: object) -> str | None:
    if isinstance(value, float):
        return format(Decimal(repr(value)), "f")
    return str(value) if isinstance(value, str | int) else None


def _same_text(gold: object, answer: object) -> bool:
    right, read = _as_text(gold), _as_text(answer)
    if right is None or read is None:
        return False
    if same_string(right, read):
        return True
    # A JSON number can't keep its last zeros, so 12.5 is no other section than "12.50".
    if float in (type(gold), type(answer)) and are_other_sections(right, read):
        return Decimal(right.rstrip(".")) == Decimal(read.rstrip("."))
    # "☑ Yes ☐ No" says "Yes", where the other side has no boxes of its own.
    for boxed, other in ((right, read), (read, right)):
        if (label := chosen_label(boxed)) and not labelled_boxes(other):
            return same_string(label, other)
    return False


def _same_option(field: FieldType, gold: object, answer: object) -> bool:
    if answer in field.options and gold in field.options:
        return answer == gold
    if _same_text(gold, answer):
        return True
    # A boolean stands for an option only where it can mean no other.
    state = read_boolean(answer)
    meant = [option for option in field.options if state is not None and read_boolean(option) is state]
    return len(meant) == 1 and not meant[0].isdigit() and read_boolean(gold) is state


def _member_type(gold: object) -> FieldType:
    return FieldType("string") if isinstance(gold, str) else type_of(gold)


def same_value(field: FieldType, gold: object, answer: object) -> bool:
    """The `parserig` protocol. Gold that does not fit its type is compared as text."""
    if type(gold) is type(answer) and isinstance(gold, str | int | float) and gold == answer:
        return True
    if is_blank(gold) or is_blank(answer):
        return is_blank(gold) and is_blank(answer)
    if isinstance(gold, list):
        return (
            isinstance(answer, list)
            and len(gold) == len(answer)
            and all(map(same_value, map(_member_type, gold), gold, answer))
        )
    if isinstance(gold, dict):
        return (
            isinstance(answer, dict)
            and gold.keys() == answer.keys()
            and all(same_value(_member_type(gold[key]), gold[key], answer[key]) for key in gold)
        )
    if field.kind == "enum":
        return _same_option(field, gold, answer)
    if field.kind in ("number", "integer") and (right := read_amount(gold)):
        read = read_quantity(answer)
        return read is not None and same_amount(right, read)
    if field.kind == "date" and (day := gold_day(gold)):
        return day in read_date(answer, day.year)
    if (field.kind == "boolean" or isinstance(gold, bool)) and (state := read_boolean(gold)) is not None:
        return read_boolean(answer) is state
    return _same_text(gold, answer)


def compare_answer(
    gold: Mapping[str, object], types: Mapping[str, FieldType], answer: object, protocol: Protocol
) -> dict[str, bool]:
    given = answer if isinstance(answer, dict) else {}
    if protocol is Protocol.REALDOCBENCH:
        return {
            key: (loose_test if types[key].kind == "string" and types[key].declared else base_test)(
                value, given.get(key)
            )
            for key, value in gold.items()
        }
    # Only an explicit blank matches a blank.
    return {key: key in given and same_value(types[key], value, given[key]) for key, value in gold.items()}
