"""The preflight of a run's parsers and its reader."""

import os
from collections.abc import Sequence

from msgspec.structs import replace

from parserig.core.checks import Check
from parserig.core.store import Store
from parserig.serving.cluster.gpus import find_gpus
from parserig.serving.recipe import Recipe, ServedRecipe, Serving
from parserig.serving.vllm import downloads
from parserig.serving.vllm.preflight import Preflight, failures, require


def preflight(recipes: Sequence[Recipe], reader: Serving | None, store: Store | None) -> dict[str, list[Check]]:
    """By parser, by the reader's model, and under "" what they need together.

    It checks this machine's GPUs, if it has any. Every other node is checked as a server starts there.
    """
    needs = {
        recipe.name: (downloads.of_recipe(recipe, store), recipe.serving if isinstance(recipe, ServedRecipe) else None)
        for recipe in recipes
    }
    if reader:
        needs[reader.model] = downloads.of_server(reader, store), reader
    cards = find_gpus()
    if os.environ.get("RAY_ADDRESS"):
        # Another job may hold them now. Ray would queue ours until they are free.
        cards = [replace(card, used=0) for card in cards]
    asked = Preflight((each for wanted, _ in needs.values() for each in wanted), cards, store)
    return {name: asked.checks(*need) for name, need in needs.items()} | {"": asked.disk_checks()}


def unready(recipes: Sequence[Recipe], reader: Serving | None, store: Store | None) -> dict[str, str]:
    """Why each that can't run can't. Raises if the disk can't hold what the others need."""
    checks = preflight(recipes, reader, store)
    require(checks.pop(""))
    return {name: f"{name} can't run here.\n{failed}" for name, each in checks.items() if (failed := failures(each))}
