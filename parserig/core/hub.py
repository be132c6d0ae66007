"""Data sets and models on the Hugging Face Hub."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from parserig.core.errors import InputError, InstrumentError

DATASET_PREFIX = "hf://datasets/"


def from_hub(function: Literal["hf_hub_download", "snapshot_download"], name: str, **options: Any) -> Path:
    """Call the hub's client with telemetry off, and turn its failures into ours."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import huggingface_hub
    from httpx2 import HTTPError, ProxyError
    from huggingface_hub import errors

    download = getattr(huggingface_hub, function)
    try:
        with suppress(ProxyError):
            return Path(download(name, **options))
        # The client turns to its cache after any other fault of the network. Compute nodes often have such a proxy.
        return Path(download(name, **options, local_files_only=True))
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError, errors.HFValidationError) as error:
        raise InputError(
            f"{name} is not on the Hugging Face Hub, or not open to you; "
            "check the name, and run `hf auth login` if it is private or gated"
        ) from error
    except (OSError, HTTPError, errors.EntryNotFoundError) as error:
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
    return from_hub("snapshot_download", name, repo_type="dataset", revision=revision or None)
