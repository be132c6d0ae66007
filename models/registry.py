"""Parsers by name: the rig's, those of installed packages, and those of parserig.toml.

A recipe's module loads only when it is chosen.
"""

import pkgutil
import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from parserig.core.errors import InputError, suggest
from parserig.core.settings import SETTINGS_FILE, RecipeSettings, Settings
from parserig.serving.chat.urls import AT_URL, checked_url
from parserig.serving.recipe import LibraryRecipe, Recipe
from parserig.serving.vllm.launch import at_endpoint, configured, of_endpoint
from parserig.serving.vllm.weights import folder_revision, users_folder

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

RECIPES = {
    "pymupdf": "parserig.models.pymupdf_layout:RECIPE",
    "rapidocr": "parserig.models.rapid_ocr:RECIPE",
    "granite-docling": "parserig.models.granite_docling:RECIPE",
    "chandra-2": "parserig.models.chandra:RECIPE",
    "docling": "parserig.models.docling_pipeline:RECIPE",
    "paddleocr-vl": "parserig.models.paddleocr_vl:RECIPE",
    "paddle-v3": "parserig.models.paddle_v3:RECIPE",
    "olmocr-2": "parserig.models.olmocr:RECIPE",
    "dots-ocr": "parserig.models.dots_ocr:SINGLE_SHOT",
    "dots-ocr-2stage": "parserig.models.dots_ocr:TWO_STAGE",
    "nanonets-ocr-s": "parserig.models.nanonets:RECIPE",
    "nemotron-nano-v2-vl": "parserig.models.nemotron:RECIPE",
}
ENTRY_POINTS = "parserig.parsers"


def _installed() -> dict[str, "EntryPoint"]:
    from importlib.metadata import entry_points  # slow, and the rig's own parsers have no use for it

    return {point.name: point for point in entry_points(group=ENTRY_POINTS)}


def parser_names(settings: Settings) -> list[str]:
    return list(dict.fromkeys([*RECIPES, *_installed(), *settings.recipes]))


def _from_package(point: "EntryPoint") -> Recipe:
    try:
        found = point.load()
    except Exception as error:
        raise InputError(f"the parser {point.name!r} can't be loaded from {point.value}: {error!r}") from error
    if isinstance(found, Recipe):
        return replace(found, name=point.name)
    from parserig.models.own.programs import program_recipe

    version = point.dist.version if point.dist else None
    return program_recipe(point.name, RecipeSettings(python=point.value, revision=version))


def _as_published(name: str, settings: Settings) -> Recipe:
    if name in RECIPES:
        recipe: Recipe = pkgutil.resolve_name(RECIPES[name])
        return recipe
    if point := _installed().get(name):
        return _from_package(point)
    raise InputError(f"unknown parser {name!r}; {suggest(name, parser_names(settings))}")


def _own(name: str, own: RecipeSettings, settings: Settings) -> Recipe:
    from parserig.models.general_vlm import own_model
    from parserig.models.own.programs import program_recipe
    from parserig.models.own.variants import variant

    if name in RECIPES or name in _installed():
        raise InputError(f'that name is taken; choose another, and set base = "{name}"')
    if not re.fullmatch(r"[A-Za-z0-9][\w.+-]*", name):
        raise InputError("a name may hold only letters, digits and . _ + -")
    if own.command is not None or own.python is not None:
        return program_recipe(name, own)
    if own.base in settings.recipes:
        raise InputError(f"its base {own.base!r} is another of these tables; name a published parser")
    if own.base:
        return variant(name, _as_published(own.base, settings), own, settings)
    if own.model:
        return variant(name, own_model(own.model), own, settings)
    raise InputError("give it a base, a model, a command or a python function")


def _general_vlm(model: str, url: str, settings: Settings) -> Recipe:
    from parserig.models.general_vlm import recipe_for

    url = checked_url(url)
    recipe = recipe_for(f"{model}@{url}", model, url)
    return replace(recipe, serving=of_endpoint(recipe.serving, url, settings))


def _with_users_weights(recipe: Recipe, settings: Settings) -> Recipe:
    library = recipe.library
    folders = {
        name: folder for name in (library.weights if library else ()) if (folder := users_folder(name, settings))
    }
    if not (library and folders):
        return recipe
    revisions = {**library.weights, **{name: folder_revision(folder) for name, folder in folders.items()}}
    changed: Any = replace(library, weights=revisions, folders={name: str(folder) for name, folder in folders.items()})
    return replace(recipe, library=changed)


def find_recipe(name: str, settings: Settings) -> Recipe:
    """With the user's settings for its server applied."""
    if named := AT_URL.fullmatch(name):
        return _general_vlm(named["model"], named["url"], settings)
    if name in settings.recipes:
        try:
            recipe = _own(name, settings.recipes[name], settings)
        except InputError as error:
            raise InputError(f"{SETTINGS_FILE}: recipes.{name}: {error}") from error
    elif not isinstance(recipe := _as_published(name, settings), LibraryRecipe):
        recipe = replace(recipe, serving=configured(recipe.serving, settings))
    recipe = _with_users_weights(recipe, settings)
    if isinstance(recipe, LibraryRecipe) or recipe.serving.url or not settings.endpoint:
        return recipe
    return replace(recipe, serving=at_endpoint(recipe.serving, settings.endpoint, settings))
