"""A parser's missing pages as a job for the dispatcher."""

from collections.abc import Callable, Sequence
from functools import partial

from parserig.core.errors import InstrumentError
from parserig.core.origin import Origin
from parserig.core.parses import Page
from parserig.core.progress import say
from parserig.core.records import PageRecord
from parserig.core.settings import Settings
from parserig.core.store import Store
from parserig.serving.cluster.jobs import WORKER_MEMORY, Job, Pool
from parserig.serving.parse.libraries import install
from parserig.serving.parse.page_cache import PageCache, PageTask, task_for
from parserig.serving.parse.replicas import LibraryReplica, ServedReplica
from parserig.serving.recipe import LibraryRecipe
from parserig.serving.vllm.canary import write_canary
from parserig.serving.vllm.launch import request_seconds
from parserig.serving.vllm.served_model import Route, unanswered

PAGES_WORTH_A_SERVER = 8


def parser_job(
    cache: PageCache,
    tasks: Sequence[PageTask],
    keep: Callable[[int, Page], None],
    pool: Pool,
    store: Store,
    settings: Settings,
) -> Job:
    recipe = cache.recipe
    installed = install(recipe.library, store) if recipe.library else None
    if isinstance(recipe, LibraryRecipe):
        canary = task_for(write_canary(store)) if installed else None
        memory = recipe.library.memory if recipe.library else WORKER_MEMORY
        replica = partial(LibraryReplica, recipe, cache, installed=installed, canary_task=canary)
        return Job(recipe.name, replica, tasks, keep, pool, memory=memory, unit="page")
    prompts = recipe.prompt_texts()
    if not recipe.serving.url:
        say(f"{recipe.model} is under this licence: {recipe.license}")
    route = Route.to(recipe.name, recipe.serving, request_seconds(recipe.serving, settings), store, settings)
    canary = task_for(write_canary(store))

    def keep_failure(index: int, error: InstrumentError, origin: Origin) -> None:
        keep(index, cache.put(tasks[index], PageRecord([unanswered(error, route.timeout)], origin)))

    return Job(
        recipe.name,
        partial(ServedReplica, recipe, prompts, route, canary, cache, installed=installed, workers=settings.workers),
        tasks,
        keep,
        pool,
        takes=recipe.serving.gpus if pool == "gpu" else 1,
        window=route.window,
        worth=min(PAGES_WORTH_A_SERVER, recipe.serving.concurrency or PAGES_WORTH_A_SERVER),
        is_checked=recipe.serving.is_vllm,
        discard=lambda index: cache.remove(tasks[index]),
        keep_failure=keep_failure,
        document_of=lambda page: page.task.sha256,
        unit="page",
    )
