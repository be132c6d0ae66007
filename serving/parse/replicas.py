"""Stations that parse. Each stores a page the moment that it is read."""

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
from parserig.serving.cluster.jobs import PassingFault, Seat
from parserig.serving.parse.decoding import decode_page, refusals
from parserig.serving.parse.libraries import Installed
from parserig.serving.parse.page_cache import PageShelf, PageTask
from parserig.serving.recipe import PAGE_STAGE, REQUEST_STAGE, LibraryRecipe, Picture, ServedRecipe
from parserig.serving.vllm import canary as known_page
from parserig.serving.vllm.served_model import Link, Route
from parserig.serving.workers.pool import WorkerPool, reference
from parserig.serving.workers.worker import Setup, Task

MOST_RENDERERS = 8
MOST_CLIENTS = 16


class ParserStation(ABC):
    def __init__(self, shelf: PageShelf, setup: Setup, workers: int = 1) -> None:
        self._shelf, self._workers = shelf, WorkerPool(replace(setup, password=shelf.password), workers)

    @abstractmethod
    def read(self, task: Task) -> PageRecord: ...

    def perform(self, page: PageTask) -> Page:
        # Another run, or a station that died before it could say so, may have stored it by now.
        return self._shelf.get(page) or self._shelf.put(page, self.read(page.task))


class LibraryStation(ParserStation):
    def __init__(
        self,
        recipe: LibraryRecipe,
        shelf: PageShelf,
        seat: Seat,
        installed: Installed | None = None,
        known: Task | None = None,
    ) -> None:
        setup = Setup(shelf.timeout, start=reference(recipe.start), settings=dict(recipe.settings), threads=seat.cores)
        super().__init__(shelf, installed.host(setup) if installed else setup)
        self._recipe, self._known = recipe, known
        self._may_read = threading.Event()

    def start(self) -> None:
        """An installation that fails on every page would otherwise be scored as the parser."""
        if self._known:
            page = decode_page(self._recipe, self._record(self._known), known_page.SIZE)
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
    link: Link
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
            return self.link.complete(request)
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


class ServedStation(ParserStation):
    def __init__(
        self,
        recipe: ServedRecipe,
        prompts: Mapping[str, str],
        route: Route,
        known: Task,
        shelf: PageShelf,
        seat: Seat,
        installed: Installed | None = None,
        workers: int | None = None,
    ) -> None:
        setup = Setup(shelf.timeout, prepare=reference(recipe.prepare), settings=dict(recipe.settings))
        super().__init__(shelf, setup, min(seat.cores, MOST_RENDERERS))
        self._recipe, self._prompts, self._known = recipe, prompts, known
        self._link = Link(route, seat)
        self._clients = None
        if recipe.library and installed:
            room = max(1, psutil.virtual_memory().available // recipe.library.memory)
            # Each waits for the server about as long as it computes, so a core has work for two.
            size = workers or min(2 * seat.cores, room, MOST_CLIENTS)
            client = replace(
                setup, prepare=None, client=reference(recipe.library.start), threads=max(1, seat.cores // size)
            )
            self._clients = WorkerPool(installed.host(client), size)

    def _ask(self, picture: Picture, most_tokens: int | None = None) -> PageRecord:
        reading = _Reading(self._link, picture, self._recipe.settings, self._prompts, most_tokens, self._clients)
        with suppress(_Ended):
            self._recipe.read(reading)
        return PageRecord(reading.attempts, self._link.origin(), picture.blank)

    def _read_known_page(self) -> PageRecord:
        outcome = self._workers.perform(self._known)[-1]
        if not outcome.picture:
            raise PassingFault(f"the known page could not be prepared: {outcome.attempt.error}")
        return self._ask(outcome.picture, known_page.MAX_TOKENS)

    def start(self) -> None:
        self._link.start(
            lambda: known_page.misreading(decode_page(self._recipe, self._read_known_page(), known_page.SIZE))
        )

    def read(self, task: Task) -> PageRecord:
        # Before the wait, so that pages are prepared while the server boots.
        outcomes = self._workers.perform(task)
        if not (picture := outcomes[-1].picture):
            return PageRecord([outcome.attempt for outcome in outcomes], origin_now())
        self._link.wait_until_ready()
        record = replace(self._ask(picture), drawing=outcomes[-1].attempt)
        # A refusal, or a library's failure, counts against the page only if another page goes through.
        if refusals(record) or (record.attempts and record.attempts[-1].error):
            known = self._read_known_page().attempts
            if error := known and (known[0].error or (self._clients and known[-1].error)):
                raise PassingFault(error)
        return record

    def close(self) -> None:
        self._link.close()
        if self._clients:
            self._clients.close()
        self._workers.close()
