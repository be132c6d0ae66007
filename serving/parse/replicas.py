"""Replicas that parse. Each stores a page the moment that it is read."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import psutil
from msgspec.structs import replace

from parserig.core.errors import InstrumentError
from parserig.core.origin import origin_now
from parserig.core.parses import Page
from parserig.core.records import Attempt, PageRecord
from parserig.serving.chat.connection import Refused
from parserig.serving.cluster.jobs import Resources, TransientError
from parserig.serving.parse.decoding import decode_page, refusals
from parserig.serving.parse.libraries import Installed
from parserig.serving.parse.page_cache import PageCache, PageTask
from parserig.serving.recipe import PAGE_STAGE, REQUEST_STAGE, LibraryRecipe, Picture, ServedRecipe
from parserig.serving.vllm import canary
from parserig.serving.vllm.served_model import Route, ServedModel
from parserig.serving.workers.pool import WorkerPool, reference
from parserig.serving.workers.worker import Setup, Task

MOST_RENDERERS = 8
MOST_CLIENTS = 16


class ParserReplica(ABC):
    def __init__(self, cache: PageCache, setup: Setup, workers: int = 1) -> None:
        self._cache, self._workers = cache, WorkerPool(replace(setup, password=cache.password), workers)

    @abstractmethod
    def read(self, task: Task) -> PageRecord: ...

    def perform(self, page: PageTask) -> Page:
        # Another run, or a replica that died before it could say so, may have stored it by now.
        return self._cache.get(page) or self._cache.put(page, self.read(page.task))


class LibraryReplica(ParserReplica):
    def __init__(
        self,
        recipe: LibraryRecipe,
        cache: PageCache,
        resources: Resources,
        installed: Installed | None = None,
        canary_task: Task | None = None,
    ) -> None:
        setup = Setup(
            cache.timeout, start=reference(recipe.start), settings=dict(recipe.settings), threads=resources.cores
        )
        super().__init__(cache, installed.host(setup) if installed else setup)
        self._recipe, self._canary = recipe, canary_task
        self._may_read = threading.Event()

    def start(self) -> None:
        """An installation that fails on every page would otherwise be scored as the parser."""
        if self._canary:
            page = decode_page(self._recipe, self._record(self._canary), canary.SIZE)
            if page.status != "ok":
                raise InstrumentError(f"its library can't read a known page here: {page.error}")
        self._may_read.set()

    def _record(self, task: Task) -> PageRecord:
        outcomes = self._workers.perform(task)
        attempts, last = [outcome.attempt for outcome in outcomes], outcomes[-1]
        return PageRecord(attempts, origin_now(), last.blank, load_seconds=last.load_seconds)

    def read(self, task: Task) -> PageRecord:
        # After a failed start this waits for `close`, so that the failure is reported once.
        self._may_read.wait()
        return self._record(task)

    def close(self) -> None:
        self._workers.close()
        self._may_read.set()


class _Ended(Exception):
    """The server won't take this page."""


@dataclass
class _Reading:
    model: ServedModel
    picture: Picture
    settings: Mapping[str, Any]
    prompts: Mapping[str, str]
    most_tokens: int | None
    clients: WorkerPool | None
    attempts: list[Attempt] = field(default_factory=list)

    def _complete(self, request: Mapping[str, Any]) -> Attempt:
        if self.most_tokens and "max_tokens" in request:
            request = {**request, "max_tokens": self.most_tokens}
        try:
            return self.model.complete(request)
        except Refused as error:
            return Attempt("", "refused", 0.0, error=str(error))

    def ask(
        self,
        messages: Sequence[Mapping[str, Any]],
        sampling: Mapping[str, Any],
        stage: str = "main",
        image_size: tuple[int, int] | None = None,
    ) -> Attempt:
        attempt = self._complete({"messages": messages, **sampling})
        self.attempts.append(replace(attempt, stage=stage, image_size=image_size or self.picture.size))
        if attempt.error:
            raise _Ended
        return self.attempts[-1]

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


class ServedReplica(ParserReplica):
    def __init__(
        self,
        recipe: ServedRecipe,
        prompts: Mapping[str, str],
        route: Route,
        canary_task: Task,
        cache: PageCache,
        resources: Resources,
        installed: Installed | None = None,
        workers: int | None = None,
    ) -> None:
        setup = Setup(cache.timeout, prepare=reference(recipe.prepare), settings=dict(recipe.settings))
        super().__init__(cache, setup, min(resources.cores, MOST_RENDERERS))
        self._recipe, self._prompts, self._canary = recipe, prompts, canary_task
        self._model = ServedModel(route, resources)
        self._clients = None
        if recipe.library and installed:
            room = max(1, psutil.virtual_memory().available // recipe.library.memory)
            # Each waits for the server about as long as it computes, so a core has work for two.
            size = workers or min(2 * resources.cores, room, MOST_CLIENTS)
            client = replace(
                setup, prepare=None, client=reference(recipe.library.start), threads=max(1, resources.cores // size)
            )
            self._clients = WorkerPool(installed.host(client), size)

    def _ask(self, picture: Picture, most_tokens: int | None = None) -> PageRecord:
        reading = _Reading(self._model, picture, self._recipe.settings, self._prompts, most_tokens, self._clients)
        with suppress(_Ended):
            self._recipe.read(reading)
        return PageRecord(reading.attempts, self._model.origin(), picture.blank)

    def _read_canary(self) -> PageRecord:
        outcome = self._workers.perform(self._canary)[-1]
        if not outcome.picture:
            raise TransientError(f"the known page could not be prepared: {outcome.attempt.error}")
        return self._ask(outcome.picture, canary.MAX_TOKENS)

    def start(self) -> None:
        self._model.start(lambda: canary.misreading(decode_page(self._recipe, self._read_canary(), canary.SIZE)))

    def read(self, task: Task) -> PageRecord:
        # Before the wait, so that pages are prepared while the server boots.
        outcomes = self._workers.perform(task)
        if not (picture := outcomes[-1].picture):
            return PageRecord([outcome.attempt for outcome in outcomes], origin_now())
        self._model.wait_until_ready()
        record = replace(self._ask(picture), drawing=outcomes[-1].attempt)
        # A refusal, or a library's failure, counts against the page only if another page goes through.
        if refusals(record) or (record.attempts and record.attempts[-1].error):
            known = self._read_canary().attempts
            if error := known and (known[0].error or (self._clients and known[-1].error)):
                raise TransientError(error)
        return record

    def close(self) -> None:
        self._model.close()
        if self._clients:
            self._clients.close()
        self._workers.close()
