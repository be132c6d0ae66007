"""The weights and environments that a run needs, as `fetch`, `models` and the preflight all see them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from parserig.core.store import Store
from parserig.serving.recipe import Recipe, ServedRecipe, Serving
from parserig.serving.vllm import weights
from parserig.serving.vllm.releases import vllm_environment
from parserig.serving.workers.environments import Environment


@dataclass(frozen=True)
class Download:
    name: str
    # Looks only.
    is_here: Callable[[], bool]
    # Asks its source how many bytes it takes, and raises if that would not give it.
    size: Callable[[], int]
    get: Callable[[Store], Path]
    # Where it goes.
    folder: Path
    # A container may bring its own.
    is_optional: bool = False


def _of_weights(serving: Serving, store: Store | None) -> Download:
    from huggingface_hub.constants import HF_HUB_CACHE

    return Download(
        f"weights of {serving.model}",
        lambda: weights.downloaded(serving, store) is not None,
        lambda: weights.download_size(serving, store),
        lambda into: weights.pinned_weights(serving, into),
        Path(HF_HUB_CACHE),
        is_optional=bool(serving.command),
    )


def of_environment(name: str, environment: Environment) -> Download:
    return Download(
        name, lambda: environment.is_ready, environment.download_size, lambda _: environment.make(), environment.folder
    )


def of_server(serving: Serving, store: Store | None) -> list[Download]:
    if serving.url:
        return []
    if serving.command or not serving.is_vllm:
        return [_of_weights(serving, store)]
    name = " with ".join([f"vLLM {serving.vllm}", *filter(None, [", ".join(serving.packages)])])
    return [_of_weights(serving, store), of_environment(name, vllm_environment(serving.vllm, serving.packages))]


def of_recipe(recipe: Recipe, store: Store | None) -> list[Download]:
    """Weights come before environments, since without them the far longer installation is of no use."""
    needed = of_server(recipe.serving, store) if isinstance(recipe, ServedRecipe) else []
    if library := recipe.library:
        needed += [_of_weights(model, store) for model in library.models()]
        needed.append(of_environment(f"{library.environment.name} environment", library.environment))
    return needed
