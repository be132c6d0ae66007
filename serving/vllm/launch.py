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
from parserig.serving.vllm.releases import flags_without_nvcc, is_at_least, vllm_environment
from parserig.serving.vllm.sizing import Sizing, size_for

# A reply that runs to its token limit on a full server takes several minutes.
SERVED_SECONDS = 1200
# Tokens in each event of a streamed reply. One each would keep a core busy here, and another in the server.
_STREAM_INTERVAL = 16


class Launch(Struct, frozen=True):
    label: str
    # Up to the flags, some of which depend on the card.
    command: list[str]
    environment: dict[str, str]
    commit: str | None
    start_timeout: float
    log_folder: Path
    # 0 when vllm.command brings the weights.
    weights_bytes: int


def configured(serving: Serving, settings: Settings) -> Serving:
    """With the [vllm] tables applied. Of a repeated flag, vLLM takes the last."""
    shared, own = settings.vllm, settings.vllm.models.get(serving.model, ModelServerSettings())
    command = own.command or shared.command or serving.command
    try:
        words = shlex.split(command) if isinstance(command, str) else command
    except ValueError as error:
        raise InputError(f"{SETTINGS_FILE}: vllm.command: {error}") from error
    folder = weights.weights_folder(serving.model)
    stand_in = weights.users_folder(serving.model, settings)
    local = folder or stand_in
    return replace(
        serving,
        model=str(folder or serving.model),
        folder=str(stand_in) if stand_in else None,
        revision=weights.folder_revision(local) if local else own.revision or serving.revision,
        fallback=None if own.revision else serving.fallback,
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
        return [str(vllm_environment(serving.vllm, serving.packages).make() / "vllm")]
    program, *rest = serving.command
    if not (found := shutil.which(os.path.expanduser(program))):  # noqa: PTH111  (Path drops a leading ./)
        raise InputError(f"{SETTINGS_FILE}: vllm.command names {program!r}, which is no program here; correct it")
    return [str(Path(found).absolute()), *rest]


def request_seconds(serving: Serving, settings: Settings) -> float:
    """What one request for a page may take."""
    return (serving.url and settings.for_endpoint(serving.url).timeout) or settings.page_timeout or SERVED_SECONDS


def serve_flags(serving: Serving, sizing: Sizing | None = None) -> list[str]:
    """The rig's come first, so that the recipe's and the user's override them."""
    ours = [*flags_without_nvcc(serving.vllm, serving.gpus), *(sizing or size_for(serving)).flags()]
    if is_at_least(serving.vllm, 0, 11, 2):
        ours += ["--stream-interval", str(_STREAM_INTERVAL)]
    parallel = ["--tensor-parallel-size", str(serving.gpus)] if serving.gpus > 1 else []
    return [*ours, *serving.flags, *serving.tuning, *parallel]


def prepare_launch(label: str, serving: Serving, store: Store, settings: Settings) -> Launch:
    """Downloads and installs what is missing, once, before any server starts."""
    try:
        folder = weights.pinned_weights(serving, store)
        source, size = [str(folder)], weights.weights_bytes(folder)
    except RigError as error:
        if not serving.command:
            raise
        # A container may bring weights, or a way to the hub, of its own.
        say(f"{error}. Leaving that to vllm.command.")
        revision = store.pinned_commit(serving.model, serving.revision) or serving.revision
        source, size = [serving.model, "--revision", revision], 0
    commit = store.pinned_commit(serving.model, serving.revision)
    command, logs = [*executable(serving), "serve", *source], store.absolute / "logs"
    return Launch(label, command, serving.environment, commit, settings.vllm.start_timeout, logs, size)
