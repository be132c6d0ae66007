"""A replica's line to its model: a server that it owns, or an endpoint that the user named."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from parserig.core.errors import InstrumentError
from parserig.core.origin import Origin, ServerFacts, origin_now
from parserig.core.progress import say
from parserig.core.records import Attempt
from parserig.core.settings import EndpointSettings, Settings
from parserig.core.store import Store
from parserig.serving.chat.connection import Connection, Refused, Unanswered
from parserig.serving.cluster.gpus import find_gpus
from parserig.serving.cluster.jobs import ReplicaLost, Resources, TransientError
from parserig.serving.recipe import Serving
from parserig.serving.vllm.launch import Launch, prepare_launch
from parserig.serving.vllm.server import VllmServer

# A reply that loops to its token limit on a full server takes several minutes.
SERVED_SECONDS = 1200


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
        """Enough tasks to fill the server, and some ready to take each slot as it frees."""
        return self.serving.concurrency + max(4, self.serving.concurrency // 2)


class ServedModel:
    def __init__(self, route: Route, resources: Resources) -> None:
        self._route, self._resources = route, resources
        self._server = VllmServer(route.launch, resources.gpus) if route.launch else None
        self._connection: Connection | None = None
        self._facts: ServerFacts | None = None
        self._gpu: str | None = None
        self._is_closed = False
        self._may_ask = threading.Event()

    def start(self, check: Callable[[], str | None]) -> None:
        """`check` puts a known task to a server of our own, and says what is wrong with the reply."""
        route, server, started = self._route, self._server, time.monotonic()
        serving = route.serving
        if server:
            server.start()
        url = server.url if server else str(serving.url)
        self._connection = Connection(url, route.endpoint, serving.concurrency, route.timeout)
        self._facts = ServerFacts(url, serving.concurrency)
        self._connection.choose_model(server.name if server else serving.model, serving.served_name)
        if server and route.launch:
            seconds, gpus = time.monotonic() - started, self._resources.gpus
            self._gpu = next((gpu.name for gpu in find_gpus(gpus)), None)
            self._facts = ServerFacts(
                server.name, serving.concurrency, server.version(), route.launch.commit, len(gpus), seconds
            )
            if trouble := check():
                raise InstrumentError(server.describe(trouble))
        self._may_ask.set()

    def wait_until_ready(self) -> None:
        """After a failed start this waits for `close`, so that the failure is reported once."""
        self._may_ask.wait()
        if self._is_closed:
            raise InstrumentError("the run was stopped")

    def complete(self, request: Mapping[str, Any]) -> Attempt:
        assert self._connection
        try:
            return self._connection.complete(request)
        except Refused:
            raise
        except TransientError as fault:
            if not self._server or self._is_closed:
                raise
            if not self._server.is_healthy():
                raise ReplicaLost(self._server.describe("has died")) from fault
            if isinstance(fault, Unanswered):
                raise ReplicaLost(self._server.describe("has stopped answering")) from fault
            raise

    def origin(self) -> Origin:
        return origin_now(self._gpu, self._facts)

    def close(self) -> None:
        self._is_closed = True
        self._may_ask.set()
        if self._connection:
            self._connection.close()
        if self._server:
            self._server.stop()
