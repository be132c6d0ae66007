"""`parserig fetch`: weights, data and environments ahead, for nodes with no internet."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from msgspec import Struct

from parserig.api.arguments import chosen_recipes, configured_suites
from parserig.core.checks import Check
from parserig.core.errors import RigError
from parserig.core.files import PathLike
from parserig.core.hub import local_dataset
from parserig.core.progress import say
from parserig.core.settings import load_settings
from parserig.core.store import Store
from parserig.eval.reader import GPU_MODEL, reader_serving
from parserig.eval.suites.realdocbench import HUB_ID as QA_HUB_ID
from parserig.layout.formats.realdocbench import HUB_ID as LAYOUT_HUB_ID
from parserig.serving.recipe import ServedRecipe
from parserig.serving.vllm import downloads
from parserig.serving.vllm.launch import executable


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
    """All that `run` needs for these parsers. The GPU's default reader comes too, unless none of them needs a GPU."""
    settings = load_settings(suite=suite, layout_truth=layout_truth, reader=reader, out=out)
    recipes = chosen_recipes(parsers, (), settings)
    store = Store(Path(settings.out))
    wanted: dict[str, Callable[[], object]] = {}
    suites = configured_suites(settings)
    for source, hub_id in zip(suites, (QA_HUB_ID, LAYOUT_HUB_ID), strict=True):
        if source:
            wanted[f"data of {hub_id if source == 'realdocbench' else source}"] = partial(local_dataset, source, hub_id)

    served = [recipe for recipe in recipes if isinstance(recipe, ServedRecipe)]
    for recipe in served:
        say(f"{recipe.model} is under this licence: {recipe.license}")
        recipe.prompt_texts()
    servings = [recipe.serving for recipe in served if not recipe.serving.url]
    needed = [each for recipe in recipes for each in downloads.of_recipe(recipe, store)]
    if not (settings.reader or servings or not recipes):
        say(f"No reader is fetched, since no parser here needs a GPU. For a GPU's, add --reader {GPU_MODEL}")
    elif (suites[0] or settings.reader) and (serving := reader_serving(settings.reader or GPU_MODEL, settings)):
        servings.append(serving)
        needed += downloads.of_server(serving, store)
    wanted |= {each.name: partial(each.get, store) for each in needed}
    for serving in (each for each in servings if each.command):
        wanted[" ".join(serving.command)] = partial(lambda each: executable(each)[0], serving)

    checks = [_attempt(name, get) for name, get in wanted.items()]
    failed = [check.name for check in checks if not check.passed]
    return FetchResult(checks, not failed, [f"could not fetch: {', '.join(failed)}"] if failed else [])
