"""Parsers by name. A recipe's module loads only when it is chosen."""

import pkgutil

from parserig.core.errors import InputError, suggest
from parserig.serving.recipe import LibraryRecipe

RECIPES = {
    "pymupdf": "parserig.models.pymupdf_layout:RECIPE",
    "rapidocr": "parserig.models.rapid_ocr:RECIPE",
}


def find_recipe(name: str) -> LibraryRecipe:
    if name not in RECIPES:
        raise InputError(f"unknown parser {name!r}; {suggest(name, RECIPES)}")
    recipe: LibraryRecipe = pkgutil.resolve_name(RECIPES[name])
    return recipe
