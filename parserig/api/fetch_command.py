"""`parserig fetch`: weights, data and environments ahead, for nodes with no internet."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from msgspec import Struct

from parserig.api.arguments import chosen_recipes, configured_suites
from parserig.api.checks import Check
from parserig.core.errors import RigError
from parserig.core.files import PathLike
from parserig.core.hub import local_dataset
from parserig.core.progress import say
from parserig.core.settings import load_settings
from parserig.core.store import Store
from parserig.eval import small_reader
from parserig.eval.reader import GPU_MODEL
from parserig.eval.suites.realdocbench import HUB_ID as QA_HUB_ID
from parserig.layout.formats.realdocbench import HUB_ID as LAYOUT_HUB_ID
from parserig.serving.chat.client import chat_serving
from parserig.serving.chat.urls import AT_URL
from parserig.serving.recipe import ServedRecipe, Serving
from parserig.serving.vllm.launch import executable, pinned_weights
from parserig.serving.vllm.weights import download


class FetchResult(Struct):
    checks: list[Check]
    complete: bool
    notes: list[str]


def _attempt(name: str, get: Callable[[], object]) -> Check:
    try:
        return Check(name, True, str(get()))
    except RigError as error:
        return Check(name, False, str(error))


def fetch(
    parsers: str | Iterable[str] | None = None,
    *,
    suite: PathLike | None = None,
    layout_truth: PathLike | None = None,
    reader: str | None = None,
    out: PathLike | None = None,
) -> FetchResult:
    """All that `run` needs for these parsers. The default reader is the one for a GPU, wherever this runs."""
    settings = load_settings(suite=suite, layout_truth=layout_truth, reader=reader, out=out)
    recipes = chosen_recipes(parsers, (), settings)
    store = Store(Path(settings.out))
    wanted: dict[str, Callable[[], object]] = {}

    def want(serving: Serving) -> None:
        if not serving.url:
            wanted[f"weights of {serving.model}"] = partial(pinned_weights, serving, store)
            wanted[" ".join(serving.command) or f"vLLM {serving.vllm}"] = lambda: executable(serving)[0]

    for source, hub_id in zip(configured_suites(settings), (QA_HUB_ID, LAYOUT_HUB_ID), strict=True):
        if source:
            wanted[f"data of {hub_id if source == 'realdocbench' else source}"] = partial(local_dataset, source, hub_id)
    for recipe in recipes:
        if recipe.library:
            wanted[f"{recipe.library.environment.name} environment"] = recipe.library.environment.make
            for name, revision in recipe.library.weights.items():
                wanted[f"weights of {name}"] = partial(pinned_weights, Serving(name, revision), store)
        if isinstance(recipe, ServedRecipe):
            say(f"{recipe.model} is under this licence: {recipe.license}")
            recipe.prompt_texts()
            want(recipe.serving)
    reader = settings.reader or GPU_MODEL
    if reader == small_reader.MODEL:
        wanted[f"weights of {reader}"] = partial(download, reader, small_reader.REVISION)
    elif reader != "none" and not AT_URL.fullmatch(reader):
        want(chat_serving(reader, settings))

    checks = [_attempt(name, get) for name, get in wanted.items()]
    failed = [check.name for check in checks if not check.passed]
    return FetchResult(checks, not failed, [f"could not fetch: {', '.join(failed)}"] if failed else [])
