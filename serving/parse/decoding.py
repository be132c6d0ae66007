"""From a stored page to its markdown and blocks."""

from functools import cache
from pathlib import Path

import parserig
from parserig.core.keys import content_key, digest
from parserig.core.parses import Page
from parserig.core.records import Attempt, PageRecord
from parserig.serving.cluster.jobs import TransientError
from parserig.serving.recipe import LibraryRecipe, Recipe


@cache
def _source_hash() -> str:
    root = Path(parserig.__file__).parent
    files = sorted(path for room in ("core", "serving", "models") for path in (root / room).rglob("*.py"))
    return digest(b"".join(path.read_bytes() for path in files))


def decoder_key(recipe: Recipe) -> str | None:
    """Names the code that decodes. None for code that is not ours, whose changes can't be seen."""
    module = getattr(recipe.decode, "__module__", "")
    if not module.startswith("parserig.models."):
        return None
    return content_key(_source_hash(), module, recipe.decode.__qualname__, dict(recipe.labels))[:16]


def refusals(record: PageRecord) -> list[Attempt]:
    return [attempt for attempt in record.attempts if attempt.finish_reason in ("refused", "too_long")]


def decode_page(recipe: Recipe, record: PageRecord, size: tuple[float, float]) -> Page:
    replies = [attempt for attempt in record.attempts if attempt.error is None]
    # Without a library's own output, the replies to its requests make no page.
    if not replies or (recipe.library and record.attempts[-1].error):
        return Page(*size, status="failed", error=record.attempts[-1].error if record.attempts else "nothing was asked")
    page = Page(*size)
    try:
        if isinstance(recipe, LibraryRecipe):
            recipe.decode(replies[-1].raw, page)
        else:
            recipe.decode(replies, page)
    except Exception as error:
        # The parser is not to blame, and its reply is kept for a mended decoder.
        raise TransientError(f"the decoder failed on a stored reply ({type(error).__name__}: {error})") from error
    if recipe.library and (refused := refusals(record)):
        page.status, page.error = "partial", f"a region was not read: {refused[0].error}"
    if page.status == "ok" and not page.markdown.strip() and not record.blank:
        page.status, page.error = "partial", "no text came back, though the page is not blank"
    return page
