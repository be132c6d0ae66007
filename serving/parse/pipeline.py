"""Documents to parses: find what the store lacks, have it read, and put the pages together."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from parserig.core.documents import Document
from parserig.core.errors import InstrumentError
from parserig.core.parses import Page, Parse
from parserig.core.records import Outline, ParserIdentity
from parserig.core.settings import Settings
from parserig.core.store import Store
from parserig.serving.cluster.choice import count_gpus, find_cluster, pool_for
from parserig.serving.cluster.dispatcher import run_jobs
from parserig.serving.cluster.jobs import Cluster, Pool
from parserig.serving.cluster.local import LocalCluster
from parserig.serving.parse.decoding import DECODER_FAILED, decoder_key
from parserig.serving.parse.former_keys import FormerPages, with_commits
from parserig.serving.parse.page_cache import PageCache, PageTask, task_for
from parserig.serving.parse.worker_jobs import find_outlines, worker_timeout
from parserig.serving.recipe import Recipe, ServedRecipe, Serving
from parserig.serving.vllm.launch import request_seconds
from parserig.serving.workers.worker import Task


@dataclass
class Parsed:
    # With the commit that the store pins, where the recipe names a branch.
    identity: ParserIdentity
    # In the order of the documents. With a fault, those that are unfinished are left out.
    parses: list[Parse]
    # The rig's own failure. It is not the parser's, so such a row must not be scored.
    fault: str | None

    def whole(self) -> list[Parse]:
        if self.fault:
            raise InstrumentError(f"{self.fault}\nThe run is incomplete. Finished work is kept; run it again.")
        return self.parses


class _Work:
    """One parser's pages: those in the store, and those to be read."""

    def __init__(self, cache: PageCache, documents: Sequence[Document], outlines: Mapping[str, Outline | str]) -> None:
        self.cache, self._documents, self._outlines = cache, documents, outlines
        self.missing: list[PageTask] = []
        # Those in the store that did not fail.
        self.done: list[PageTask] = []
        self.fault: str | None = None
        self._pages: dict[tuple[int, str], list[Page | None]] = {}
        for repeat, document in product(cache.folders, documents):
            outline = outlines.get(document.sha256)
            if isinstance(outline, Outline) and (repeat, document.sha256) not in self._pages:
                path = task_for(document).path
                wanted = [
                    PageTask(Task(path, document.sha256, index), size, repeat)
                    for index, size in enumerate(outline.sizes)
                ]
                pages = self._pages[repeat, document.sha256] = list(map(cache.get, wanted))
                self.missing += [task for task, page in zip(wanted, pages, strict=True) if page is None]
                self.done += [
                    task for task, page in zip(wanted, pages, strict=True) if page and page.status != "failed"
                ]

    def adopt(self, former: FormerPages) -> None:
        missing, self.missing = self.missing, []
        for wanted in missing:
            task = wanted.task
            record = former.get(task.sha256, task.page, wanted.repeat)
            if record and (page := self.cache.settled(wanted, record)):
                self._pages[wanted.repeat, task.sha256][task.page] = page
                self.done += [wanted] if page.status != "failed" else []
            else:
                self.missing.append(wanted)

    @property
    def pages(self) -> list[Page]:
        return [page for pages in self._pages.values() for page in pages if page]

    def outcome(self, repeat: int, store: Store) -> Parsed:
        """A decoder that fails on some pages fails those. One that fails on all is broken, and shows nothing."""
        recipe, fault, pages = self.cache.recipe, self.fault, self.pages
        if not fault and pages and all((page.error or "").startswith(DECODER_FAILED) for page in pages):
            fault = f"{recipe.name}: on every page {pages[0].error}. The replies are kept for a mended decoder"
        return Parsed(with_commits(recipe.identity(), store), self.parses(repeat), fault)

    def keep(self, index: int, page: Page) -> None:
        wanted = self.missing[index]
        self._pages[wanted.repeat, wanted.task.sha256][wanted.task.page] = page

    def parses(self, repeat: int) -> list[Parse]:
        fresh = {wanted.task.sha256 for wanted in self.missing if wanted.repeat == repeat}
        parses = []
        for document in self._documents:
            doc, sha256 = os.fsencode(document.path).decode(errors="replace"), document.sha256
            outline = document.error or self._outlines[sha256]
            if isinstance(outline, str):
                parses.append(Parse(doc, "failed", outline, sha256=sha256))
            elif len(pages := [page for page in self._pages[repeat, sha256] if page]) == len(outline.sizes):
                parses.append(Parse.of_pages(doc, pages, cached=sha256 not in fresh, sha256=sha256))
        return parses


