"""`parserig run`: parsers through the configured suites. The Slurm script calls it."""

import os
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from msgspec import Struct

from parserig.api.arguments import as_list, check_limit, chosen_recipes, configured_suites
from parserig.api.layout_command import layout, page_images
from parserig.api.qa_command import qa
from parserig.core.documents import Document
from parserig.core.errors import InputError, InstrumentError
from parserig.core.files import PathLike
from parserig.core.protocol import Protocol
from parserig.core.settings import load_settings
from parserig.core.store import Store
from parserig.eval.qa_track.results import QAResult
from parserig.eval.reader import choose_reader
from parserig.eval.suites.loading import load_suite
from parserig.layout import read_truth
from parserig.layout.results import LayoutResult
from parserig.serving.chat.client import local_model
from parserig.serving.cluster.slurm import allocation_cluster, own_share
from parserig.serving.parse.pipeline import Plan, place
from parserig.serving.parse.readiness import unready


class RunResult(Struct):
    qa: QAResult | None = None
    layout: LayoutResult | None = None
    complete: bool = True
    notes: list[str] = []


def run(
    parsers: str | Iterable[str] | None = None,
    *,
    suite: PathLike | None = None,
    layout_truth: PathLike | None = None,
    reader: str | None = None,
    protocol: Protocol | str | None = None,
    out: PathLike | None = None,
    limit: int | None = None,
    concurrency: int | None = None,
    endpoint: str | None = None,
    gpus: int | None = None,
    workers: int | None = None,
    page_timeout: float | None = None,
    password: str | None = None,
    details: bool = False,
    slurm: bool = False,
) -> RunResult:
    """With `slurm`, on a Ray cluster that is started across the job's allocation."""
    shared: dict[str, Any] = {"protocol": protocol, "out": out, "concurrency": concurrency, "endpoint": endpoint}
    shared |= {"gpus": gpus, "workers": workers, "page_timeout": page_timeout, "password": password}
    settings = load_settings(suite=suite, layout_truth=layout_truth, reader=reader, **shared)
    shared |= {"limit": limit, "details": details}
    check_limit(limit)
    if not (names := as_list(parsers) or settings.parsers):
        raise InputError("name a parser; `parserig models` lists them")
    recipes = chosen_recipes(own_share(names) if slurm else names, (), settings)
    suite, truth = configured_suites(settings)
    boxed = [recipe for recipe in recipes if recipe.labels and truth]
    if not (suite or boxed):
        raise InputError("these parsers give no boxes, and there is no QA suite; give --suite")

    qa_pages: list[Document] = []
    layout_pages: list[Document] = []
    if whole := load_suite(suite) if suite else None:
        asked = whole.first(limit)
        asked.require_documents()
        qa_pages = [Document.at(asked.path_of(doc)) for doc in asked.docs]
    if truth and boxed:
        gold = read_truth(truth)
        images = page_images(gold.only(range(len(gold.ids))[:limit]), skip_missing=False)
        layout_pages = [Document.at(path) for path in images.values()]

    store, result = Store(Path(settings.out)), RunResult()
    # One pass over both tracks' pages, so that each server starts once.
    plan = Plan(boxed, qa_pages + layout_pages, store, settings)
    others = Plan([recipe for recipe in recipes if recipe not in boxed], qa_pages, store, settings)
    local_reader = None
    if slurm:
        # The job gets a cluster of its own.
        os.environ.pop("RAY_ADDRESS", None)
    if unfinished := [*plan.unfinished, *others.unfinished]:
        if not slurm:
            place(unfinished, None, settings)
        if whole and settings.reader != "none":
            local_reader = local_model(choose_reader(whole, store, settings).backend)
        # Stopping now costs seconds. Finding out later costs a second wait in the queue.
        if troubles := unready(unfinished, local_reader, store):
            raise InstrumentError("\n".join(troubles.values()))
    with allocation_cluster(store.absolute / "logs") if slurm else nullcontext():
        first = plan.run(reader=local_reader)
        faults = {parsed.identity.name: parsed.fault for parsed in first if parsed.fault}
        if suite and (names := [recipe.name for recipe in recipes if recipe.name not in faults]):
            result.qa = qa(suite, names, reader=reader, **shared)
        if truth and (names := [recipe.name for recipe in boxed if recipe.name not in faults]):
            result.layout = layout(truth, parsers=names, **shared)
    notes = [
        *faults.values(),
        *(each.notes[-1] for each in (result.qa, result.layout) if each and not each.complete),
    ]
    if notes:
        result.complete, result.notes = False, ["\n".join(notes)]
    return result
