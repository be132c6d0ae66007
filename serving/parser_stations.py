"""Stations that parse. Each stores a page the moment that it is read."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from parserig.core.origin import origin_now
from parserig.core.parses import Page
from parserig.core.records import Attempt, PageRecord
from parserig.serving import known_page
from parserig.serving.connection import Refused
from parserig.serving.decoding import decode_page
from parserig.serving.jobs import PassingFault, Seat
from parserig.serving.link import Link, Route
from parserig.serving.page_shelf import PageShelf, PageTask
from parserig.serving.recipe import LibraryRecipe, Picture, ServedRecipe
from parserig.serving.worker import Setup, Task
from parserig.serving.worker_pool import WorkerPool, reference

MOST_RENDERERS = 8


class _ParserStation(ABC):
    def __init__(self, shelf: PageShelf, workers: WorkerPool) -> None:
        self._shelf, self._workers = shelf, workers

    @abstractmethod
    def _read(self, task: Task) -> PageRecord: ...

    def perform(self, page: PageTask) -> Page:
        # Another run, or a station that died before it could say so, may have stored it by now.
        return self._shelf.get(page) or self._shelf.put(page, self._read(page.task))


class LibraryStation(_ParserStation):
    def __init__(self, recipe: LibraryRecipe, shelf: PageShelf, seat: Seat) -> None:
        setup = Setup(shelf.timeout, start=reference(recipe.start), settings=dict(recipe.settings), threads=seat.cores)
        super().__init__(shelf, WorkerPool(setup))

    def start(self) -> None:
        """Its worker starts with the first page."""

    def _read(self, task: Task) -> PageRecord:
        outcomes = self._workers.perform(task)
        return PageRecord([outcome.attempt for outcome in outcomes], origin_now(), outcomes[-1].blank)

    def close(self) -> None:
        self._workers.close()


class _Ended(Exception):
    """The server won't take this page."""


@dataclass
class _Reading:
    link: Link
    picture: Picture
    settings: Mapping[str, Any]
    prompts: Mapping[str, str]
    most_tokens: int | None
    attempts: list[Attempt] = field(default_factory=list)

    def ask(
        self,
        messages: Sequence[Mapping[str, Any]],
        sampling: Mapping[str, Any],
        stage: str = "main",
        image_size: tuple[int, int] | None = None,
    ) -> Attempt:
        request = {"messages": messages, **sampling}
        if self.most_tokens and "max_tokens" in request:
            request["max_tokens"] = self.most_tokens
        try:
            attempt = self.link.complete(request)
        except Refused as error:
            attempt = Attempt("", "refused", 0.0, error=str(error))
        self.attempts.append(replace(attempt, stage=stage, image_size=image_size or self.picture.size))
        if attempt.error:
            raise _Ended
        return self.attempts[-1]


class ServedStation(_ParserStation):
    def __init__(
        self, recipe: ServedRecipe, prompts: Mapping[str, str], route: Route, known: Task, shelf: PageShelf, seat: Seat
    ) -> None:
        setup = Setup(shelf.timeout, prepare=reference(recipe.prepare), settings=dict(recipe.settings))
        super().__init__(shelf, WorkerPool(setup, min(seat.cores, MOST_RENDERERS)))
        self._recipe, self._prompts, self._known = recipe, prompts, known
        self._link = Link(route, seat)

    def _ask(self, picture: Picture, most_tokens: int | None = None) -> PageRecord:
        reading = _Reading(self._link, picture, self._recipe.settings, self._prompts, most_tokens)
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

    def _read(self, task: Task) -> PageRecord:
        # Before the wait, so that pages are prepared while the server boots.
        outcomes = self._workers.perform(task)
        if not (picture := outcomes[-1].picture):
            return PageRecord([outcome.attempt for outcome in outcomes], origin_now())
        self._link.wait_until_ready()
        record = self._ask(picture)
        # A refusal counts against the page only if the server takes another.
        if record.attempts and record.attempts[-1].error and (error := self._read_known_page().attempts[0].error):
            raise PassingFault(error)
        return record

    def close(self) -> None:
        self._link.close()
        self._workers.close()
