"""From the models' replies to a question with typed gold, or to the reason why there is none."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from parserig.core.fields import FieldType, parse_type
from parserig.core.keys import content_key
from parserig.corpus.gold import typed_value
from parserig.corpus.questions.pages import SourcePage
from parserig.corpus.questions.prompts import DIFFICULTIES, FEATURES, KINDS
from parserig.eval.suites.native import QuestionLine
from parserig.eval.values.amounts import read_amount
from parserig.eval.values.compare import same_value

# Disagreements are where parsers differ most, and each costs a person's time.
DISAGREEMENTS_KEPT = {"easy": 0.25, "intermediate": 0.5, "hard": 1.0}

_STRING = FieldType("string")
_FURNITURE = re.compile(r"\b(page (number|no|count|header|footer)|running (header|footer)|logo)\b")

Reply = Mapping[str, object]


class LeftOutError(Exception):
    """One item is lost. The message is the reason that it is counted under."""


@dataclass(frozen=True)
class Proposal:
    page: SourcePage
    tag: str
    text: str
    types: dict[str, FieldType]

    @property
    def key(self) -> str:
        return content_key(self.page.source.sha256, self.page.index, _words(self.text))


@dataclass(frozen=True)
class Draft:
    printed: dict[str, str]
    answerable: bool
    difficulty: str


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def _text(member: object, key: str) -> str:
    value = member.get(key) if isinstance(member, dict) else None
    return " ".join(value.split()) if isinstance(value, str) else ""


def _members(reply: Reply, key: str) -> list[object]:
    members = reply.get(key)
    return members if isinstance(members, list) else []


def read_features(reply: Reply) -> list[tuple[str, str]]:
    """The kind and place of each."""
    found = [(_text(each, "kind").lower(), _text(each, "place")) for each in _members(reply, "features")]
    return list(dict.fromkeys((kind, place) for kind, place in found if kind in FEATURES and place))


def read_proposal(reply: Reply, page: SourcePage, tag: str) -> Proposal:
    text, label, types = _text(reply, "question"), _text(reply, "label"), {}
    for member in _members(reply, "response_format"):
        field = parse_type(_text(member, "type"))
        types[_words(_text(member, "key")).replace(" ", "_")] = field if field and field.kind in KINDS else _STRING
    if not (_words(text) and types) or "" in types:
        raise LeftOutError("unusable proposal")
    if not _words(label):
        raise LeftOutError("anchored on no printed label")
    if any(_FURNITURE.search(_words(key)) for key in types):
        raise LeftOutError("about page furniture")
    if _words(label) not in _words(text):
        text = f'At "{label}": {text}'
    # Whether a value may be blank is no part of the type: it would give the answer away.
    return Proposal(page, tag, text, {key: FieldType(field.kind) for key, field in types.items()})


def read_draft(reply: Reply, proposal: Proposal) -> Draft:
    answer = reply.get("answer")
    if not isinstance(answer, dict) or any(
        not isinstance(answer.get(key, ...), str | int | float | None) for key in proposal.types
    ):
        raise LeftOutError("unusable draft")
    printed = {key: "" if answer[key] is None else str(answer[key]) for key in proposal.types}
    difficulty = _text(reply, "difficulty").lower()
    return Draft(printed, reply.get("answerable") is not False, difficulty if difficulty in DIFFICULTIES else "easy")


def _typed(field: FieldType, texts: Sequence[str]) -> tuple[FieldType, list[object]]:
    """The proposed type if every draft fits it. Otherwise text, as for 03/04/2024 or 00123."""
    if field.kind in ("number", "integer") and any(amount and amount.zero_led for amount in map(read_amount, texts)):
        field = _STRING
    try:
        return field, [typed_value(text, field) for text in texts]
    except ValueError:
        return _typed(FieldType("number") if field.kind == "integer" else _STRING, texts)


def _gives_itself_away(proposal: Proposal, draft: Draft) -> bool:
    values = [_words(text) for key, text in draft.printed.items() if proposal.types[key].kind != "boolean"]
    asked = f" {_words(proposal.text)} "
    return len(values) == len(proposal.types) and all(len(value) > 2 and f" {value} " in asked for value in values)


def settle(proposal: Proposal, drafts: Mapping[str, Draft], domain: str | None) -> QuestionLine:
    """`drafts` are the two models', by name."""
    both = list(drafts.values())
    if not any(draft.answerable for draft in both):
        raise LeftOutError("both models found it unanswerable")
    types, golds = {}, [dict[str, object]() for _ in both]
    for key, field in proposal.types.items():
        types[key], (golds[0][key], golds[1][key]) = _typed(field, [draft.printed[key] for draft in both])
    if proposal.tag != "blank_field" and all(value is None for gold in golds for value in gold.values()):
        raise LeftOutError("neither model found a value")
    if all(_gives_itself_away(proposal, draft) for draft in both):
        raise LeftOutError("the question holds its answer")
    agreed = all(draft.answerable for draft in both) and all(
        same_value(field, golds[0][key], golds[1][key]) for key, field in types.items()
    )
    difficulty = max((draft.difficulty for draft in both), key=DIFFICULTIES.index)
    # By the question's own hash, so that more documents do not change what is kept of these.
    if not agreed and int(proposal.key[:8], 16) / 16**8 >= DISAGREEMENTS_KEPT[difficulty]:
        raise LeftOutError("a disagreement outside the share that is kept")
    tags = [proposal.tag, *(["blank_field"] if None in golds[0].values() else [])]
    return QuestionLine(
        id=f"{PurePosixPath(proposal.page.doc).stem}-{proposal.key[:8]}",
        doc=proposal.page.doc,
        question=proposal.text,
        gold=golds[0],
        types={key: str(field) for key, field in types.items()},
        domain=domain,
        tags=list(dict.fromkeys(tags)),
        label="model-labelled" if agreed else "disputed",
        difficulty=difficulty,
        drafts=None if agreed else dict(zip(drafts, golds, strict=True)),
    )
