"""Replicas that parse. Each stores a page the moment that it is read."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping

from msgspec.structs import replace

from parserig.core.errors import InstrumentError, RigError
from parserig.core.origin import Origin, origin_now
from parserig.core.parses import Page
from parserig.core.records import Attempt, PageRecord
from parserig.serving.chat.runaway import looks_corrupt
from parserig.serving.cluster.allotment import usable_memory
from parserig.serving.cluster.jobs import Replica, Resources, TransientError
from parserig.serving.parse.decoding import RECIPE_FAILED, decode_page, refusals
from parserig.serving.parse.libraries import Installed
from parserig.serving.parse.page_cache import PageCache, PageTask
from parserig.serving.parse.reading import PageReading, PageRefused
from parserig.serving.recipe import LibraryRecipe, Picture, ServedRecipe
from parserig.serving.vllm import canary
from parserig.serving.vllm.served_model import Route, ServedModel
from parserig.serving.workers.pool import WorkerPool, reference
from parserig.serving.workers.worker import Setup, Task

MOST_RENDERERS = 8
MOST_CLIENTS = 16


class ParserReplica(Replica, ABC):
    def __init__(self, cache: PageCache, setup: Setup, workers: int = 1) -> None:
        self._cache, self._workers = cache, WorkerPool(replace(setup, password=cache.password), workers)

    @abstractmethod
    def read(self, task: Task) -> PageRecord: ...

    def perform(self, page: PageTask) -> Page:
        # Another run, or a replica that died before it could say so, may have stored it by now.
        return self._cache.get(page) or self._cache.put(page, self.read(page.task), self._vouch_for)

    def _vouch_for(self, page: Page) -> None:
        """Raises if the page is not to be stored."""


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
        self._model = ServedModel(route, resources, self._misreading)
        self._canary_picture: Picture | None = None
        self._clients = None
        if recipe.library and installed:
            room = max(1, usable_memory() // recipe.library.memory)
            # Each waits for the server about as long as it computes, so a core has work for two.
            size = workers or min(2 * resources.cores, room, MOST_CLIENTS)
            client = replace(
                setup, prepare=None, client=reference(recipe.library.start), threads=max(1, resources.cores // size)
            )
            self._clients = WorkerPool(installed.host(client), size)

    def _reading(self, picture: Picture) -> PageReading:
        recipe = self._recipe
        return PageReading(self._model, picture, recipe.settings, self._prompts, self._clients, recipe.serving.is_vllm)

    def _ask(self, reading: PageReading) -> PageRecord:
        try:
            self._recipe.read(reading)
        except PageRefused:
            pass
        except RigError:
            raise
        except (OSError, MemoryError, RuntimeError) as error:
            raise InstrumentError(f"a page's requests could not be made ({type(error).__name__}: {error})") from error
        except Exception as error:
            # Its replies are paid for, so they are kept for a mended recipe.
            failure = f"{RECIPE_FAILED} ({type(error).__name__}: {error})"
            reading.attempts.append(Attempt("", "error", 0.0, error=failure))
        record = PageRecord(reading.attempts, self._model.origin(), reading.picture.blank)
        return replace(record, overlap_seconds=reading.overlap_seconds)

    def _misreading(self, timeout: float | None) -> str | None:
        """Of any service, we ask only that it answers."""
        if not self._canary_picture:
            outcome = self._workers.perform(self._canary)[-1]
            if not outcome.picture:
                raise InstrumentError(f"the canary page could not be prepared: {outcome.attempt.error}")
            self._canary_picture = outcome.picture
        reading = self._reading(self._canary_picture)
        reading.most_tokens, reading.timeout = canary.MAX_TOKENS, timeout
        record = self._ask(reading)
        if refused := refusals(record)[:1]:
            raise TransientError(refused[0].error)
        if not self._recipe.serving.is_vllm:
            return None
        return canary.misreading(decode_page(self._recipe, record, canary.SIZE))

    def window(self) -> int:
        return self._model.sizing.window

    def start(self) -> Origin:
        return self._model.start(checks_endpoint=self._recipe.serving.is_vllm)

    def check(self, witness: PageTask | None = None) -> None:
        self._model.check()
        if witness:
            self._model.check_with(lambda: self.read(witness.task))

    def read(self, task: Task) -> PageRecord:
        # Before the wait, so that pages are prepared while the server boots.
        outcomes = self._workers.perform(task)
        if not (picture := outcomes[-1].picture):
            return PageRecord([outcome.attempt for outcome in outcomes], origin_now())
        self._model.wait_until_ready()
        record = replace(self._ask(self._reading(picture)), drawing=outcomes[-1].attempt)
        # A refusal, or a library's failure, counts against the page only if the canary goes through.
        if refusals(record) or (self._clients and record.attempts and record.attempts[-1].error):
            self.check()
        return record

    def _vouch_for(self, page: Page) -> None:
        """A bad reply is the model's only if its server still reads the canary."""
        if self._recipe.serving.is_vllm and (page.status != "ok" or looks_corrupt(page.markdown)):
            self._model.wait_until_ready()
            self.check()

    def close(self) -> None:
        self._model.close()
        if self._clients:
            self._clients.close()
        self._workers.close()
