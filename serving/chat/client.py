"""The one way to call a model: named alike everywhere, cached by content, with tokens counted."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from parserig.core.errors import InputError, InstrumentError, RigError
from parserig.core.keys import content_key, digest
from parserig.core.origin import Origin
from parserig.core.progress import progress_bar
from parserig.core.records import UNANSWERED, Attempt, ModelIdentity, ReplyRecord, Usage
from parserig.core.settings import Settings
from parserig.core.store import Store
from parserig.serving.chat.remote import Remote
from parserig.serving.chat.request import Backend, IsWanted, Request
from parserig.serving.chat.urls import AT_URL, ENDPOINT_CONCURRENCY
from parserig.serving.cluster.choice import count_gpus, find_cluster
from parserig.serving.recipe import DEFAULT_VLLM, Serving
from parserig.serving.vllm.launch import at_endpoint, configured
from parserig.serving.vllm.weights import hub_commit, weights_folder

_CHAT_FLAGS = (
    # Sampling is ours alone, not the model's own defaults.
    *("--generation-config", "vllm"),
    # Left free, a model may fill its whole reply with white space.
    *("--structured-outputs-config", '{"backend":"guidance","disable_any_whitespace":true}'),
)
_CHAT_TUNING = ("--enable-prefix-caching", "--enable-prompt-tokens-details")


@dataclass
class Replies:
    # In the order of the requests. None where the model could not be reached, or the request was no longer wanted.
    attempts: list[Attempt | None]
    usage: Usage
    fault: str | None


def _endpoint(model: str, url: str, settings: Settings) -> Backend:
    serving = at_endpoint(Serving(model, "", concurrency=ENDPOINT_CONCURRENCY), url, settings)
    identity = ModelIdentity(f"{model}@{serving.url}", "endpoint", serving.revision or None, serving.changes)
    return Remote(identity, serving, settings)


def chat_serving(name: str, settings: Settings, revision: str | None = None, vllm: str = DEFAULT_VLLM) -> Serving:
    return configured(
        Serving(name, revision or "main", _CHAT_FLAGS, _CHAT_TUNING, vllm=vllm, runs_on_cpu=True), settings
    )


def _served(serving: Serving, settings: Settings, is_pinned: bool) -> Backend:
    if not (is_pinned or serving.folder or weights_folder(serving.model)):
        try:
            serving = replace(serving, revision=hub_commit(serving.model, serving.revision))
        except RigError:
            # A container may bring weights of its own.
            if not serving.command:
                raise
    return Remote(ModelIdentity(serving.model, "vllm", serving.revision, serving.in_identity()), serving, settings)


def has_gpu(settings: Settings) -> bool:
    """The cluster's, which the driver's own node may lack."""
    return count_gpus(find_cluster(settings), settings) > 0


def open_backend(
    name: str, settings: Settings, revision: str | None = None, backend: str | None = None, vllm: str = DEFAULT_VLLM
) -> Backend:
    """`name` is MODEL@URL, a hub id or a folder of weights. No model loads or connects until it is asked.

    Weights run on the `backend` that is given; else on vLLM, given a GPU or a vllm.command; else on transformers.
    """
    if named := AT_URL.fullmatch(name):
        return _endpoint(named["model"], named["url"], settings)
    if "@" in name or "://" in name:
        raise InputError("name a model as MODEL@http(s)://HOST/v1, as a hub id, or as a folder")
    serving = chat_serving(name, settings, revision, vllm)
    if backend == "vllm" or (not backend and (serving.command or has_gpu(settings))):
        return _served(serving, settings, is_pinned=serving.revision == revision)
    from parserig.serving.chat.embedded import Embedded

    return Embedded(serving.folder or name, revision)


def local_model(backend: Backend) -> Serving | None:
    """What the rig must have here to run it. None for an endpoint."""
    if isinstance(backend, Remote):
        return None if backend.serving.url else backend.serving
    return Serving(backend.identity.name, backend.identity.revision or "main", vllm="")


def ask(
    backend: Backend,
    requests: Sequence[Request],
    store: Store,
    label: str,
    watch: Callable[[int, Attempt], None] = lambda *_: None,
    is_wanted: IsWanted = lambda _: True,
    answered_before: Sequence[Request] = (),
) -> Replies:
    """Send what the store has no reply to, each distinct request once, and store each reply as it comes.

    `watch` sees each reply with its request's index, the stored ones first.
    `answered_before` are further requests like these, which the model has answered.
    """
    model_key = content_key(backend.identity).encode()
    # Not sorted: the order of a schema's properties is the order in which they are answered.
    keys = [digest(model_key + msgspec.json.encode(request, enc_hook=lambda image: image.name)) for request in requests]
    distinct = dict(zip(keys, requests, strict=True))
    known = {key: record.attempt for key in distinct if (record := store.reply(key))}
    answered = {key: attempt for key, attempt in known.items() if attempt.finish_reason != UNANSWERED}
    if isinstance(backend, Remote) and backend.retries_unanswered:
        known = dict(answered)
    indexes = defaultdict(list)
    for index, key in enumerate(keys):
        indexes[key].append(index)
        if key in known:
            watch(index, known[key])

    def wanted(key: str) -> bool:
        return any(map(is_wanted, indexes[key]))

    missing = [key for key in distinct if key not in known and wanted(key)]
    usage, fault = Usage(), None

    if missing:
        with progress_bar(label, len(missing), "request") as bar:

            def keep(index: int, attempt: Attempt, origin: Origin) -> None:
                # An empty reply is a server's doing, such as a short context, and it may be mended by the next run.
                may_change = not attempt.raw.strip() and backend.identity.backend == "endpoint"
                key = missing[index]
                if attempt.finish_reason == UNANSWERED or (not may_change and distinct[key].accepts(attempt)):
                    store.put_reply(key, ReplyRecord(backend.identity, attempt, origin))
                known[key] = attempt
                for each in indexes[key]:
                    watch(each, attempt)
                bar.update()

            try:
                backend.answer(
                    [distinct[key] for key in missing],
                    keep,
                    store,
                    lambda index: wanted(missing[index]),
                    [*answered_before, *(distinct[key] for key in answered)],
                )
            except InstrumentError as error:
                fault = str(error)

    usage.requests, usage.sent_now = len(known), sum(key in known for key in missing)
    for attempt in known.values():
        usage.input_tokens += attempt.input_tokens
        usage.cached_tokens += attempt.cached_tokens
        usage.output_tokens += attempt.output_tokens
        usage.seconds += attempt.seconds
    return Replies([known.get(key) for key in keys], usage, fault)
