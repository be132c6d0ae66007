"""`parserig models`: the parsers, and whether each is ready here."""

from msgspec import Struct

from parserig.core.errors import InputError
from parserig.models.registry import RECIPES, find_recipe


class ParserFacts(Struct):
    model: str
    license: str
    needs: str
    ready: bool
    # The installed revision, or why it is not ready.
    status: str


class ModelsResult(Struct):
    parsers: dict[str, ParserFacts]


def models() -> ModelsResult:
    parsers = {}
    for recipe in map(find_recipe, RECIPES):
        try:
            ready, status = True, recipe.identity().revision
        except InputError as error:
            ready, status = False, str(error)
        parsers[recipe.name] = ParserFacts(recipe.model, recipe.license, "CPU", ready, status)
    return ModelsResult(parsers)
