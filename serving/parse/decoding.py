"""From a stored page to its markdown and blocks."""

from functools import cache
from pathlib import Path

import parserig
from parserig.core.keys import content_key, digest
from parserig.core.parses import Page
from parserig.core.records import Attempt, PageRecord
from parserig.serving.recipe import LibraryRecipe, Recipe

# How the errors of pages begin whose reply is stored, and which the recipe's own code then failed on.
DECODER_FAILED, RECIPE_FAILED = "the decoder failed", "the recipe failed"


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
    error = record.attempts[-1].error if record.attempts else "nothing was asked"
    # Without a library's own output, the replies to its requests make no page.
    if error and (not replies or recipe.library or error.startswith(RECIPE_FAILED)):
        return Page(*size, status="failed", error=error)
    page = Page(*size)
    try:
        if isinstance(recipe, LibraryRecipe):
            recipe.decode(replies[-1].raw, page)
        else:
            recipe.decode(replies, page)
    except Exception as raised:
        # Its reply is kept for a mended decoder.
        return Page(*size, status="failed", error=f"{DECODER_FAILED} ({type(raised).__name__}: {raised})"[:500])
    if recipe.library and (refused := refusals(record)):
        page.status, page.error = "partial", f"a region was not read: {refused[0].error}"
    if page.status == "ok" and not page.markdown.strip() and not record.blank:
        page.status, page.error = "partial", "no text came back, though the page is not blank"
    return page
