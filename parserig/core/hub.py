"""Data sets and models on the Hugging Face Hub."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from parserig.core.errors import InputError, InstrumentError

DATASET_PREFIX = "hf://datasets/"


@contextmanager
def hub_access(name: str) -> Iterator[None]:
    """Turn the hub's failures into ours. Import huggingface_hub inside, where telemetry is off."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import errors

    try:
        yield
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError, errors.HFValidationError) as error:
        raise InputError(
            f"{name} is not on the Hugging Face Hub, or not open to you; "
            "check the name, and run `hf auth login` if it is private or gated"
        ) from error
    except (OSError, errors.EntryNotFoundError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise InstrumentError(
            f"can't download {name} from the Hugging Face Hub ({reason}). "
            "Check the name and the network, or give a folder that holds it"
        ) from error


def local_dataset(source: str, realdocbench: str) -> Path:
    """A local path as it is; else `realdocbench`, its hub id or `hf://datasets/OWNER/NAME[@REVISION]`.

    Other names never go to the hub: they are more likely mistyped paths.
    """
    if Path(source).exists():
        return Path(source)
    name, _, revision = source.removeprefix(DATASET_PREFIX).partition("@")
    if name.lower() in ("realdocbench", realdocbench.lower()):
        name = realdocbench
    elif not source.startswith(DATASET_PREFIX):
        raise InputError(f"{source}: no such file or folder; give a path, `realdocbench` or {DATASET_PREFIX}OWNER/NAME")
    with hub_access(name):
        from huggingface_hub import snapshot_download

        return Path(snapshot_download(name, repo_type="dataset", revision=revision or None))
