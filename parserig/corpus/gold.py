"""Gold from text, as a model or a person wrote it."""

from decimal import Decimal

from parserig.core.fields import FieldType
from parserig.core.files import load_json
from parserig.eval.suites.native import misfit
from parserig.eval.values.amounts import read_amount
from parserig.eval.values.booleans import read_boolean
from parserig.eval.values.compare import gold_day, same_value


def says_nothing(text: str, field: FieldType) -> bool:
    """In a text field, "none" or "N/A" may be what the page prints."""
    marks = ("", "null", "-", "–", "—") + (() if field.kind in ("string", "enum") else ("none", "n/a", "na", "nan"))
    return text.strip().lower() in marks


def as_number(value: Decimal) -> int | float | str:
    """Text where a JSON number would lose digits."""
    if value == value.to_integral_value():
        return int(value)
    return float(value) if Decimal(repr(float(value))) == value else format(value, "f")


def typed_value(text: str, field: FieldType) -> object:
    """Raises ValueError, saying what to write, if the text is not of that type."""
    text = text.strip()
    if says_nothing(text, field):
        return None
    value: object = text
    if field.kind in ("list", "object"):
        value = load_json(text)
    if fix := misfit(field, value):
        raise ValueError(f"write {fix}")
    if field.kind in ("number", "integer") and (amount := read_amount(text)):
        return as_number(amount.value)
    if field.kind == "enum":
        return next(option for option in field.options if same_value(field, option, text))
    if field.kind == "date":
        return str(gold_day(text))
    return read_boolean(text) if field.kind == "boolean" else value
