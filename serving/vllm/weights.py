"""A model's weights: a folder, or a commit on the hub."""

from pathlib import Path

from parserig.core.errors import InputError
from parserig.core.hub import from_hub
from parserig.core.keys import content_key

# Repositories also hold the same weights for other runtimes.
_OTHER_RUNTIMES = ["onnx/*", "original/*", "runs/*", "*.onnx", "*.gguf", "*.h5", "*.msgpack", "*.tflite", "*.ot"]


def weights_folder(name: str) -> Path | None:
    """None for a hub id."""
    if Path(name, "config.json").is_file():
        return Path(name).resolve()
    if name.count("/") != 1 or name.startswith((".", "/")):
        raise InputError(
            f"{name!r} names no model; give a hub id (OWNER/NAME), a folder with config.json, MODEL@URL or none"
        )
    return None


def folder_revision(folder: Path) -> str:
    """Hashing gigabytes on each run is too slow, so the files' sizes and times stand for their content."""
    files = sorted(path for path in folder.iterdir() if path.is_file())
    return content_key([(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files])


def hub_commit(name: str, revision: str = "main") -> str:
    # The hub's cache names each snapshot folder by its commit.
    return from_hub("hf_hub_download", name, filename="config.json", revision=revision).parent.name


def download(name: str, revision: str | None) -> Path:
    """The folder of weights, downloaded if need be."""
    if folder := weights_folder(name):
        return folder
    return from_hub("snapshot_download", name, revision=revision, ignore_patterns=_OTHER_RUNTIMES)


def is_downloaded(name: str, revision: str) -> bool:
    if weights_folder(name):
        return True
    from huggingface_hub import snapshot_download

    try:
        folder = snapshot_download(name, revision=revision, ignore_patterns=_OTHER_RUNTIMES, local_files_only=True)
    except OSError:
        return False
    return any(path.suffix in (".safetensors", ".bin") for path in Path(folder).iterdir())
