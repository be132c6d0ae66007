"""From a recipe and the user's settings to a command line that any node can run."""

import os
import shlex
import shutil
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from parserig.core.errors import InputError, RigError
from parserig.core.progress import say
from parserig.core.settings import SETTINGS_FILE, ModelServerSettings, Settings
from parserig.core.store import Store
from parserig.serving.chat.urls import ENDPOINT_CONCURRENCY, checked_url
from parserig.serving.recipe import Serving
from parserig.serving.vllm import weights
from parserig.serving.workers.environments import vllm_environment


class Launch(Struct, frozen=True):
    label: str
    # All but the port and the served name.
    command: list[str]
    environment: dict[str, str]
    commit: str | None
    start_timeout: float
    log_folder: Path


def configured(serving: Serving, settings: Settings) -> Serving:
    """With the [vllm] tables applied. Of a repeated flag, vLLM takes the last."""
    shared, own = settings.vllm, settings.vllm.models.get(serving.model, ModelServerSettings())
    command = own.command or shared.command or serving.command
    try:
        words = shlex.split(command) if isinstance(command, str) else command
    except ValueError as error:
        raise InputError(f"{SETTINGS_FILE}: vllm.command: {error}") from error
    folder = weights.weights_folder(serving.model)
    return replace(
        serving,
        model=str(folder or serving.model),
        revision=weights.folder_revision(folder) if folder else own.revision or serving.revision,
        flags=(*serving.flags, *own.flags),
        tuning=(*serving.tuning, *shared.tuning, *own.tuning),
        environment=serving.environment | shared.environment | own.environment,
        vllm=own.version or serving.vllm,
        gpus=own.gpus or serving.gpus,
        concurrency=settings.concurrency or serving.concurrency,
        command=tuple(words),
    )


def at_endpoint(serving: Serving, url: str, settings: Settings) -> Serving:
    url = checked_url(url)
    endpoint = settings.for_endpoint(url)
    return replace(
        serving,
        url=url,
        revision=endpoint.revision or serving.revision,
        changes={name: value for name, value in (("body", endpoint.body), ("omit", endpoint.omit)) if value},
        concurrency=settings.concurrency or serving.concurrency,
    )


def of_endpoint(serving: Serving, url: str, settings: Settings) -> Serving:
    """For MODEL@URL. The rig never serves it, so no version of vLLM belongs in its identity."""
    return at_endpoint(replace(serving, vllm="", flags=(), tuning=(), concurrency=ENDPOINT_CONCURRENCY), url, settings)


def executable(serving: Serving) -> list[str]:
    if not serving.command:
        return [str(vllm_environment(serving.vllm).make() / "vllm")]
    program, *rest = serving.command
    if not (found := shutil.which(os.path.expanduser(program))):  # noqa: PTH111  (Path drops a leading ./)
        raise InputError(f"{SETTINGS_FILE}: vllm.command names {program!r}, which is no program here; correct it")
    return [str(Path(found).absolute()), *rest]


def pinned_weights(serving: Serving, store: Store) -> Path:
    """A store keeps to one commit of a branch, so that no row mixes two."""
    if folder := weights.weights_folder(serving.model):
        return folder
    folder = weights.download(serving.model, store.pinned_commit(serving.model, serving.revision) or serving.revision)
    store.pin_commit(serving.model, serving.revision, folder.name)
    return folder


def _source(serving: Serving, store: Store) -> list[str]:
    try:
        return [str(pinned_weights(serving, store))]
    except RigError as error:
        if not serving.command:
            raise
        # A container may bring weights, or a way to the hub, of its own.
        say(f"{error}. Leaving that to vllm.command.")
        return [serving.model, "--revision", store.pinned_commit(serving.model, serving.revision) or serving.revision]


def serve_flags(serving: Serving) -> list[str]:
    parallel = ["--tensor-parallel-size", str(serving.gpus)] if serving.gpus > 1 else []
    return [*serving.flags, *serving.tuning, *parallel]


def prepare_launch(label: str, serving: Serving, store: Store, settings: Settings) -> Launch:
    """Downloads and installs what is missing, once, before any server starts."""
    source = _source(serving, store)
    commit = store.pinned_commit(serving.model, serving.revision)
    command = [*executable(serving), "serve", *source, *serve_flags(serving)]
    return Launch(label, command, serving.environment, commit, settings.vllm.start_timeout, store.absolute / "logs")
