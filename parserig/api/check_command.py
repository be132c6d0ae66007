"""`parserig check`: all that is wrong with a QA suite, at once."""

import tempfile
from pathlib import Path

from msgspec import Struct

from parserig.core.documents import Document, missing_reason, stays_inside
from parserig.core.errors import InputError
from parserig.core.files import PathLike
from parserig.core.settings import load_settings
from parserig.core.store import Store
from parserig.core.suite import UNCONFIRMED, Suite
from parserig.corpus.questions.pages import page_counts
from parserig.eval.qa_track.results import Labels
from parserig.eval.redline_track.suite import MANIFEST_FILE
from parserig.eval.suites.loading import questions_file, read_suite


class CheckResult(Struct):
    suite: str
    documents: int
    questions: int
    labels: Labels
    # Each with its file and line.
    problems: list[str]
    # The ids of the questions whose gold is model-labelled or disputed. They are no problem.
    unconfirmed: list[str]


def _document_problems(suite: Suite, password: str | None) -> list[str]:
    present = {doc: Document.at(path) for doc in suite.docs if not missing_reason(path := suite.path_of(doc))}
    failed: dict[str, str] = {}
    with tempfile.TemporaryDirectory(prefix="parserig-") as scratch:
        counts = page_counts(present, Store(Path(scratch)), load_settings(password=password), failed)
    return [
        *suite.missing_documents(),
        *(f"{suite.path_of(doc)}: {reason}" for doc, reason in failed.items()),
        *(
            f"{question.where}: the box of {key!r} is on page {box.page}, past the end of {question.doc}"
            for question in suite.questions
            for key, box in question.boxes.items()
            if box.page > counts.get(question.doc, box.page)
        ),
    ]


def check(suite: PathLike, *, password: str | None = None) -> CheckResult:
    """Problems are returned, not raised. Nothing is written."""
    problems: list[str] = []
    path = questions_file(str(suite))
    if path.with_name(MANIFEST_FILE).is_file() and path.with_name("oracle").is_dir():
        raise InputError(f"{suite} is a redline suite, which `parserig redline` checks; give a QA suite")
    read = read_suite(path, problems)
    whole = read.with_disputed()
    inside = [each for each in whole.questions if stays_inside(each.doc)]
    problems += _document_problems(Suite(whole.folder, inside), password)
    unconfirmed = [question.id for question in whole.questions if question.label in UNCONFIRMED]
    return CheckResult(str(whole.folder), len(whole.docs), len(whole.questions), Labels.of(read), problems, unconfirmed)
