"""A suite's lines as they stand, members that we don't know included, for changing some and keeping the rest."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from parserig.core.errors import raise_problems
from parserig.core.files import read_json_lines
from parserig.core.suite import UNCONFIRMED
from parserig.eval.suites.native import QUESTIONS_FILE, QuestionLine, write_questions

DROPPED_FILE = "dropped.jsonl"

Line = dict[str, Any]


def raw_lines(path: Path) -> list[Line]:
    problems: list[str] = []
    lines = [line for _, line in read_json_lines(path, Line, '{"id": "q1", ...}', problems)] if path.exists() else []
    raise_problems(problems)
    return lines


def lines_to_keep(suite: Path, redone: set[str]) -> list[Line]:
    """All but the models' unconfirmed questions about the documents that are being done again."""
    earlier = raw_lines(suite / QUESTIONS_FILE)
    return [line for line in earlier if not (line.get("label") in UNCONFIRMED and str(line.get("doc")) in redone)]


def add_questions(suite: Path, built: Sequence[QuestionLine], redone: set[str]) -> list[str]:
    """What a person has confirmed, written or dropped stays so."""
    kept = lines_to_keep(suite, redone)
    decided = {str(line.get("id")) for line in (*kept, *raw_lines(suite / DROPPED_FILE))}
    lines = [*kept, *(line for line in built if line.id not in decided)]
    notes = write_questions(suite, lines, holds_edits=bool(kept))
    return notes + [f"Earlier questions kept as they were: {len(kept):,}."] * bool(kept)
