"""Parsers by name. A recipe's module loads only when it is chosen."""

import pkgutil
from dataclasses import replace

import msgspec

from parserig.core.errors import InputError, suggest
from parserig.core.settings import Settings
from parserig.serving.launch import at_endpoint, configured
from parserig.serving.recipe import LibraryRecipe, Recipe
from parserig.serving.urls import AT_URL, ENDPOINT_CONCURRENCY, checked_url

RECIPES = {
    "pymupdf": "parserig.models.pymupdf_layout:RECIPE",
    "rapidocr": "parserig.models.rapid_ocr:RECIPE",
    "granite-docling": "parserig.models.granite_docling:RECIPE",
    "chandra-2": "parserig.models.chandra:RECIPE",
    "docling": "parserig.models.docling_pipeline:RECIPE",
    "paddleocr-vl": "parserig.models.paddleocr_vl:RECIPE",
    "paddle-v3": "parserig.models.paddle_v3:RECIPE",
}


def _general_vlm(model: str, url: str, settings: Settings) -> Recipe:
    from parserig.models.general_vlm import recipe_for

    url = checked_url(url)
    recipe = recipe_for(f"{model}@{url}", model, url)
    # The rig does not serve it, so no version of vLLM belongs in its identity.
    serving = msgspec.structs.replace(recipe.serving, vllm="", concurrency=ENDPOINT_CONCURRENCY)
    return replace(recipe, serving=at_endpoint(serving, url, settings))


def find_recipe(name: str, settings: Settings) -> Recipe:
    """With the user's settings for its server applied."""
    if named := AT_URL.fullmatch(name):
        return _general_vlm(named["model"], named["url"], settings)
    if name not in RECIPES:
        raise InputError(f"unknown parser {name!r}; {suggest(name, RECIPES)}")
    recipe: Recipe = pkgutil.resolve_name(RECIPES[name])
    if isinstance(recipe, LibraryRecipe):
        return recipe
    serving = configured(recipe.serving, settings)
    return replace(recipe, serving=at_endpoint(serving, settings.endpoint, settings) if settings.endpoint else serving)
