"""A model's weights: a folder, or a commit on the hub."""

from contextlib import suppress
from pathlib import Path

from parserig.core.errors import InputError, RigError
from parserig.core.hub import from_hub, size_on_hub
from parserig.core.keys import content_key
from parserig.core.progress import say
from parserig.core.settings import SETTINGS_FILE, Settings
from parserig.core.store import Store
from parserig.serving.recipe import Serving

# Repositories also hold the same weights for other runtimes.
_OTHER_RUNTIMES = ["onnx/*", "original/*", "runs/*", "*.onnx", "*.gguf", "*.h5", "*.msgpack", "*.tflite", "*.ot"]
_WEIGHT_FILES = (".safetensors", ".bin", ".pdiparams")


def weights_folder(name: str) -> Path | None:
    """None for a hub id."""
    if Path(name, "config.json").is_file():
        return Path(name).resolve()
    if name.count("/") != 1 or name.startswith((".", "/")):
        raise InputError(
            f"{name!r} names no model; give a hub id (OWNER/NAME), a folder with config.json, MODEL@URL or none"
        )
    return None


def users_folder(name: str, settings: Settings) -> Path | None:
    """The folder that the [weights] table gives for a hub id."""
    if name not in settings.weights:
        return None
    folder = Path(settings.weights[name]).expanduser()
    if not (folder.is_dir() and any(folder.iterdir())):
        raise InputError(f'{SETTINGS_FILE}: weights."{name}": {folder} is no folder of weights; correct it')
    return folder.resolve()


def folder_revision(folder: Path) -> str:
    """Hashing gigabytes on each run is too slow, so the files' sizes and times stand for their content."""
    files = sorted(path for path in folder.iterdir() if path.is_file())
    # Some libraries keep all their weights in folders below.
    if not any(path.suffix in _WEIGHT_FILES for path in files):
        files = sorted(path for path in folder.rglob("*") if path.is_file())
    return content_key([(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files])


def weights_bytes(folder: Path) -> int:
    """Of one format, since a folder may hold the same weights in two."""
    return max(sum(path.stat().st_size for path in folder.glob(f"*{suffix}")) for suffix in _WEIGHT_FILES)


def hub_commit(name: str, revision: str = "main") -> str:
    # The hub's cache names each snapshot folder by its commit.
    return from_hub("hf_hub_download", name, filename="config.json", revision=revision).parent.name


def download(name: str, revision: str | None) -> Path:
    """The folder of weights, downloaded if need be."""
    if folder := weights_folder(name):
        return folder
    return from_hub("snapshot_download", name, revision=revision, ignore_patterns=_OTHER_RUNTIMES)


def _revisions(serving: Serving, store: Store | None) -> list[str]:
    """In the order to try. A store keeps to one commit, so that no row mixes two."""
    pinned = store and store.pinned_commit(serving.model, serving.revision)
    return [pinned] if pinned else [serving.revision, *filter(None, [serving.fallback])]


def _own_folder(serving: Serving) -> Path | None:
    return Path(serving.folder) if serving.folder else weights_folder(serving.model)


def downloaded(serving: Serving, store: Store | None) -> Path | None:
    """The folder, if all of it is here. Looks only."""
    if folder := _own_folder(serving):
        return folder
    from huggingface_hub import snapshot_download

    for revision in _revisions(serving, store):
        with suppress(OSError):
            found = snapshot_download(
                serving.model, revision=revision, ignore_patterns=_OTHER_RUNTIMES, local_files_only=True
            )
            # Asking for a commit leaves its config.json behind, and nothing else.
            if any(path.suffix in _WEIGHT_FILES for path in Path(found).rglob("*")):
                return Path(found)
    return None


def download_size(serving: Serving, store: Store | None) -> int:
    """Asks the hub, and raises if it would not give them."""
    first, *others = _revisions(serving, store)
    try:
        return size_on_hub(serving.model, first, _OTHER_RUNTIMES)
    except RigError:
        for revision in others:
            with suppress(RigError):
                return size_on_hub(serving.model, revision, _OTHER_RUNTIMES)
        raise


def pinned_weights(serving: Serving, store: Store) -> Path:
    """The folder, downloaded if need be. The store remembers its commit."""
    if folder := _own_folder(serving):
        return folder
    first, *others = _revisions(serving, store)
    try:
        folder = download(serving.model, first)
    except RigError as error:
        try:
            folder = download(serving.model, others[0]) if others else None
        except RigError:
            folder = None
        if not folder:
            raise error from None
        say(f"{serving.model}: the commit {first} can't be had here, so this store uses {others[0]}, at {folder.name}.")
    store.pin_commit(serving.model, serving.revision, folder.name)
    return folder
