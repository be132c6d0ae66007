"""Data sets and models on the Hugging Face Hub."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal

from parserig.core.errors import InputError, InstrumentError, RigError

DATASET_PREFIX = "hf://datasets/"


def _failure(name: str, revision: str | None, is_model: bool, error: Exception) -> RigError:
    """The client wraps the hub's answer in errors of its own, about its cache."""
    from huggingface_hub import errors

    cause: BaseException = error
    while cause.__cause__ and not isinstance(cause, errors.HfHubHTTPError):
        cause = cause.__cause__
    status = cause.response.status_code if isinstance(cause, errors.HfHubHTTPError) else None
    folder = (
        "name a folder that holds it under [weights] in parserig.toml" if is_model else "give a folder that holds it"
    )
    if isinstance(cause, errors.GatedRepoError):
        return InputError(
            f"{name} is gated; accept its terms at huggingface.co/{name} and run `hf auth login`, or {folder}"
        )
    if isinstance(cause, errors.RepositoryNotFoundError | errors.HFValidationError):
        return InputError(
            f"{name} is not on the Hugging Face Hub, or not open to you; "
            "check the name, and run `hf auth login` if it is private"
        )
    if status == 404:
        return InputError(
            f"the Hugging Face Hub, or your mirror, has no {name} at {revision or 'main'}; correct that, or {folder}"
        )
    if status in (401, 403):
        refused = f"the Hugging Face Hub, or a mirror or proxy before it, refuses {name} (HTTP {status})"
        return InstrumentError(f"{refused}. Check your token with `hf auth whoami`, or {folder}")
    reason = str(cause).strip().partition("\n")[0]
    return InstrumentError(
        f"can't download {name} from the Hugging Face Hub ({reason}). "
        f"On a node with no internet, first run `parserig fetch` on one that has it; or {folder}"
    )


def _call(function: str, name: str, **options: Any) -> Any:
    """Call the hub's client with telemetry off, and turn its failures into ours."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import huggingface_hub
    from httpx2 import HTTPError, ProxyError
    from huggingface_hub import errors

    download = getattr(huggingface_hub, function)
    try:
        with suppress(ProxyError):
            return download(name, **options)
        # The client turns to its cache after any other fault of the network. Compute nodes often have such a proxy.
        return download(name, **options, local_files_only=True)
    except (OSError, HTTPError, errors.EntryNotFoundError, errors.HFValidationError) as error:
        raise _failure(name, options.get("revision"), "repo_type" not in options, error) from error


def from_hub(function: Literal["hf_hub_download", "snapshot_download"], name: str, **options: Any) -> Path:
    return Path(_call(function, name, **options))


def size_on_hub(name: str, revision: str, ignore_patterns: list[str]) -> int:
    """The bytes that a download would fetch. It fails as the download would."""
    from tqdm import tqdm

    options = {"revision": revision, "ignore_patterns": ignore_patterns, "tqdm_class": partial(tqdm, disable=True)}
    return sum(
        each.file_size for each in _call("snapshot_download", name, dry_run=True, **options) if each.will_download
    )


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
