"""A QA suite: documents, questions and gold."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from parserig.core.documents import missing_reason
from parserig.core.errors import raise_problems
from parserig.core.fields import FieldType
from parserig.core.files import as_on_disk
from parserig.core.keys import content_key

Label = Literal["given", "model-labelled", "disputed", "confirmed"]
"""Where gold comes from: with the suite; two models that agree; two that don't; a person's review."""
UNCONFIRMED: tuple[Label, ...] = ("model-labelled", "disputed")

_Fraction = Annotated[float, Meta(ge=0, le=1)]


class AnswerBox(Struct, frozen=True):
    """Where an answer is. Pages count from 1; x0, y0, x1, y1 are fractions of the page as displayed."""

    page: Annotated[int, Meta(ge=1)]
    bbox: tuple[_Fraction, _Fraction, _Fraction, _Fraction]


@dataclass(frozen=True)
class Question:
    id: str
    # A path below the suite's docs/ folder.
    doc: str
    text: str
    gold: dict[str, Any]
    # Has every key of the gold.
    types: dict[str, FieldType]
    domain: str | None
    tags: tuple[str, ...]
    # The `file:line` that it was read from.
    where: str
    boxes: dict[str, AnswerBox] = field(default_factory=dict)
    label: Label = "given"
    # Names documents that are not independent, such as pages of one file. Intervals resample them together.
    group: str | None = None

    @property
    def cluster(self) -> str:
        return self.group or self.doc

    @cached_property
    def asked(self) -> dict[str, FieldType]:
        """The fields that the reader is asked for. Keys that start with `__` are notes."""
        return {key: kind for key, kind in self.types.items() if not key.startswith("__")}


@dataclass(frozen=True)
class Suite:
    folder: Path
    questions: list[Question]
    # Not scored until a person settles their gold.
    disputed: list[Question] = field(default_factory=list)

    @property
    def docs(self) -> list[str]:
        return list(dict.fromkeys(question.doc for question in self.questions))

    def path_of(self, doc: str) -> Path:
        return as_on_disk(self.folder / "docs", doc)

    @property
    def true_text_folder(self) -> Path:
        return self.folder / "text"

    def with_disputed(self) -> "Suite":
        return Suite(self.folder, self.questions + self.disputed)

    def first(self, limit: int | None) -> "Suite":
        return replace(self, questions=self.questions[:limit])

    def without(self, ids: Container[str]) -> "Suite":
        return replace(self, questions=[each for each in self.questions if each.id not in ids])

    def without_notes(self) -> "Suite":
        """The released scorer marks keys that the reader was never asked for."""
        kept = [
            replace(each, gold={key: each.gold[key] for key in each.gold if key in each.asked})
            for each in self.questions
        ]
        return replace(self, questions=kept)

    def data_hash(self) -> str:
        return content_key(
            [(each.id, each.doc, each.text, each.gold, each.types, each.domain, each.tags) for each in self.questions]
        )

    def first_uses(self) -> dict[str, str]:
        """The `file:line` that first names each document."""
        places: dict[str, str] = {}
        for question in self.questions:
            places.setdefault(question.doc, question.where)
        return places

    def missing_documents(self) -> list[str]:
        return [
            f"{where}: the document {self.path_of(doc)} {reason}; put it there or correct the name"
            for doc, where in self.first_uses().items()
            if (reason := missing_reason(self.path_of(doc)))
        ]

    def require_documents(self) -> None:
        raise_problems(self.missing_documents())


def repeated_ids(records: Iterable[tuple[str, str]]) -> list[str]:
    """A problem for each (id, `file:line`) whose id came before."""
    first_seen: dict[str, str] = {}
    problems = []
    for record_id, where in records:
        if record_id in first_seen:
            problems.append(f"{where}: the id {record_id!r} is already used at {first_seen[record_id]}; keep one")
        first_seen.setdefault(record_id, where)
    return problems
