"""Asking again when a reply is not clean, and choosing among the attempts."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import structs

from parserig.core.parses import Page
from parserig.core.records import Attempt
from parserig.models.decoding.loops import loops_in_words, without_loop, words_of
from parserig.models.decoding.text import storable
from parserig.serving.recipe import Picture, Reading

_LETTERS = re.compile(r"[^\W\d]+")


def warming(retries: int, **also: float) -> list[dict[str, float]]:
    """What each retry changes in the sampling. Chandra's steps: 0.2 warmer each time, up to 0.8."""
    return [{"temperature": min(retry, 4) / 5, **also} for retry in range(1, retries + 1)]


def samplings(settings: Mapping[str, Any]) -> list[dict[str, Any]]:
    """One for each attempt."""
    first = settings["sampling"]
    return [first, *({**first, **changes} for changes in settings["retries"])]


def user_message(*parts: Picture | str) -> dict[str, Any]:
    content = [
        {"type": "text", "text": part}
        if isinstance(part, str)
        else {"type": "image_url", "image_url": {"url": part.url}}
        for part in parts
    ]
    return {"role": "user", "content": content}


def image_then_text(reading: Reading) -> list[dict[str, Any]]:
    return [user_message(reading.picture, reading.prompts["page"])]


@dataclass(frozen=True)
class WholePage:
    """A recipe's `read` and `decode`, for a model that reads a page in one request.

    Its settings hold `sampling`, and `retries`: for each retry, the sampling values that differ.
    """

    # Pure: fills an empty page from one reply.
    fill: Callable[[str, Page], None]
    messages: Callable[[Reading], Sequence[Mapping[str, Any]]] = image_then_text
    # What is wrong with the form of a finished reply, if anything.
    flaw: Callable[[Attempt], str | None] | None = None
    # Where the maker's client has a rule: the replies that it asks again for. It keeps the last that it gets.
    makers_retry: Callable[[str], bool] | None = None

    def read(self, reading: Reading) -> None:
        picture = reading.picture
        reading.ask_until(
            lambda attempt: self.is_clean(attempt, picture), self.messages(reading), samplings(reading.settings)
        )

    def is_clean(self, attempt: Attempt, picture: Picture) -> bool:
        if self._fault(attempt) or (self.makers_retry and self.makers_retry(attempt.raw)):
            return False
        try:
            return picture.blank or _has_content(self._page(attempt, 1, 1))
        except Exception:
            # Asking again would not mend the decoder. `decode` meets the same error, and fails the page.
            return True

    def decode(self, attempts: Sequence[Attempt], page: Page) -> None:
        last = attempts[-1]
        best = self._page(last, page.width, page.height)
        # A lone empty reply is right if the page is blank, which the caller checks. After a retry it may be a last
        # resort, and must not hide what an earlier attempt read.
        if self._fault(last) or (len(attempts) > 1 and not _has_content(best)):
            best = self._salvage(attempts, page)
        for field in structs.fields(Page):
            setattr(page, field.name, getattr(best, field.name))

    def _salvage(self, attempts: Sequence[Attempt], page: Page) -> Page:
        pages = [self._page(attempt, page.width, page.height) for attempt in attempts]
        kept = max(range(len(pages)), key=lambda index: _worth(pages[index]))
        if self.makers_retry and _has_content(pages[-1]):
            kept = len(pages) - 1
        best, reason = pages[kept], self._fault(attempts[kept]) or "no text came back"
        best.status, best.error = "partial", reason
        if kept < len(pages) - 1:
            best.error = f"{reason} (attempt {kept + 1} of {len(pages)} is kept and not the last, since it read most)"
        elif kept:
            best.error = f"{reason} (the last of {len(pages)} attempts)"
        return best

    def _fault(self, attempt: Attempt) -> str | None:
        if attempt.error:
            return attempt.error
        if attempt.finish_reason == "repetition" or loops_in_words(attempt.raw):
            return "the reply loops"
        if attempt.finish_reason == "length":
            return "the reply was cut off at the token limit"
        if attempt.finish_reason != "stop":
            return f"the reply ended early ({attempt.finish_reason})"
        return self.flaw(attempt) if self.flaw else None

    def _page(self, attempt: Attempt, width: float, height: float) -> Page:
        # What repeats in a reply that ended by itself may be on the page, so none of that is deleted.
        text = attempt.raw if attempt.finish_reason == "stop" else without_loop(attempt.raw)
        page = Page(width, height)
        self.fill_from(structs.replace(attempt, raw=storable(text)), page)
        return page

    def fill_from(self, attempt: Attempt, page: Page) -> None:
        """For a subclass whose boxes depend on the picture that was sent."""
        self.fill(attempt.raw, page)


def _has_content(page: Page) -> bool:
    return bool(page.markdown.strip() or page.blocks)


def _worth(page: Page) -> tuple[int, bool]:
    """Different words, since neither a loop nor endless counting adds any."""
    return len(set(_LETTERS.findall(words_of(page.markdown)))), _has_content(page)
