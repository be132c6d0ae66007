"""What the run store keeps. These shapes are the stored format: add fields with defaults, change none."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from parserig.core.origin import Origin
from parserig.core.parses import Page

MAX_REPLY_BYTES = 20_000_000
PAST_REPLY_LIMIT = f"past the limit of {MAX_REPLY_BYTES // 1_000_000} MB"

# The finish reason of a page or request that fails by itself on a server that is otherwise sound.
UNANSWERED = "unanswered"

_Side = Annotated[float, Meta(gt=0)]


class ParserIdentity(Struct, frozen=True):
    """All that can change a parser's raw reply. Decoding is not part of it."""

    name: str
    model: str
    revision: str
    settings: dict[str, Any]


class ModelIdentity(Struct, frozen=True, omit_defaults=True):
    """All that can change a reader's or judge's reply, besides the request."""

    name: str
    backend: str
    revision: str | None = None
    settings: dict[str, Any] = {}


class Outline(Struct, frozen=True):
    """A document's pages as displayed: points for a PDF, pixels for an image."""

    sizes: Annotated[list[tuple[_Side, _Side]], Meta(min_length=1)]


class Attempt(Struct, frozen=True, omit_defaults=True):
    """One call to a model or library, before any conversion."""

    raw: str
    # "stop" is a whole reply. Also "length", "repetition" (a loop that was stopped), "too_long", "refused", "error",
    # "crash", "timeout", UNANSWERED, or a server's word.
    finish_reason: str
    seconds: float
    stage: str = "main"
    error: str | None = None
    cpu_seconds: float | None = None
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    image_size: tuple[int, int] | None = None
    # Its share of the server's busy time: each moment is split among the requests in flight.
    server_seconds: float | None = None


class Decoded(Struct, frozen=True):
    """A page as one version of the rig decoded it. Any other version decodes it again."""

    decoder: str
    page: Page


class PageRecord(Struct, frozen=True, omit_defaults=True):
    """Every attempt at one page, oldest first."""

    attempts: list[Attempt]
    origin: Origin
    # Whether the page shows nothing, which decides if an empty reply is right. None when not looked at.
    blank: bool | None = None
    decoded: Decoded | None = None
    # Drawing the picture that a server was sent.
    drawing: Attempt | None = None
    # How long the library that read it took to load.
    load_seconds: float | None = None
    # How much less time the attempts took than the sum of theirs, for having run together.
    overlap_seconds: float = 0.0


class ReplyRecord(Struct, frozen=True):
    """One reader or judge call."""

    model: ModelIdentity
    attempt: Attempt
    origin: Origin


class Usage(Struct):
    """Every distinct request behind a result, whether it was sent in this run or an earlier one."""

    requests: int = 0
    sent_now: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0.0
