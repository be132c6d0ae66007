"""A reader's or judge's requests as a job for the dispatcher."""

import re
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from parserig.core.errors import InstrumentError
from parserig.core.origin import Origin
from parserig.core.records import Attempt
from parserig.core.settings import Settings
from parserig.core.store import Store
from parserig.serving.chat.request import IsWanted, Keep, Request, chat_messages
from parserig.serving.chat.runaway import looks_corrupt
from parserig.serving.cluster.choice import find_cluster, pool_for
from parserig.serving.cluster.dispatcher import run_jobs
from parserig.serving.cluster.jobs import Job, Replica, Resources
from parserig.serving.cluster.local import LocalCluster
from parserig.serving.recipe import Serving
from parserig.serving.vllm.launch import SERVED_SECONDS
from parserig.serving.vllm.served_model import Route, ServedModel, unanswered

ENDPOINT_SECONDS = 300
# A large reader takes minutes to start, in which one that runs answers about so many.
REQUESTS_WORTH_A_SERVER = 1000
TRIES_FOR_A_USABLE_REPLY = 3
# At temperature 0, the same words would get the same reply.
_REMINDER = "\n\nKeep the reply short, and give it in exactly the form that was asked for."
_COSTS = ("seconds", "input_tokens", "cached_tokens", "output_tokens")
_CANARY = Request("Answer briefly.", "The gate is green.", "What colour is the gate?", max_tokens=16)


class _ChatReplica(Replica):
    def __init__(self, route: Route, extras: Mapping[str, Any], resources: Resources) -> None:
        self._model, self._extras = ServedModel(route, resources, self._garbage), extras
        self._is_ours = not route.serving.url

    def _complete(self, request: Request, timeout: float | None = None) -> Attempt:
        body = {"messages": chat_messages(request), "temperature": 0, "max_tokens": request.max_tokens, **self._extras}
        if request.schema is not None:
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "answer", "schema": request.schema},
            }
        return self._model.complete(body, timeout)

    def _garbage(self, timeout: float | None) -> str | None:
        """Only a broken server fails this, and of an endpoint we ask only that it answers.

        How good the model is shows in the ceiling row.
        """
        reply = self._complete(_CANARY, timeout).raw
        is_sound = not self._is_ours or re.search(r"[A-Za-z]{2}", reply)
        return None if is_sound else f"answered a simple question with {reply!r}"

    def window(self) -> int:
        return self._model.sizing.window

    def start(self) -> Origin:
        return self._model.start()

    def check(self, witness: Request | None = None) -> None:
        self._model.check()
        if witness:
            self._model.check_with(lambda: self._complete(witness))

    def perform(self, request: Request | None) -> tuple[Attempt, Origin] | None:
        if request is None:
            return None
        self._model.wait_until_ready()
        attempt = self._complete(request)
        for retry in range(1, TRIES_FOR_A_USABLE_REPLY):
            if attempt.finish_reason == "too_long" or request.accepts(attempt):
                break
            again = self._complete(replace(request, prompt=request.prompt + _REMINDER * retry))
            attempt = replace(again, **{cost: getattr(attempt, cost) + getattr(again, cost) for cost in _COSTS})
        if self._is_ours and looks_corrupt(attempt.raw):
            self._model.check()
        return attempt, self._model.origin()

    def close(self) -> None:
        self._model.close()


class _WhileWanted(Sequence[Any]):
    """The dispatcher takes each task as it deals it, so a request can be dropped without restarting a server."""

    def __init__(self, requests: Sequence[Request], is_wanted: IsWanted) -> None:
        self._requests, self._is_wanted = requests, is_wanted

    def __len__(self) -> int:
        return len(self._requests)

    def __getitem__(self, index: Any) -> Any:
        request = self._requests[index]
        return request if self._is_wanted(index) else None


def _document_of(request: Request | None) -> Hashable:
    return request and (request.document, request.images)


def send_all(
    name: str,
    serving: Serving,
    requests: Sequence[Request],
    keep: Keep,
    is_wanted: IsWanted,
    store: Store,
    settings: Settings,
    answered_before: Sequence[Request],
) -> None:
    cluster = LocalCluster() if serving.url else find_cluster(settings)
    pool = pool_for(name, serving, cluster, settings)
    route = Route.to(name, serving, ENDPOINT_SECONDS if serving.url else SERVED_SECONDS, store, settings)
    timeout = route.endpoint.timeout or route.timeout
    extras = {} if serving.url else {"chat_template_kwargs": {"enable_thinking": False}}
    job = Job(
        name,
        partial(_ChatReplica, route, extras),
        _WhileWanted(requests, is_wanted),
        lambda index, result: keep(index, *result) if result else None,
        pool,
        takes=serving.gpus if pool == "gpu" else 1,
        window=route.window,
        worth=REQUESTS_WORTH_A_SERVER,
        is_checked=not serving.url,
        keep_failure=lambda index, error, origin: keep(index, unanswered(error, timeout), origin),
        done_before=answered_before,
        # One server computes a document's prefix for all its questions.
        affinity=_document_of,
        document_of=_document_of,
    )
    run_jobs([job], cluster, settings)
    if job.fault:
        raise InstrumentError(job.fault)
