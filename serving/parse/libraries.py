"""Getting a library's environment and weights, once, before any worker starts."""

from dataclasses import dataclass

from msgspec.structs import replace

from parserig.core.store import Store
from parserig.serving.recipe import Library
from parserig.serving.vllm.weights import pinned_weights
from parserig.serving.workers.worker import Setup

_QUIET = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1", "CUDA_VISIBLE_DEVICES": ""}


@dataclass(frozen=True)
class Installed:
    """All that a replica on any node needs to start a library's workers."""

    python: str
    variables: dict[str, str]
    # From hub id to folder.
    weights: dict[str, str]

    def host(self, setup: Setup) -> Setup:
        settings = setup.settings | {"weights": self.weights}
        return replace(setup, python=self.python, variables=self.variables, settings=settings)


def install(library: Library, store: Store) -> Installed:
    """The weights come first, since without them the far longer installation is of no use."""
    weights = {model.model: str(pinned_weights(model, store)) for model in library.models()}
    return Installed(str(library.environment.make() / "python"), _QUIET | dict(library.variables), weights)
