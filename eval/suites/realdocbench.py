"""RealDocBench's question bank, read as released: qa_bank.json and docs/."""

import re
from datetime import date
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from parserig.core.errors import InputError
from parserig.core.fields import ISO_DATE, FieldType, parse_type, type_of
from parserig.core.files import convert, list_lines, parse_json, read_text
from parserig.core.suite import Question
from parserig.eval.values.compare import GOLD_CENTURY_MIDDLE
from parserig.eval.values.dates import read_date

HUB_ID = "Extend-AI/RealDoc-Bench"
BANK_FILE = "qa_bank.json"

_TEMPLATE_FIELD = re.compile(r'"([^"\n]+)"\s*:\s*<([^>]*)>')
_FORMAT_LEAD = re.compile(r"^\s*return exactly[^:]*:", re.IGNORECASE)
_FORMAT_FIELD = re.compile(r"([^=<>;|]+)=\s*<([^>]*)>")


class _Item(Struct):
    question_id: str | int
    source_file: str
    question: str
    gold_dict: dict[str, Any]
    domain: str | None = None
    template: str | None = None
    response_format: str | None = None
    capabilities: list[str] | None = None


def _month_first(days: set[date], printed: str) -> date:
    lead = re.match(r"\s*(\d+)", printed)
    return min(days, key=lambda day: not (lead and day.month == int(lead[1])))


def _loosened(field: FieldType, gold: object) -> tuple[FieldType, object]:
    """The type and gold to use where a placeholder's type does not fit a gold that is text."""
    if not isinstance(gold, str) or not gold.strip():
        return field, gold
    as_string = FieldType("string", nullable=field.nullable)
    if field.kind in ("number", "integer"):
        if not gold.isdigit() and (days := read_date(gold, GOLD_CENTURY_MIDDLE)):
            return FieldType("date", nullable=field.nullable), _month_first(days, gold).isoformat()
        return as_string, gold
    if field.kind == "date" and not ISO_DATE.fullmatch(gold):
        return as_string, gold
    if field.kind == "enum" and gold.lower() not in map(str.lower, field.options):
        return as_string, gold
    return field, gold


def _typed_fields(item: _Item) -> tuple[dict[str, FieldType], dict[str, Any]]:
    gold = dict(item.gold_dict)
    types = {}
    if item.template:
        for key, spelled in _TEMPLATE_FIELD.findall(item.template):
            types[key] = parse_type(spelled) or type_of(gold.get(key), declared=False)
    else:
        for key, spelled in _FORMAT_FIELD.findall(_FORMAT_LEAD.sub("", item.response_format or "")):
            key = key.strip()
            field = parse_type(spelled) or FieldType("string", nullable="null" in spelled.lower())
            types[key] = field
            if key in gold:
                types[key], gold[key] = _loosened(field, gold[key])
        if not types:
            types = {key: FieldType("list" if isinstance(gold[key], list) else "string") for key in gold}
        types |= {key: structs.replace(types[key], declared=False) for key in types if key.startswith("__")}
    return types | {key: type_of(gold[key], declared=False) for key in gold if key not in types}, gold


def read_bank(path: Path, problems: list[str]) -> list[Question]:
    text = read_text(path)
    bank = parse_json(text, path)
    items = bank.get("items") if isinstance(bank, dict) else bank
    if not isinstance(items, list):
        raise InputError(f'{path}:1: no list of questions; write {{"items": [...]}}')
    questions = []
    for line, record in zip(list_lines(text, "items", len(items)), items, strict=True):
        where = f"{path}:{line}"
        try:
            item = convert(record, _Item, where, "each item needs question_id, source_file, question, gold_dict")
        except InputError as error:
            problems.append(str(error))
            continue
        types, gold = _typed_fields(item)
        tags = tuple(item.capabilities or ())
        doc = f"{item.source_file}.pdf"
        questions.append(Question(str(item.question_id), doc, item.question, gold, types, item.domain, tags, where))
    return questions
