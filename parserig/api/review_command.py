"""`parserig review`: the page on which a person settles gold, and their decisions applied."""

from pathlib import Path

from msgspec import Struct

from parserig.core.documents import Document
from parserig.core.errors import InputError, raise_problems, some_of
from parserig.core.files import PathLike
from parserig.core.settings import load_settings
from parserig.core.store import Store
from parserig.core.suite import UNCONFIRMED, Question, Suite
from parserig.corpus.questions.pages import LONGEST_SIDE, page_counts
from parserig.corpus.questions.review import apply_decisions, shown
from parserig.corpus.questions.suite_file import raw_lines
from parserig.eval.qa_track.results import Labels
from parserig.eval.suites.loading import questions_file, read_suite
from parserig.report.offline import write_page
from parserig.serving.parse.page_images import page_images


class ReviewResult(Struct):
    suite: str
    labels: Labels
    # None when decisions were applied and nothing is left to review.
    page: str | None = None
    shown: int = 0
    accepted: int = 0
    fixed: int = 0
    dropped: int = 0
    # Decisions that were not applied, since their questions have changed.
    stale: list[str] = []
    notes: list[str] = []


def _pictures(suite: Suite, folder: Path, password: str | None) -> dict[str, list[dict[str, str]]]:
    """Each document's pages: a file below `folder`, or why there is none."""
    store, settings, failed = Store(folder), load_settings(password=password), dict[str, str]()
    documents = {doc: Document.at(suite.path_of(doc)) for doc in suite.docs}
    counts = page_counts(documents, store, settings, failed)
    wanted = [(doc, index) for doc, count in counts.items() for index in range(count)]
    images = page_images([(documents[doc], index) for doc, index in wanted], LONGEST_SIDE, store, settings)
    pictures = {doc: [{"error": failed[doc]}] if doc in failed else [] for doc in documents}
    for (doc, _), image in zip(wanted, images, strict=True):
        picture = {"error": image} if isinstance(image, str) else {"src": image.relative_to(store.absolute).as_posix()}
        pictures[doc].append(picture)
    return pictures


def _write_page(path: Path, questions: list[Question], password: str | None) -> Path:
    lines = {str(line["id"]): line for line in raw_lines(path)}
    place = {line_id: number for number, line_id in enumerate(lines)}
    questions = sorted(questions, key=lambda question: (question.doc, place[question.id]))
    suite, folder = Suite(path.parent, questions), path.parent / "review"
    suite.require_documents()
    name = path.parent.resolve().name
    data = {
        "suite": name,
        "questions": [shown(question, lines[question.id]) for question in questions],
        "pages": _pictures(suite, folder, password),
    }
    write_page(folder / "index.html", "review.html", f"Review: {name}", data)
    return folder / "index.html"


def review(
    suite: PathLike, *, apply: PathLike | None = None, everything: bool = False, password: str | None = None
) -> ReviewResult:
    """Write SUITE/review/index.html for the unconfirmed questions, or for all if there are none.

    `apply` is the file of decisions that the page saved.
    """
    path, problems = questions_file(str(suite)), list[str]()
    if path.suffix.lower() == ".json":
        raise InputError(f"{path}: only a suite with questions.jsonl can be reviewed")
    read = read_suite(path, problems)
    raise_problems(problems)
    result = ReviewResult(str(path.parent), Labels.of(read))
    if apply:
        done, result.stale = apply_decisions(path, read.with_disputed().questions, Path(apply))
        result.accepted, result.fixed, result.dropped = done["accept"], done["fix"], done["drop"]
        if result.stale:
            result.notes.append(f"Not applied, since they changed after the page was made: {some_of(result.stale)}.")
        read = read_suite(path, problems)
        result.labels = Labels.of(read)
    questions = read.with_disputed().questions
    unconfirmed = [question for question in questions if question.label in UNCONFIRMED]
    if chosen := questions if everything or not (unconfirmed or apply) else unconfirmed:
        result.page, result.shown = str(_write_page(path, chosen, password)), len(chosen)
    return result
