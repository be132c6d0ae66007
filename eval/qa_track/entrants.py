"""The rows of a QA run, before they are scored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from parserig.core.errors import InputError, counted, some_of
from parserig.core.files import read_bytes
from parserig.core.keys import content_key, digest
from parserig.core.parses import Parse
from parserig.core.records import ParserIdentity
from parserig.core.suite import Suite
from parserig.eval.qa_track.results import Outcome, Source
from parserig.eval.suites.saved import MarkdownFolder, read_answers

SAVED_ANSWERS = "saved answers"


@dataclass
class Entrant:
    name: str
    source: Source
    # By document. None for saved answers.
    parses: Mapping[str, Parse] | None = None
    reader: str | None = None
    # By question id. A question that is absent was not asked.
    answers: dict[str, tuple[Outcome, object]] = field(default_factory=dict)


def from_parser(parser: ParserIdentity, suite: Suite, parses: Sequence[Parse]) -> Entrant:
    source = Source("parser", content_key([parse.sha256 for parse in parses]), parser=parser)
    return Entrant(parser.name, source, dict(zip(suite.docs, parses, strict=True)))


def from_markdown(name: str, folder: Path, whole: Suite, asked: Suite) -> Entrant:
    """`whole` is the suite before any limit, which is what a user's files are checked against."""
    saved = MarkdownFolder(folder)
    saved.check_against(whole.docs)
    parses = dict(zip(asked.docs, saved.parses_of(asked.docs), strict=True))
    data_hash = content_key([(parse.status, parse.markdown) for parse in parses.values()])
    return Entrant(name, Source("predictions", data_hash, path=str(folder.absolute())), parses)


def from_answers(name: str, path: Path, whole: Suite, asked: Suite, notes: list[str]) -> Entrant:
    saved = read_answers(path)
    ids = [question.id for question in whole.questions]
    unknown = sorted(saved.keys() - set(ids))
    if saved and len(unknown) == len(saved):
        raise InputError(
            f"{path}:1: the suite has none of these ids ({some_of(unknown)}); use its own ({some_of(ids)})"
        )
    if unknown:
        notes.append(f"{name}: {counted(len(unknown), 'answer')} with an id that the suite lacks: {some_of(unknown)}")
    entrant = Entrant(
        name, Source("answers", digest(read_bytes(path)), path=str(path.absolute())), reader=SAVED_ANSWERS
    )
    for question in asked.questions:
        answer = saved.get(question.id)
        outcome: Outcome = "answered" if isinstance(answer, dict) else "unusable"
        entrant.answers[question.id] = (outcome if question.id in saved else "no_answer", answer)
    return entrant


def floor(suite: Suite) -> Entrant:
    """The reader with no document."""
    return Entrant("floor", Source("floor", ""), {doc: Parse(doc, "ok") for doc in suite.docs})


def ceiling(whole: Suite, asked: Suite, notes: list[str]) -> Entrant | None:
    """The reader with the true text, if the suite has that for every document."""
    if not whole.true_text_folder.is_dir():
        return None
    true_text = MarkdownFolder(whole.true_text_folder)
    if lacking := [doc for doc in asked.docs if true_text.name_for(doc) is None]:
        notes.append(f"No ceiling row: {whole.true_text_folder} has no true text for {some_of(lacking)}")
        return None
    entrant = from_markdown("ceiling", whole.true_text_folder, whole, asked)
    entrant.source.kind = "ceiling"
    return entrant
