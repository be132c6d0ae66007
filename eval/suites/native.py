"""Suites in our own layout: docs/ and questions.jsonl."""

import math
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from parserig.core.errors import suggest
from parserig.core.fields import FieldType, parse_type, type_of
from parserig.core.files import read_json_lines
from parserig.core.suite import Question
from parserig.eval.values.amounts import read_amount
from parserig.eval.values.booleans import read_boolean
from parserig.eval.values.compare import gold_day, same_value
from parserig.eval.values.markup import is_blank

QUESTIONS_FILE = "questions.jsonl"
_EXAMPLE = '{"id": "q1", "doc": "w9.pdf", "question": "...", "gold": {"total": 12.5}}'
_TYPE_NAMES = ("string", "number", "integer", "boolean", "date", "list of strings", "one of: a | b")


class _Line(Struct):
    id: str | int
    doc: str
    question: Annotated[str, Meta(pattern=r"\S")]
    gold: Annotated[dict[str, Any], Meta(min_length=1)]
    types: dict[str, str] | None = None
    domain: str | None = None
    tags: list[str] | None = None


def _misfit(field: FieldType, gold: object) -> str | None:
    """How to write the gold, if no answer of its type could match it as it stands."""
    if isinstance(gold, float) and not math.isfinite(gold):
        return "a finite number, or null for a blank"
    if is_blank(gold):
        return None
    amount = read_amount(gold)
    match field.kind:
        case "number" if not amount:
            return "a number such as 12.5"
        case "integer" if not amount or amount.value != amount.value.to_integral_value():
            return "a whole number"
        case "boolean" if read_boolean(gold) is None:
            return "true or false"
        case "date" if not gold_day(gold):
            return "one day, as YYYY-MM-DD"
        case "enum" if not any(same_value(field, option, gold) for option in field.options):
            return f"one of {', '.join(field.options)}"
        case "list" if not isinstance(gold, list):
            return 'a list such as ["a", "b"]'
        case "object" if not isinstance(gold, dict):
            return "an object"
        case "string" if isinstance(gold, list | dict):
            return "a string"
    return None


def _typed_fields(line: _Line, where: str, problems: list[str]) -> dict[str, FieldType]:
    spelled = line.types or {}
    problems += [
        f'{where}: "types" names {key!r}, which is not in "gold"; {suggest(key, line.gold)}'
        for key in spelled
        if key not in line.gold
    ]
    types = {}
    for key, gold in line.gold.items():
        field = parse_type(spelled[key]) if key in spelled else type_of(gold)
        if field is None:
            problems.append(
                f"{where}: {key!r} has the unknown type {spelled[key]!r}; {suggest(spelled[key], _TYPE_NAMES)}"
            )
        elif fix := _misfit(field, gold):
            problems.append(
                f"{where}: the gold {gold!r:.80} of {key!r} does not fit its type ({field.kind}); "
                f"write {fix}, or change the type"
            )
        else:
            types[key] = field
    return types


def read_questions(path: Path, problems: list[str]) -> list[Question]:
    return [
        Question(
            id=str(line.id),
            doc=line.doc.replace("\\", "/"),
            text=line.question,
            gold=line.gold,
            types=_typed_fields(line, where, problems),
            domain=line.domain,
            tags=tuple(line.tags or ()),
            where=where,
        )
        for where, line in read_json_lines(path, _Line, _EXAMPLE, problems)
    ]
