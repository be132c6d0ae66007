"""`parserig models`: the parsers, and whether each is ready here."""

from msgspec import Struct

from parserig.core.errors import InputError, counted
from parserig.core.settings import Settings, load_settings
from parserig.models.registry import RECIPES, find_recipe
from parserig.serving.clusters import pool_for, this_machine
from parserig.serving.environments import vllm_environment
from parserig.serving.launch import executable
from parserig.serving.recipe import Recipe, ServedRecipe
from parserig.serving.weights import is_downloaded


class ParserFacts(Struct):
    model: str
    license: str
    needs: str
    ready: bool
    # The installed revision, what the first run downloads, or why it is not ready.
    status: str


class ModelsResult(Struct):
    parsers: dict[str, ParserFacts]


def _status(recipe: Recipe, settings: Settings) -> str:
    """Raises InputError if it can't run here."""
    if not isinstance(recipe, ServedRecipe):
        return recipe.identity().revision
    serving = recipe.serving
    pool_for(recipe.name, serving, this_machine(settings), settings)
    recipe.prompt_texts()
    if serving.url:
        return f"at {serving.url}"
    has_vllm = executable(serving) if serving.command else vllm_environment(serving.vllm).is_ready
    lacking = {"its weights": is_downloaded(serving.model, serving.revision), f"vLLM {serving.vllm}": has_vllm}
    to_get = " and ".join(name for name, is_here in lacking.items() if not is_here)
    return f"the first run, or `parserig fetch`, downloads {to_get}" if to_get else "all is downloaded"


def models() -> ModelsResult:
    settings, parsers = load_settings(), {}
    for recipe in (find_recipe(name, settings) for name in RECIPES):
        try:
            ready, status = True, _status(recipe, settings)
        except InputError as error:
            ready, status = False, str(error).partition(". ")[0]
        needs = counted(recipe.serving.gpus, "GPU") if isinstance(recipe, ServedRecipe) else "CPU"
        parsers[recipe.name] = ParserFacts(recipe.model, recipe.license, needs, ready, status)
    return ModelsResult(parsers)
