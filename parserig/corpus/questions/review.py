"""What the review page shows, and a person's decisions put into the suite."""

import json
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from parserig.core.errors import InputError, raise_problems, some_of
from parserig.core.fields import FieldType, parse_type
from parserig.core.files import convert, parse_json, read_text, write_atomically
from parserig.core.keys import content_key
from parserig.core.suite import Question
from parserig.corpus.gold import typed_value
from parserig.corpus.questions.suite_file import DROPPED_FILE, Line, raw_lines
from parserig.eval.values.booleans import read_boolean
from parserig.eval.values.compare import same_value


class Answer(Struct):
    text: str
    type: str


class Decision(Struct):
    id: str
    # Of the question as the page showed it.
    fingerprint: str
    action: Literal["accept", "fix", "drop"]
    # Only what was changed.
    question: str | None = None
    answers: dict[str, Answer] = {}


class _Saved(Struct):
    decisions: list[Decision]


def fingerprint(question: Question) -> str:
    return content_key(question.doc, question.text, question.gold, question.types)[:16]


def _as_text(value: object, field: FieldType) -> str:
    if field.kind == "boolean" and (state := read_boolean(value)) is not None:
        value = state
    if isinstance(value, float):
        return format(Decimal(repr(value)), "f")
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def shown(question: Question, line: Line) -> dict[str, Any]:
    """Values go as text, which a browser can't round."""
    drafts = (line.get("drafts") or {}) if question.label == "disputed" else {}
    return {
        "id": question.id,
        "fingerprint": fingerprint(question),
        "doc": question.doc,
        "question": question.text,
        "label": question.label,
        "notes": [*question.tags, *filter(None, [line.get("difficulty")])],
        "drafters": list(drafts),
        "fields": [
            {
                "key": key,
                "type": str(field),
                "kind": field.kind,
                "options": field.options,
                "text": _as_text(question.gold[key], field),
                "drafts": [_as_text(draft.get(key), field) for draft in drafts.values()],
                "differs": not all(same_value(field, question.gold[key], each.get(key)) for each in drafts.values()),
                "box": question.boxes.get(key),
            }
            for key, field in question.types.items()
        ],
    }


def read_decisions(path: Path) -> list[Decision]:
    return convert(parse_json(read_text(path), path), _Saved, str(path), "give the file that the page saved").decisions


def _confirmed(line: Line, decision: Decision) -> Line:
    """Raises ValueError if an answer does not fit its type."""
    fixed = line | {"label": "confirmed", "question": (decision.question or "").strip() or line["question"]}
    for key, answer in decision.answers.items():
        if key not in line["gold"] or not (field := parse_type(answer.type)):
            raise ValueError(f"there is no field {key!r} of the type {answer.type!r}")
        try:
            fixed["gold"] = fixed["gold"] | {key: typed_value(answer.text, field)}
        except ValueError as error:
            raise ValueError(f"{answer.text!r:.80} does not fit the type of {key!r}; {error}") from error
        fixed["types"] = (fixed.get("types") or {}) | {key: str(field)}
    if changed := {member: line[member] for member in ("question", "gold") if line[member] != fixed[member]}:
        fixed["before_review"] = changed | (line.get("before_review") or {})
    return fixed


def apply_decisions(path: Path, questions: Sequence[Question], saved: Path) -> tuple[Counter[str], list[str]]:
    """Counts by action, and the ids of the questions that have changed since the page was made, which are left alone.

    Applying a file twice changes nothing more.
    """
    decisions = read_decisions(saved)
    lines = {str(line["id"]): line for line in raw_lines(path)}
    dropped = {str(line.get("id")): line for line in raw_lines(path.with_name(DROPPED_FILE))}
    current = {question.id: fingerprint(question) for question in questions}
    if decisions and not any(each.id in lines or each.id in dropped for each in decisions):
        raise InputError(f"{saved}: {path} has none of these ids ({some_of(each.id for each in decisions)})")
    done, stale, problems = Counter[str](), [], []
    for decision in decisions:
        line, is_current = lines.get(decision.id), current.get(decision.id) == decision.fingerprint
        try:
            after = _confirmed(line, decision) if line and decision.action != "drop" else None
        except ValueError as error:
            if is_current:
                problems.append(f"{saved}: {decision.id}: {error}")
                continue
            after = None
        if after == line and (line or decision.action == "drop"):
            continue
        if not (is_current and line):
            stale.append(decision.id)
            continue
        if after:
            lines[decision.id] = after
        else:
            dropped[decision.id] = lines.pop(decision.id)
        done[decision.action] += 1
    raise_problems(problems)
    encode = msgspec.json.Encoder().encode_lines
    if done["drop"]:
        write_atomically(path.with_name(DROPPED_FILE), encode(dropped.values()))
    if done:
        write_atomically(path, encode(lines.values()))
    return done, stale
