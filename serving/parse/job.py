"""A parser's missing pages as a job for the scheduler."""

from collections.abc import Callable, Sequence
from functools import partial

from parserig.core.parses import Page
from parserig.core.progress import say
from parserig.core.settings import Settings
from parserig.core.store import Store
from parserig.serving.cluster.jobs import Job, Pool
from parserig.serving.parse.libraries import install
from parserig.serving.parse.page_cache import PageShelf, PageTask, task_for
from parserig.serving.parse.replicas import LibraryStation, ServedStation
from parserig.serving.recipe import LibraryRecipe
from parserig.serving.vllm.canary import write_known_page
from parserig.serving.vllm.served_model import SERVED_SECONDS, Route

PAGES_WORTH_A_SERVER = 8


def parser_job(
    shelf: PageShelf,
    tasks: Sequence[PageTask],
    keep: Callable[[int, Page], None],
    pool: Pool,
    store: Store,
    settings: Settings,
) -> Job:
    recipe = shelf.recipe
    installed = install(recipe.library, store) if recipe.library else None
    if isinstance(recipe, LibraryRecipe):
        known = task_for(write_known_page(store)) if installed else None
        memory = recipe.library.memory if recipe.library else None
        station = partial(LibraryStation, recipe, shelf, installed=installed, known=known)
        return Job(recipe.name, station, tasks, keep, pool, memory=memory, unit="page")
    prompts = recipe.prompt_texts()
    if not recipe.serving.url:
        say(f"{recipe.model} is under this licence: {recipe.license}")
    route = Route.to(recipe.name, recipe.serving, settings.page_timeout or SERVED_SECONDS, store, settings)
    known = task_for(write_known_page(store))
    return Job(
        recipe.name,
        partial(ServedStation, recipe, prompts, route, known, shelf, installed=installed, workers=settings.workers),
        tasks,
        keep,
        pool,
        takes=recipe.serving.gpus if pool == "gpu" else 1,
        window=route.window,
        worth=min(PAGES_WORTH_A_SERVER, recipe.serving.concurrency),
        unit="page",
    )
