"""Documents to parses: store each page's raw reply as it comes, then decode from what is stored."""

import os
from collections.abc import Sequence

from parserig.core.documents import Document
from parserig.core.origin import origin_now
from parserig.core.parses import Page, Parse
from parserig.core.progress import progress_bar
from parserig.core.records import Outline, PageRecord
from parserig.core.settings import Settings
from parserig.core.store import ParseShelf, Store
from parserig.serving.recipe import LibraryRecipe
from parserig.serving.worker import Outcome, Task
from parserig.serving.worker_pool import WorkerPool


def _task(document: Document, page: int | None = None) -> Task:
    return Task(os.fsencode(document.path.absolute()), document.sha256, page)


def _outlines(documents: Sequence[Document], store: Store, pool: WorkerPool) -> dict[str, Outline | str]:
    """Each document's pages, or why it can't be opened. Workers open them, as a bad file can crash MuPDF."""
    outlines: dict[str, Outline | str] = {
        document.sha256: outline for document in documents if (outline := store.outline(document.sha256))
    }

    def keep(task: Task, outcomes: list[Outcome]) -> None:
        last = outcomes[-1]
        outlines[task.sha256] = last.outline or str(last.attempt.error)
        if last.outline:
            store.put_outline(task.sha256, last.outline)

    pool.run([_task(document) for document in documents if document.sha256 not in outlines], keep)
    return outlines


def _is_settled(record: PageRecord | None, timeout: float) -> bool:
    """Failures are tried again on each run, except a hang that has already had this much time."""
    if record is None or not record.attempts:
        return False
    last = record.attempts[-1]
    return last.finish_reason == "stop" or (last.finish_reason == "timeout" and last.seconds >= timeout)


def _parse_pages(
    tasks: Sequence[Task], name: str, shelf: ParseShelf, pool: WorkerPool
) -> dict[tuple[str, int], PageRecord]:
    records: dict[tuple[str, int], PageRecord] = {}
    with progress_bar(name, len(tasks), "page") as bar:

        def keep(task: Task, outcomes: list[Outcome]) -> None:
            assert task.page is not None
            record = PageRecord([outcome.attempt for outcome in outcomes], origin_now(), outcomes[-1].blank)
            shelf.put(task.sha256, task.page, record)
            records[task.sha256, task.page] = record
            bar.update()

        pool.run(tasks, keep)
    return records


def decode_page(recipe: LibraryRecipe, record: PageRecord, size: tuple[float, float]) -> Page:
    last = record.attempts[-1]
    if last.finish_reason != "stop":
        return Page(*size, status="failed", error=last.error)
    page = Page(*size)
    recipe.decode(last.raw, page)
    if not page.markdown.strip() and not record.blank:
        page.status, page.error = "partial", "no text came back, though the page is not blank"
    return page


def parse_documents(
    recipe: LibraryRecipe, documents: Sequence[Document], store: Store, settings: Settings, repeat: int = 0
) -> list[Parse]:
    """One parse per document, in order. Only pages that the store lacks are parsed, each once."""
    shelf = store.parses(recipe.identity(), repeat)
    distinct = list({document.sha256: document for document in documents if not document.error}.values())
    records: dict[tuple[str, int], PageRecord] = {}
    missing: list[Task] = []
    with WorkerPool(recipe, settings.workers, settings.page_timeout) as pool:
        outlines = _outlines(distinct, store, pool)
        for document in distinct:
            outline = outlines[document.sha256]
            for page in range(len(outline.sizes) if isinstance(outline, Outline) else 0):
                record = shelf.get(document.sha256, page)
                if record and _is_settled(record, settings.page_timeout):
                    records[document.sha256, page] = record
                else:
                    missing.append(_task(document, page))
        if missing:
            records |= _parse_pages(missing, recipe.name, shelf, pool)
    fresh = {task.sha256 for task in missing}

    def assemble(document: Document) -> Parse:
        doc, sha256 = os.fsencode(document.path).decode(errors="replace"), document.sha256
        outline = document.error or outlines[sha256]
        if isinstance(outline, str):
            return Parse(doc, "failed", outline, sha256=sha256)
        pages = [decode_page(recipe, records[sha256, page], size) for page, size in enumerate(outline.sizes)]
        return Parse.of_pages(doc, pages, cached=sha256 not in fresh, sha256=sha256)

    return [assemble(document) for document in documents]
