"""`parserig models`: the parsers, and whether each is ready here."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from parserig.core.errors import InputError, RigError, counted, some_of
from parserig.core.keys import digest
from parserig.core.settings import Settings, load_settings
from parserig.core.store import Store
from parserig.models.fetched_prompt import Fetched
from parserig.models.registry import find_recipe, parser_names
from parserig.serving.cluster.choice import pool_for, this_machine
from parserig.serving.cluster.gpus import find_gpus
from parserig.serving.recipe import Imported, Recipe, ServedRecipe
from parserig.serving.vllm import downloads, weights
from parserig.serving.vllm.launch import executable, serve_flags
from parserig.serving.vllm.preflight import node_checks, require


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
    # The installed revision, or why it is not ready.
    status: str
    # Of a served parser.
    revision: str | None = None
    vllm: str | None = None
    # Only for a parser that is asked for by name.
    recipe: RecipeFacts | None = None


class ModelsResult(Struct):
    parsers: dict[str, ParserFacts]


def _status(recipe: Recipe, settings: Settings, store: Store | None) -> str:
    """Raises RigError unless it can run here with what is here. Listing downloads nothing."""
    needed = downloads.of_recipe(recipe, store)
    status = "all is downloaded" if needed else recipe.identity().revision
    if isinstance(recipe, ServedRecipe):
        serving = recipe.serving
        pool_for(recipe.name, serving, this_machine(settings), settings)
        if serving.url:
            status = f"at {serving.url}"
        else:
            folder = weights.downloaded(serving, store)
            require(node_checks(serving, find_gpus(), weights.weights_bytes(folder) if folder else 0))
            if serving.command:
                executable(serving)
                status = status if folder else "its weights are left to vllm.command"
        prompts = [each for each in recipe.prompts.values() if isinstance(each, Fetched)]
        needed += [downloads.of_environment("its prompt", each.environment) for each in prompts]
    if missing := [each.name for each in needed if not (each.is_optional or each.is_here())]:
        raise InputError(f"run `parserig fetch {recipe.name}` for {some_of(missing, 3)}")
    if isinstance(recipe, ServedRecipe):
        recipe.prompt_texts()
    return status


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
        facts.flags = serve_flags(serving) if serving.is_vllm else []
    return facts


def _facts(recipe: Recipe, settings: Settings, details: RecipeFacts | None = None) -> ParserFacts:
    try:
        ready, status = True, _status(recipe, settings, Store.if_any(Path(settings.out)))
    except RigError as error:
        ready, status = False, str(error).partition(". ")[0].replace("\n", "; ")
    facts = ParserFacts(recipe.model, recipe.license, "CPU", ready, status, recipe=details)
    if isinstance(recipe, ServedRecipe):
        serving = recipe.serving
        facts.needs = "an endpoint" if serving.url else counted(serving.gpus, "GPU")
        facts.revision, facts.vllm = serving.revision, serving.vllm or None
    return facts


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