def _pool(recipe: Recipe, cluster: Cluster, settings: Settings) -> Pool:
    return pool_for(recipe.name, recipe.serving, cluster, settings) if isinstance(recipe, ServedRecipe) else "cpu"


def place(recipes: Sequence[Recipe], cluster: Cluster | None, settings: Settings) -> tuple[Cluster, list[Pool]]:
    all_remote = all(isinstance(recipe, ServedRecipe) and recipe.serving.url for recipe in recipes)
    cluster = cluster or (LocalCluster() if all_remote else find_cluster(settings))
    # Every parser's needs are checked before anything is downloaded.
    if settings.gpus and not all_remote:
        count_gpus(cluster, settings)
    return cluster, [_pool(recipe, cluster, settings) for recipe in recipes]


def page_seconds(recipe: Recipe, settings: Settings) -> float:
    """What a worker gets for one page."""
    return settings.page_timeout or (recipe.library.page_seconds if recipe.library else worker_timeout(settings))


def _read_missing(works: Sequence[_Work], cluster: Cluster | None, store: Store, settings: Settings) -> None:
    # Late, since a run that only rescores needs no HTTP.
    from parserig.serving.parse.job import parser_job

    cluster, pools = place([work.cache.recipe for work in works], cluster, settings)
    jobs = {}
    for work, pool in zip(works, pools, strict=True):
        try:
            jobs[work] = parser_job(work.cache, work.missing, work.keep, pool, store, settings)
            jobs[work].done_before = work.done
        except InstrumentError as error:
            work.fault = f"{work.cache.recipe.name}: {error}"
    run_jobs(list(jobs.values()), cluster, settings)
    for work, job in jobs.items():
        work.fault = job.fault


class Plan:
    """What the store has of these parsers' pages, and the reading of the rest."""

    def __init__(
        self,
        recipes: Sequence[Recipe],
        documents: Sequence[Document],
        store: Store,
        settings: Settings,
        repeats: Sequence[int] = (0,),
    ) -> None:
        self._store, self._settings, self._repeats = store, settings, repeats
        outlines = find_outlines(documents, store, settings) if recipes else {}
        self._works = []
        for recipe in recipes:
            cache = PageCache(
                recipe,
                {repeat: store.parses(recipe.identity(), repeat) for repeat in repeats},
                decoder_key(recipe),
                page_seconds(recipe, settings),
                settings.password,
                request_seconds(recipe.serving, settings) if isinstance(recipe, ServedRecipe) else 0,
                settings.retry_unanswered,
            )
            self._works.append(work := _Work(cache, documents, outlines))
            if work.missing:
                work.adopt(FormerPages(recipe, store, settings))

    @property
    def unfinished(self) -> list[Recipe]:
        return [work.cache.recipe for work in self._works if work.missing]

    def run(self, cluster: Cluster | None = None, reader: Serving | None = None) -> list[Parsed]:
        """`reader` will be served next. It is checked before any page is read, and fetched meanwhile."""
        store, settings = self._store, self._settings
        if unfinished := [work for work in self._works if work.missing]:
            from parserig.serving.parse.readiness import unready
            from parserig.serving.vllm.prefetch import prefetched

            cluster, _ = place(self.unfinished, cluster, settings)
            troubles = unready(self.unfinished, reader, store)
            if reader and reader.model in troubles:
                raise InstrumentError(troubles[reader.model])
            for work in unfinished:
                work.fault = troubles.get(work.cache.recipe.name)
            if ready := [work for work in unfinished if not work.fault]:
                with prefetched(reader, store):
                    _read_missing(ready, cluster, store, settings)
        return [work.outcome(repeat, store) for work in self._works for repeat in self._repeats]


def parse_with_all(
    recipes: Sequence[Recipe],
    documents: Sequence[Document],
    store: Store,
    settings: Settings,
    repeats: Sequence[int] = (0,),
    cluster: Cluster | None = None,
    reader: Serving | None = None,
) -> list[Parsed]:
    """One result for each recipe and repeat, recipe by recipe. The parsers run at the same time."""
    return Plan(recipes, documents, store, settings, repeats).run(cluster, reader)


def parse_documents(
    recipe: Recipe, documents: Sequence[Document], store: Store, settings: Settings, repeat: int = 0
) -> list[Parse]:
    """One parse per document, in order, or InstrumentError."""
    return parse_with_all([recipe], documents, store, settings, [repeat])[0].whole()
