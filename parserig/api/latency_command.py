"""`parserig latency`: how long one document takes a parser that has never seen it."""

import os
from collections.abc import Iterable
from pathlib import Path

from parserig.api.arguments import chosen_recipes
from parserig.core.documents import Document
from parserig.core.errors import InputError
from parserig.core.files import PathLike
from parserig.core.keys import content_key
from parserig.core.origin import origin_now
from parserig.core.settings import load_settings
from parserig.core.store import Store
from parserig.eval.latency import latency_row
from parserig.eval.latency_results import LatencyResult, LatencyRow
from parserig.eval.qa_track.results import Source
from parserig.serving.parse.former_keys import with_commits
from parserig.serving.parse.latency_probe import probe_latency
from parserig.serving.parse.worker_jobs import find_outlines

CALLS, MOST_CALLS = 5, 1000
MOST_PAGES = 200


def latency(
    doc: PathLike,
    parsers: str | Iterable[str] | None = None,
    *,
    calls: int = CALLS,
    out: PathLike | None = None,
    endpoint: str | None = None,
    gpus: int | None = None,
    concurrency: int | None = None,
    page_timeout: float | None = None,
    password: str | None = None,
) -> LatencyResult:
    """Time each parser alone. Every run calls them again. A parser that fails is a result, not an error."""
    settings = load_settings(
        out=out, endpoint=endpoint, gpus=gpus, concurrency=concurrency, page_timeout=page_timeout, password=password
    )
    if not 1 <= calls <= MOST_CALLS:
        raise InputError(f"give from 1 to {MOST_CALLS:,} calls")
    if not (recipes := chosen_recipes(parsers, (), settings)):
        raise InputError("name a parser with --parser; `parserig models` lists them")
    document = Document.at(Path(doc))
    name = os.fsencode(document.path).decode(errors="replace")
    if document.error:
        raise InputError(f"{name}: {document.error}; name one PDF, PNG, JPEG or TIFF file")
    store = Store(Path(settings.out))
    outline = find_outlines([document], store, settings)[document.sha256]
    if isinstance(outline, str):
        raise InputError(f"{name}: {outline}")
    if (pages := len(outline.sizes)) > MOST_PAGES:
        raise InputError(f"{name} has {pages:,} pages, past the limit of {MOST_PAGES} for timing; name a shorter file")

    outcomes = probe_latency(recipes, document, outline, calls, store, settings)
    result = LatencyResult(origin_now(), name, document.sha256, pages, calls)
    for recipe, outcome in zip(recipes, outcomes, strict=True):
        source = Source("parser", document.sha256, parser=with_commits(recipe.identity(), store))
        row = LatencyRow(source, error=outcome) if isinstance(outcome, str) else latency_row(source, outcome)
        result.parsers[recipe.name] = row
    if faults := [outcome for outcome in outcomes if isinstance(outcome, str)]:
        result.complete, result.notes = False, ["\n".join(faults)]
    sources = {parser: row.source for parser, row in result.parsers.items()}
    store.put_result("latency", content_key(sources, calls, result.complete), result)
    return result
