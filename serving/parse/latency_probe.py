"""Timed calls to one parser that is loaded and has nothing else to do. They neither read nor fill the store."""

import dataclasses
import os
import secrets
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from parserig.core.documents import Document
from parserig.core.errors import InstrumentError
from parserig.core.keys import digest
from parserig.core.origin import Origin
from parserig.core.parses import Parse
from parserig.core.records import Outline
from parserig.core.settings import Settings
from parserig.core.store import Store
from parserig.serving.cluster.dispatcher import run_jobs
from parserig.serving.cluster.jobs import Cluster, Pool, Replica, Resources
from parserig.serving.parse.decoding import decode_page
from parserig.serving.parse.job import parser_job
from parserig.serving.parse.page_cache import PageCache, measured, task_for
from parserig.serving.parse.pipeline import page_seconds, place
from parserig.serving.parse.replicas import ParserReplica
from parserig.serving.recipe import Recipe, ServedRecipe
from parserig.serving.vllm.canary import write_canary
from parserig.serving.workers.worker import Task

# The last makes vLLM say so if a cache is hit all the same.
NO_CACHES = ("--no-enable-prefix-caching", "--mm-processor-cache-gb", "0", "--enable-prompt-tokens-details")


class Call(Struct):
    seconds: float
    parse: Parse


class _Series(Struct):
    content: bytes
    outline: Outline
    calls: int


class _TimingReplica(Replica):
    def __init__(
        self, replica: Callable[[Resources], Replica], recipe: Recipe, warm_up: Task | None, resources: Resources
    ) -> None:
        parser = replica(resources)
        assert isinstance(parser, ParserReplica)
        self._parser, self._recipe, self._warm_up = parser, recipe, warm_up
        self._may_time, self._is_closed = threading.Event(), False

    def start(self) -> Origin | None:
        origin = self._parser.start()
        if self._warm_up:
            self._parser.read(self._warm_up)
        self._may_time.set()
        return origin

    def check(self, witness: object = None) -> None:
        self._parser.check()

    def _call(self, series: _Series) -> Call:
        nonce = secrets.randbits(62) + 1
        # Readers of PDF, PNG, JPEG and TIFF all pass over what follows the end.
        content = series.content + f"\n%{nonce:x}\n".encode()
        with tempfile.TemporaryDirectory(prefix="parserig-") as folder:
            (path := Path(folder, "document")).write_bytes(content)
            sha256, pages, started = digest(content), [], time.perf_counter()
            for index, size in enumerate(series.outline.sizes):
                record = self._parser.read(Task(os.fsencode(path), sha256, index, nonce=nonce))
                pages.append(measured(decode_page(self._recipe, record, size), record))
                if pages[-1].status == "failed":
                    break
            return Call(time.perf_counter() - started, Parse.of_pages(path.name, pages, sha256=sha256))

    def perform(self, series: _Series) -> list[Call]:
        self._may_time.wait()
        if self._is_closed:
            raise InstrumentError("the run was stopped")
        calls: list[Call] = []
        while len(calls) < series.calls and not (calls and calls[-1].parse.pages[-1].status == "failed"):
            calls.append(self._call(series))
        return calls

    def close(self) -> None:
        self._is_closed = True
        self._may_time.set()
        self._parser.close()


def _calls_to(
    recipe: Recipe, series: _Series, cluster: Cluster, pool: Pool, store: Store, settings: Settings
) -> list[Call]:
    # vLLM, and an environment of the rig's own, read the canary as it starts.
    starts_warm = bool(recipe.library)
    if isinstance(recipe, ServedRecipe):
        starts_warm = recipe.serving.is_vllm
        serving = replace(recipe.serving, tuning=(*recipe.serving.tuning, *NO_CACHES))
        recipe = dataclasses.replace(recipe, serving=serving)
    warm_up = None if starts_warm else task_for(write_canary(store))
    no_cache = PageCache(recipe, {}, None, page_seconds(recipe, settings), settings.password)
    calls: list[Call] = []
    job = parser_job(no_cache, [], lambda *_: None, pool, store, settings)
    job.replica = partial(_TimingReplica, job.replica, recipe, warm_up)
    job.tasks, job.keep, job.unit = [series], lambda _, made: calls.extend(made), "timing"
    job.discard, job.keep_failure, job.document_of = lambda _: None, None, lambda _: None
    run_jobs([job], cluster, settings)
    if job.fault:
        raise InstrumentError(job.fault)
    return calls


def probe_latency(
    recipes: Sequence[Recipe], document: Document, outline: Outline, calls: int, store: Store, settings: Settings
) -> list[list[Call] | str]:
    """For each recipe in turn: its calls, which end at the first failed page, or the rig's own fault."""
    # One worker, which then has all the cores.
    settings = replace(settings, workers=1)
    cluster, pools = place(recipes, None, settings)
    series = _Series(document.path.read_bytes(), outline, calls)
    outcomes: list[list[Call] | str] = []
    for recipe, pool in zip(recipes, pools, strict=True):
        try:
            outcomes.append(_calls_to(recipe, series, cluster, pool, store, settings))
        except InstrumentError as error:
            outcomes.append(str(error))
    return outcomes
