"""`parserig models`: the parsers, and whether each is ready here."""

from typing import Any

from msgspec import Struct

from parserig.core.errors import InputError, RigError, counted
from parserig.core.keys import digest
from parserig.core.settings import Settings, load_settings
from parserig.models.fetched_prompt import Fetched
from parserig.models.registry import find_recipe, parser_names
from parserig.serving.cluster.choice import pool_for, this_machine
from parserig.serving.parse.libraries import lacking
from parserig.serving.recipe import Imported, Recipe, ServedRecipe
from parserig.serving.vllm.launch import executable, serve_flags
from parserig.serving.vllm.weights import is_downloaded
from parserig.serving.workers.environments import vllm_environment


class PromptFacts(Struct):
    source: str
    sha256: str
    text: str | None
    # Why there is no text.
    trouble: str | None = None


class RecipeFacts(Struct):
    settings: dict[str, Any]
    # From the parser's labels to the nine classes.
    labels: dict[str, str]
    prompts: dict[str, PromptFacts] = {}
    revision: str | None = None
    vllm: str | None = None
    flags: list[str] = []
    endpoint: str | None = None


class ParserFacts(Struct, omit_defaults=True):
    model: str
    license: str
    needs: str
    ready: bool
    # The installed revision, what the first run downloads, or why it is not ready.
    status: str
    # Only for a parser that is asked for by name.
    recipe: RecipeFacts | None = None


class ModelsResult(Struct):
    parsers: dict[str, ParserFacts]


def _downloads(names: list[str]) -> str:
    return f"the first run, or `parserig fetch`, downloads {' and '.join(names)}" if names else "all is downloaded"


def _status(recipe: Recipe, settings: Settings) -> str:
    """Raises InputError if it can't run here."""
    of_library = lacking(recipe.library) if recipe.library else []
    if not isinstance(recipe, ServedRecipe):
        return _downloads(of_library) if of_library else recipe.identity().revision
    serving = recipe.serving
    pool_for(recipe.name, serving, this_machine(settings), settings)
    # Listing downloads nothing.
    unfetched = [
        each for each in recipe.prompts.values() if isinstance(each, Fetched) and not each.environment.is_ready
    ]
    if not unfetched:
        recipe.prompt_texts()
    if serving.url:
        return f"at {serving.url}"
    has_vllm = executable(serving) if serving.command else vllm_environment(serving.vllm).is_ready
    here = {"its weights": is_downloaded(serving.model, serving.revision), f"vLLM {serving.vllm}": has_vllm}
    here["its prompt"] = not unfetched
    return _downloads([*(name for name, is_here in here.items() if not is_here), *of_library])


def _prompt_facts(prompt: str | Imported) -> PromptFacts:
    if isinstance(prompt, str):
        return PromptFacts("the recipe", digest(prompt.encode()), prompt)
    source = f"{prompt.source} in {prompt.package}"
    try:
        return PromptFacts(source, prompt.sha256, prompt.text())
    except RigError as error:
        return PromptFacts(source, prompt.sha256, None, str(error))


def _recipe_facts(recipe: Recipe) -> RecipeFacts:
    facts = RecipeFacts(dict(recipe.settings), dict(recipe.labels))
    if isinstance(recipe, ServedRecipe):
        serving = recipe.serving
        facts.prompts = {name: _prompt_facts(prompt) for name, prompt in recipe.prompts.items()}
        facts.revision, facts.vllm, facts.endpoint = serving.revision, serving.vllm or None, serving.url
        facts.flags = serve_flags(serving)
    return facts


def _facts(recipe: Recipe, settings: Settings, details: RecipeFacts | None = None) -> ParserFacts:
    try:
        ready, status = True, _status(recipe, settings)
    except InputError as error:
        ready, status = False, str(error).partition(". ")[0]
    needs = "CPU"
    if isinstance(recipe, ServedRecipe):
        needs = "an endpoint" if recipe.serving.url else counted(recipe.serving.gpus, "GPU")
    return ParserFacts(recipe.model, recipe.license, needs, ready, status, details)


def names() -> list[str]:
    return parser_names(load_settings())


def models(name: str | None = None) -> ModelsResult:
    """All parsers, or the named one with its recipe."""
    settings, parsers = load_settings(), {}
    if name is not None:
        recipe = find_recipe(name, settings)
        return ModelsResult({recipe.name: _facts(recipe, settings, _recipe_facts(recipe))})
    for each in parser_names(settings):
        try:
            parsers[each] = _facts(find_recipe(each, settings), settings)
        except InputError as error:
            parsers[each] = ParserFacts("", "", "", False, str(error))
    return ModelsResult(parsers)
