"""One page's requests to a served model, as its recipe makes them."""

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from parserig.core.records import Attempt
from parserig.serving.chat.connection import Refused
from parserig.serving.chat.runaway import runs_away
from parserig.serving.recipe import PAGE_STAGE, REQUEST_STAGE, Picture
from parserig.serving.vllm.served_model import ServedModel
from parserig.serving.workers.pool import WorkerPool
from parserig.serving.workers.worker import Task

Messages = Sequence[Mapping[str, Any]]


class PageRefused(Exception):
    """The server won't take this page."""


@dataclass
class PageReading:
    model: ServedModel
    picture: Picture
    settings: Mapping[str, Any]
    prompts: Mapping[str, str]
    clients: WorkerPool | None
    # Whether the server is taken to be vLLM. A hosted service is paid by the token, and may not count a cut stream.
    is_vllm: bool
    most_tokens: int | None = None
    timeout: float | None = None
    attempts: list[Attempt] = field(default_factory=list)
    overlap_seconds: float = 0.0

    def _complete(self, request: Mapping[str, Any], unneeded: threading.Event | None = None) -> Attempt:
        if self.most_tokens and "max_tokens" in request:
            request = {**request, "max_tokens": self.most_tokens}
        limit = request.get("max_tokens") or request.get("max_completion_tokens")

        def stop_early(text: str, tokens: int) -> str | None:
            if unneeded and unneeded.is_set():
                return "unneeded"
            return "repetition" if limit and runs_away(text, tokens, limit) else None

        try:
            return self.model.complete(request, self.timeout, stop_early if self.is_vllm else None)
        except Refused as error:
            return Attempt("", "refused", 0.0, error=str(error))

    def _record(self, attempt: Attempt, stage: str, image_size: tuple[int, int] | None) -> Attempt:
        self.attempts.append(replace(attempt, stage=stage, image_size=image_size or self.picture.size))
        if attempt.error:
            raise PageRefused
        return self.attempts[-1]

    def ask(
        self,
        messages: Messages,
        sampling: Mapping[str, Any],
        stage: str = "main",
        image_size: tuple[int, int] | None = None,
    ) -> Attempt:
        return self._record(self._complete({"messages": messages, **sampling}), stage, image_size)

    def ask_until(
        self,
        is_final: Callable[[Attempt], bool],
        messages: Messages,
        samplings: Sequence[Mapping[str, Any]],
        stage: str = "main",
        image_size: tuple[int, int] | None = None,
    ) -> list[Attempt]:
        first = len(self.attempts)
        while left := samplings[len(self.attempts) - first :]:
            # Most pages need one request, and a picture's first reply may ask for another picture.
            together = left[: self.model.free_slots] if self.is_vllm and len(self.attempts) > first else []
            if len(together) > 1:
                is_done = self._ask_together(is_final, messages, together, stage, image_size)
            else:
                is_done = is_final(self.ask(messages, left[0], stage, image_size))
            if is_done:
                break
        return self.attempts[first:]

    def _ask_together(
        self,
        is_final: Callable[[Attempt], bool],
        messages: Messages,
        samplings: Sequence[Mapping[str, Any]],
        stage: str,
        image_size: tuple[int, int] | None,
    ) -> bool:
        """They are judged in order, so the attempt that stands is the one that asking in turn would have given."""
        unneeded, seconds = threading.Event(), list[float]()
        threads = ThreadPoolExecutor(len(samplings))
        try:
            futures = [threads.submit(self._complete, {"messages": messages, **each}, unneeded) for each in samplings]
            for future in futures:
                seconds.append(future.result().seconds)
                if is_final(self._record(future.result(), stage, image_size)):
                    return True
            return False
        finally:
            # The rest ran in spare room, so they are no part of what the page costs.
            unneeded.set()
            threads.shutdown(wait=False)
            self.overlap_seconds += sum(seconds) - max(seconds, default=0.0)

    def run_library(self) -> None:
        assert self.clients
        faults: list[Exception] = []

        def answer(request: Mapping[str, Any]) -> str:
            # After a fault the library gets empty replies, so that its worker lives on, and its output is dropped.
            try:
                if not faults:
                    self.attempts.append(attempt := replace(self._complete(request), stage=REQUEST_STAGE))
                    return attempt.raw
            except Exception as fault:
                faults.append(fault)
            return ""

        outcomes = self.clients.perform(Task(b"", "", picture=self.picture.url), answer)
        if faults:
            raise faults[0]
        for outcome in outcomes:
            # Its seconds span those of the requests, which hold the server's share.
            attempt = replace(outcome.attempt, stage=PAGE_STAGE, image_size=self.picture.size, server_seconds=0.0)
            self.attempts.append(attempt)
