"""The four stages: analyse, propose, draft twice, and settle. Every reply is stored, so a rerun resumes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from parserig.core.errors import InstrumentError
from parserig.core.records import Usage
from parserig.core.settings import Settings
from parserig.core.store import Store
from parserig.corpus.questions import prompts
from parserig.corpus.questions.items import (
    LeftOutError,
    Proposal,
    Reply,
    read_draft,
    read_features,
    read_proposal,
    settle,
)
from parserig.corpus.questions.pages import LONGEST_SIDE, SourcePage
from parserig.eval.suites.native import QuestionLine
from parserig.serving.chat.client import ask
from parserig.serving.chat.replies import json_object
from parserig.serving.chat.request import Backend, Request
from parserig.serving.parse.page_images import page_images


@dataclass
class Stages:
    model: Backend
    second_model: Backend
    store: Store
    settings: Settings
    left_out: Counter[str] = field(default_factory=Counter)
    usage: dict[str, Usage] = field(default_factory=dict)
    # Why a model gave nothing, where its server said so.
    errors: Counter[str] = field(default_factory=Counter)

    @property
    def has_one_model(self) -> bool:
        return self.model.identity == self.second_model.identity

    def _ask(self, stage: str, backend: Backend, requests: Sequence[Request]) -> list[Reply]:
        replies = ask(backend, requests, self.store, stage)
        self.usage[stage] = replies.usage
        if replies.fault:
            raise InstrumentError(replies.fault)
        self.errors.update(f"{backend.identity.name}: {each.error}" for each in replies.attempts if each and each.error)
        return [json_object(attempt.raw) if attempt else {} for attempt in replies.attempts]

    @contextmanager
    def _one_item(self) -> Iterator[None]:
        try:
            yield
        except LeftOutError as reason:
            self.left_out[str(reason)] += 1

    def _features(self, pages: Sequence[SourcePage], per_page: int) -> Iterator[tuple[SourcePage, str, str]]:
        replies = self._ask("analyse", self.model, [prompts.analysis(page.image, per_page) for page in pages])
        for page, reply in zip(pages, replies, strict=True):
            if not (features := read_features(reply)):
                self.left_out["a page with no usable analysis"] += 1
            yield from ((page, kind, place) for kind, place in features[:per_page])

    def _proposals(self, features: Sequence[tuple[SourcePage, str, str]]) -> list[Proposal]:
        requests = [prompts.proposal(page.image, kind, place) for page, kind, place in features]
        distinct: dict[str, Proposal] = {}
        for (page, kind, _), reply in zip(features, self._ask("propose", self.model, requests), strict=True):
            with self._one_item():
                proposal = read_proposal(reply, page, kind)
                if distinct.setdefault(proposal.key, proposal) is not proposal:
                    raise LeftOutError("a repeated question")
        return list(distinct.values())

    def _second_views(self, pages: Sequence[SourcePage]) -> list[Path]:
        """Shown the same picture, one model would only repeat itself."""
        if not self.has_one_model:
            return [page.image for page in pages]
        wanted = [(page.source, page.index) for page in pages]
        views = page_images(wanted, LONGEST_SIDE * 3 // 4, self.store, self.settings)
        if errors := [view for view in views if isinstance(view, str)]:
            raise InstrumentError(f"a page could not be rendered again: {errors[0]}")
        return list(map(Path, views))

    def _drafts(self, stage: str, backend: Backend, asked: Sequence[Proposal], views: Sequence[Path]) -> list[Reply]:
        requests = [prompts.draft(view, each.text, each.types) for each, view in zip(asked, views, strict=True)]
        return self._ask(stage, backend, requests)

    def questions(self, pages: Sequence[SourcePage], per_page: int, domain: str | None) -> list[QuestionLine]:
        """Raises InstrumentError if a model can't be reached: part of the questions would pass for all."""
        proposals = self._proposals(list(self._features(pages, per_page)))
        asked_about = [proposal.page for proposal in proposals]
        firsts = self._drafts("draft", self.model, proposals, [page.image for page in asked_about])
        seconds = self._drafts("second draft", self.second_model, proposals, self._second_views(asked_about))
        # A suite gets shared, so it names no endpoint's address.
        names = [
            f"{number}: {backend.identity.name.partition('@')[0]}"
            for number, backend in enumerate((self.model, self.second_model), start=1)
        ]
        lines = []
        for proposal, *replies in zip(proposals, firsts, seconds, strict=True):
            with self._one_item():
                drafts = {name: read_draft(reply, proposal) for name, reply in zip(names, replies, strict=True)}
                lines.append(settle(proposal, drafts, domain))
        return lines
