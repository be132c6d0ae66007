"""A replica's model: on a server that it owns, or at an endpoint that the user named."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from parserig.core.errors import InstrumentError
from parserig.core.origin import Origin, ServerFacts, origin_now
from parserig.core.progress import say
from parserig.core.records import UNANSWERED, Attempt
from parserig.core.settings import EndpointSettings, Settings
from parserig.core.store import Store
from parserig.serving.chat.completions import StopEarly
from parserig.serving.chat.connection import Connection, Refused
from parserig.serving.cluster.gpus import find_gpus
from parserig.serving.cluster.jobs import (
    CanaryFailed,
    ReplicaLost,
    Resources,
    ServerCrashed,
    StartFailed,
    TimedOut,
    TransientError,
)
from parserig.serving.recipe import Serving
from parserig.serving.vllm.launch import Launch, prepare_launch, serve_flags
from parserig.serving.vllm.preflight import failures, node_checks
from parserig.serving.vllm.server import VllmServer
from parserig.serving.vllm.sizing import BASE_CARD_GIB, largest_size, size_for

# However short the time for a page, a server of our own gets this long for the canary.
_LEAST_CANARY_SECONDS = 60
_FREEING_SECONDS = 10
_RETRY = "retry_unanswered = true asks again"

Canary = Callable[[float | None], str | None]
"""Puts a known task to the server, with a time limit for each request, and says what is wrong with the reply."""


@dataclass(frozen=True)
class Route:
    """All that a replica on any node needs to reach a model."""

    serving: Serving
    # None for an endpoint.
    launch: Launch | None
    endpoint: EndpointSettings
    timeout: float

    @classmethod
    def to(cls, label: str, serving: Serving, timeout: float, store: Store, settings: Settings) -> "Route":
        if serving.url:
            return cls(serving, None, settings.for_endpoint(serving.url), timeout)
        launch = prepare_launch(label, serving, store, settings)
        say(f"Starting vLLM for {label}. Its logs are in {launch.log_folder}")
        return cls(serving, launch, EndpointSettings(attempts=3), timeout)

    @property
    def window(self) -> int:
        """On the largest card. Each replica knows its own."""
        return largest_size(self.serving).window


def unanswered(error: InstrumentError, timeout: float) -> Attempt:
    """What is stored for a task that fails by itself."""
    if isinstance(error, TimedOut):
        return Attempt("", UNANSWERED, timeout, error=f"no answer within {timeout:g} s, even alone; {_RETRY}")
    if isinstance(error, ServerCrashed):
        return Attempt("", UNANSWERED, 0.0, error=f"it brings the server down, even alone; {_RETRY}")
    return Attempt("", UNANSWERED, 0.0, error=f"{error}. The server takes other requests; {_RETRY}")


class ServedModel:
    def __init__(self, route: Route, resources: Resources, canary: Canary) -> None:
        self._route, self._resources, self._canary = route, resources, canary
        self._cards = find_gpus(resources.gpus) if resources.gpus else []
        card_gib = min((card.memory / (1 << 30) for card in self._cards), default=BASE_CARD_GIB)
        self.sizing = size_for(route.serving, card_gib, resources.cores if resources.gpus else 1)
        self._server = None
        if route.launch:
            gpus = [card.id for card in self._cards] if len(self._cards) == len(resources.gpus) else resources.gpus
            self._server = VllmServer(route.launch, serve_flags(route.serving, self.sizing), gpus)
        self._connection: Connection | None = None
        self._facts: ServerFacts | None = None
        self._is_closed = False
        self._may_ask, self._checking = threading.Event(), threading.Lock()
        self._last_sound_at, self._misreading = 0.0, ""

    def _require_node(self, weights_bytes: int) -> None:
        """The driver frees the last server's memory a moment after that has ended."""
        deadline = time.monotonic() + _FREEING_SECONDS
        while failed := failures(node_checks(self._route.serving, find_gpus(self._resources.gpus), weights_bytes)):
            if self._is_closed or time.monotonic() > deadline:
                raise InstrumentError(failed)
            time.sleep(0.5)

    def start(self, checks_endpoint: bool = False) -> Origin:
        """A server of our own must pass the canary before it gets work. So must an endpoint, if the caller says so."""
        route, server, started = self._route, self._server, time.monotonic()
        serving, concurrency = route.serving, self.sizing.concurrency
        if server and route.launch:
            self._require_node(route.launch.weights_bytes)
            server.start()
        url = server.url if server else str(serving.url)
        self._connection = Connection(url, route.endpoint, concurrency, route.timeout)
        self._facts = ServerFacts(url, concurrency)
        try:
            self._connection.choose_model(server.name if server else serving.model, serving.served_name)
            if server and route.launch:
                seconds, gpus = time.monotonic() - started, len(self._resources.gpus)
                self._facts = ServerFacts(
                    server.name, concurrency, server.version(), route.launch.commit, gpus, seconds
                )
            if server or checks_endpoint:
                self.check()
        except CanaryFailed as error:
            # One that has never been right would be no better next time.
            raise InstrumentError(str(error)) from error
        except (ServerCrashed, TransientError) as error:
            raise (StartFailed if server else InstrumentError)(str(error)) from error
        self._may_ask.set()
        return self.origin()

    def check(self) -> None:
        """Raises unless a canary that set out after this call comes back right. Callers at one time share one."""
        called_at, server = time.monotonic(), self._server
        with self._checking:
            if not self._misreading and self._last_sound_at < called_at:
                began_at = time.monotonic()
                try:
                    trouble = self._canary(max(self._route.timeout, _LEAST_CANARY_SECONDS) if server else None)
                except TransientError as error:
                    if server:
                        raise ServerCrashed(server.describe(f"gave the canary no answer ({error})")) from error
                    raise InstrumentError(str(error)) from error
                if trouble:
                    self._misreading = server.describe(trouble) if server else f"{self._route.serving.url} {trouble}"
                self._last_sound_at = began_at
            if self._misreading:
                raise CanaryFailed(self._misreading)

    def check_with(self, redo: Callable[[], object]) -> None:
        """`redo` repeats a task that has gone through before."""
        try:
            redo()
        except TransientError as error:
            trouble = f"now fails work that has gone through before ({error})"
            if self._server:
                raise ReplicaLost(self._server.describe(trouble)) from error
            raise InstrumentError(f"{self._route.serving.url} {trouble}") from error

    def wait_until_ready(self) -> None:
        """After a failed start this waits for `close`, so that the failure is reported once."""
        self._may_ask.wait()
        if self._is_closed:
            raise InstrumentError("the run was stopped")

    @property
    def free_slots(self) -> int:
        return self._connection.free_slots if self._connection else 0

    def complete(
        self, request: Mapping[str, Any], timeout: float | None = None, stop_early: StopEarly | None = None
    ) -> Attempt:
        assert self._connection
        try:
            return self._connection.complete(request, timeout, stop_early)
        except Refused:
            raise
        except TransientError as fault:
            if self._server and not self._is_closed and not self._server.is_healthy():
                raise ServerCrashed(self._server.describe("has died")) from fault
            raise

    def origin(self) -> Origin:
        return origin_now(next((card.name for card in self._cards), None), self._facts)

    def close(self) -> None:
        self._is_closed = True
        self._may_ask.set()
        if self._connection:
            self._connection.close()
        if self._server:
            self._server.stop()
