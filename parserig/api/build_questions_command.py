"""`parserig build questions`: a QA suite from any documents, drafted by two vision models."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from parserig.api.arguments import as_list, check_limit
from parserig.core.errors import InputError, InstrumentError, raise_problems
from parserig.core.files import PathLike
from parserig.core.records import ModelIdentity, Usage
from parserig.core.settings import load_settings
from parserig.core.store import Store
from parserig.corpus.questions.pages import put_in_suite, rendered_pages
from parserig.corpus.questions.stages import Stages
from parserig.corpus.questions.suite_file import add_questions, lines_to_keep
from parserig.corpus.suite_docs import check_destination, named_documents
from parserig.eval.suites.realdocbench import BANK_FILE
from parserig.serving.chat.client import open_backend

MOST_PER_PAGE = 20


class BuildQuestionsResult(Struct):
    suite: str
    models: list[ModelIdentity]
    pages: int
    # The models' questions in this run, whether or not a person has since reviewed them.
    agreed: int = 0
    disputed: int = 0
    by_difficulty: dict[str, int] = {}
    # By reason.
    left_out: dict[str, int] = {}
    # Documents and pages that were not asked about, and why.
    skipped: dict[str, str] = {}
    # By stage.
    usage: dict[str, Usage] = {}
    complete: bool = True
    notes: list[str] = []


def build_questions(
    docs: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    model: str,
    second_model: str,
    per_page: int = 4,
    pages_per_doc: int | None = None,
    domain: str | None = None,
    limit: int | None = None,
    store: PathLike | None = None,
    concurrency: int | None = None,
    password: str | None = None,
) -> BuildQuestionsResult:
    """If a model can't be reached, `complete` is false and no question is written; run again."""
    settings, suite = load_settings(out=store, concurrency=concurrency, password=password), Path(out)
    check_limit(limit)
    check_limit(pages_per_doc)
    if not 1 <= per_page <= MOST_PER_PAGE:
        raise InputError(f"{per_page} questions a page; give 1 to {MOST_PER_PAGE}")
    check_destination(suite)
    if (suite / BANK_FILE).exists():
        raise InputError(f"{suite} holds {BANK_FILE}, which new questions would hide; give --out another folder")
    sources = named_documents([Path(path) for path in as_list(docs)], suite / "docs")
    backends = open_backend(model, settings), open_backend(second_model, settings)
    stages, skipped = Stages(*backends, Store(Path(settings.out)), settings), dict[str, str]()
    pages = rendered_pages(sources, pages_per_doc, limit, stages.store, settings, skipped)
    if not pages:
        raise_problems([f"{name}: {reason}" for name, reason in skipped.items()])
    # Whatever can be refused is refused before a model is paid for.
    redone = {page.doc for page in pages}
    lines_to_keep(suite, redone)
    put_in_suite(pages, suite / "docs", settings.password)

    result = BuildQuestionsResult(str(suite), [each.identity for each in backends], len(pages), skipped=skipped)
    result.usage = stages.usage
    try:
        lines = stages.questions(pages, per_page, domain)
    except InstrumentError as fault:
        result.complete, result.notes = False, [str(fault)]
        return result
    result.disputed = sum(line.label == "disputed" for line in lines)
    result.agreed, result.left_out = len(lines) - result.disputed, dict(stages.left_out)
    result.by_difficulty = dict(Counter(str(line.difficulty) for line in lines))
    result.notes = [f"{error} ({count:,} times)" for error, count in stages.errors.most_common(3)]
    if stages.has_one_model:
        result.notes.append("One model made both drafts, from two sizes of the page, so their agreement says little.")
    if lines:
        result.notes += add_questions(suite, lines, redone)
    else:
        result.notes.append("No usable question came back, so none was written. Try a stronger vision model.")
    return result
