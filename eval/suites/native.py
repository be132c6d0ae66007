"""Suites in our own layout: docs/ and questions.jsonl."""

import math
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from parserig.core.errors import suggest
from parserig.core.fields import FieldType, parse_type, type_of
from parserig.core.files import read_bytes, read_json_lines, write_atomically
from parserig.core.keys import digest
from parserig.core.suite import AnswerBox, Label, Question
from parserig.eval.values.amounts import read_amount
from parserig.eval.values.booleans import read_boolean
from parserig.eval.values.compare import gold_day, same_value
from parserig.eval.values.text import is_blank

QUESTIONS_FILE = "questions.jsonl"
# The hash of the questions as a builder left them.
_BUILT_FILE = ".questions.sha256"
_EXAMPLE = '{"id": "q1", "doc": "w9.pdf", "question": "...", "gold": {"total": 12.5}}'
TYPE_NAMES = ("string", "number", "integer", "boolean", "date", "list of strings", "one of: a | b")


class QuestionLine(Struct, omit_defaults=True):
    """One line of questions.jsonl."""

    id: str | int
    doc: str
    question: Annotated[str, Meta(pattern=r"\S")]
    gold: Annotated[dict[str, Any], Meta(min_length=1)]
    types: dict[str, str] | None = None
    domain: str | None = None
    tags: list[str] | None = None
    boxes: dict[str, AnswerBox] | None = None
    label: Label = "given"
    group: str | None = None
    difficulty: str | None = None
    # What each model answered, where they disagree.
    drafts: dict[str, dict[str, Any]] | None = None


def misfit(field: FieldType, gold: object) -> str | None:
    """How to write the gold, if no answer of its type could match it as it stands."""
    if isinstance(gold, float) and not math.isfinite(gold):
        return "a finite number, or null for a blank"
    if is_blank(gold):
        return None
    amount = read_amount(gold) if field.kind in ("number", "integer") else None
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


def _typed_fields(line: QuestionLine, where: str, problems: list[str]) -> dict[str, FieldType]:
    spelled = line.types or {}
    problems += [
        f'{where}: "{member}" names {key!r}, which is not in "gold"; {suggest(key, line.gold)}'
        for member, keys in (("types", spelled), ("boxes", line.boxes or {}))
        for key in keys
        if key not in line.gold
    ]
    problems += [
        f"{where}: the box of {key!r} ends before it starts; write its corners as [x0, y0, x1, y1]"
        for key, box in (line.boxes or {}).items()
        if box.bbox[0] > box.bbox[2] or box.bbox[1] > box.bbox[3]
    ]
    types = {}
    for key, gold in line.gold.items():
        field = parse_type(spelled[key]) if key in spelled else type_of(gold)
        if field is None:
            problems.append(
                f"{where}: {key!r} has the unknown type {spelled[key]!r}; {suggest(spelled[key], TYPE_NAMES)}"
            )
        elif fix := misfit(field, gold):
            problems.append(
                f"{where}: the gold {gold!r:.80} of {key!r} does not fit its type ({field.kind}); "
                f"write {fix}, or change the type"
            )
        else:
            types[key] = field
    return types


def _question(line: QuestionLine, where: str, problems: list[str]) -> Question:
    return Question(
        id=str(line.id),
        # One document has one name, or it would count as two in the intervals.
        doc=PurePosixPath(line.doc.strip().replace("\\", "/")).as_posix(),
        text=line.question,
        gold=line.gold,
        types=_typed_fields(line, where, problems),
        domain=(line.domain or "").strip() or None,
        tags=tuple(line.tags or ()),
        where=where,
        boxes=line.boxes or {},
        label=line.label,
        group=line.group,
    )


def read_questions(path: Path, problems: list[str]) -> list[Question]:
    lines = read_json_lines(path, QuestionLine, _EXAMPLE, problems)
    return [_question(line, where, problems) for where, line in lines]


def write_questions(folder: Path, lines: Iterable[object], holds_edits: bool = False) -> list[str]:
    """Write a suite's questions.jsonl. An earlier one that is not as a builder left it is kept, and a note says so.

    `holds_edits` says that these lines carry some over, so that the next builder keeps this file too.
    """
    path, built, notes = folder / QUESTIONS_FILE, folder / _BUILT_FILE, []
    data = msgspec.json.Encoder().encode_lines(lines)
    earlier = read_bytes(path) if path.is_file() else b""
    if earlier not in (b"", data) and not (built.is_file() and read_bytes(built) == digest(earlier).encode()):
        write_atomically(copy := path.with_stem(f"questions-{digest(earlier)[:8]}"), earlier)
        notes.append(f"{path} had been edited; that version is now {copy.name}.")
    write_atomically(path, data)
    write_atomically(built, b"" if holds_edits else digest(data).encode())
    return notes
