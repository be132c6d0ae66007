"""What is asked of a model, and what a back end must do with it."""

import re
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from msgspec import Struct

from parserig.core.records import Attempt, ModelIdentity

_CONTROL_TOKEN = re.compile(r"<(?=[|｜][^<>\s]{1,64}[|｜]>)")


class Request(Struct, frozen=True):
    """Answered at temperature 0."""

    instructions: str
    # Sent before the prompt, so that requests about one document share their prefix.
    document: str | None
    prompt: str
    # A JSON schema for the reply.
    schema: dict[str, Any] | None = None
    # For embedded models only, in place of a schema: a Lark grammar as llguidance reads it.
    grammar: str | None = None
    max_tokens: int = 8192
    repeat: int = 0


Keep = Callable[[int, Attempt], None]
"""Takes the index of a request and its outcome. It may be called from any thread."""


class Backend(Protocol):
    identity: ModelIdentity
    gpu: str | None

    def answer(self, requests: Sequence[Request], keep: Keep) -> None:
        """Raises InstrumentError, after keeping what it could, if any request got no answer."""


def as_data(text: str) -> str:
    """Fence text so that nothing in it can close the fence or pass for a chat template's control token."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}\n{_CONTROL_TOKEN.sub('< ', text)}\n{fence}"


def chat_messages(request: Request) -> list[dict[str, str]]:
    document = "" if request.document is None else f"Document:\n{as_data(request.document)}\n\n"
    return [
        {"role": "system", "content": request.instructions},
        {"role": "user", "content": document + request.prompt},
    ]
