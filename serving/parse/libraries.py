"""Getting a library's environment and weights, once, before any worker starts."""

from dataclasses import dataclass

from msgspec.structs import replace

from parserig.core.store import Store
from parserig.serving.recipe import Library, Serving
from parserig.serving.vllm.launch import pinned_weights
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
    weights = {name: str(pinned_weights(Serving(name, revision), store)) for name, revision in library.weights.items()}
    return Installed(str(library.environment.make() / "python"), _QUIET | dict(library.variables), weights)


def _is_cached(name: str, revision: str) -> bool:
    """`weights.is_downloaded` looks for the files that vLLM loads, which these repositories don't hold."""
    from huggingface_hub import snapshot_download

    try:
        return bool(snapshot_download(name, revision=revision, allow_patterns="*.json", local_files_only=True))
    except OSError:
        return False


def lacking(library: Library) -> list[str]:
    """What the first run has to download. Looks only."""
    here = {
        f"the {library.environment.name} environment": library.environment.is_ready,
        "its library's weights": all(_is_cached(*each) for each in library.weights.items()),
    }
    return [name for name, is_here in here.items() if not is_here]
