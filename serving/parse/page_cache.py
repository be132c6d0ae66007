"""One parser's pages in the store, decoded."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import replace

from parserig.core.documents import Document
from parserig.core.parses import Page
from parserig.core.records import UNANSWERED, Decoded, PageRecord
from parserig.core.store import ParseFolder
from parserig.serving.parse.decoding import DECODER_FAILED, decode_page, refusals
from parserig.serving.parse.spending import spent_on
from parserig.serving.recipe import Recipe, ServedRecipe
from parserig.serving.workers.worker import Task


class PageTask(Struct, frozen=True):
    task: Task
    size: tuple[float, float]
    repeat: int


def task_for(document: Document, page: int = 0) -> Task:
    return Task(os.fsencode(document.path.absolute()), document.sha256, page)


def measured(page: Page, record: PageRecord) -> Page:
    return replace(page, spent=spent_on(record))


@dataclass(frozen=True)
class PageCache:
    recipe: Recipe
    # By repeat.
    folders: Mapping[int, ParseFolder]
    decoder: str | None
    # What a worker gets for one page.
    timeout: float
    # With the cache it reaches replicas on other nodes.
    password: str | None = field(default=None, repr=False)
    # What a server gets for one request.
    request_timeout: float = 0
    retry_unanswered: bool = False

    def _is_settled(self, record: PageRecord) -> bool:
        """Failures are tried again on each run, except those that would cost much and end the same way."""
        if not record.attempts:
            return False
        last = record.attempts[-1]
        url = self.recipe.serving.url if isinstance(self.recipe, ServedRecipe) else None
        if last.finish_reason == UNANSWERED:
            server = record.origin.server
            is_same_server = server is not None and (server.name == url if url else server.is_ours)
            # Only a time-out has seconds.
            return is_same_server and not self.retry_unanswered and not 0 < last.seconds < self.request_timeout
        if last.finish_reason == "timeout":
            return last.seconds >= self.timeout
        if refusals(record):
            # Our own server's flags are in the key. An endpoint's may have been mended.
            return isinstance(self.recipe, ServedRecipe) and not url
        return last.error is None

    def get(self, wanted: PageTask) -> Page | None:
        return self.settled(wanted, self.folders[wanted.repeat].get(wanted.task.sha256, wanted.task.page))

    def settled(self, wanted: PageTask, record: PageRecord | None) -> Page | None:
        """None if the page must be read again."""
        if not record or not self._is_settled(record):
            return None
        if record.decoded and record.decoded.decoder == self.decoder:
            return measured(record.decoded.page, record)
        if self.decoder:
            return self.put(wanted, record)
        return measured(decode_page(self.recipe, record, wanted.size), record)

    def put(self, wanted: PageTask, record: PageRecord, vouch_for: Callable[[Page], None] = lambda _: None) -> Page:
        """The reply is stored whether or not it can be decoded, unless `vouch_for` raises."""
        page = decode_page(self.recipe, record, wanted.size)
        vouch_for(page)
        # A decoder may have failed for want of a package, so that is tried again on each run.
        is_lasting = self.decoder and not (page.error or "").startswith(DECODER_FAILED)
        record = replace(record, decoded=Decoded(self.decoder, page) if self.decoder and is_lasting else None)
        self.folders[wanted.repeat].put(wanted.task.sha256, wanted.task.page, record)
        return measured(page, record)

    def remove(self, wanted: PageTask) -> None:
        self.folders[wanted.repeat].remove(wanted.task.sha256, wanted.task.page)
