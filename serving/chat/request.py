"""What is asked of a model, and what a back end must do with it."""

import pkgutil
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

from msgspec import Struct

from parserig.core.errors import InstrumentError
from parserig.core.origin import Origin
from parserig.core.records import Attempt, ModelIdentity
from parserig.core.store import Store

_CONTROL_TOKEN = re.compile(r"<(?=[|｜][^<>\s]{1,64}[|｜]>|(?:start|end)_of_\w{1,20}>|image>)")
_FENCE = re.compile("````*")


class Request(Struct, frozen=True, omit_defaults=True):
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
    # PNG files from `page_images`, shown before the text. Their names stand for their content.
    images: tuple[Path, ...] = ()
    # Names a function, as `module:name`, that gives None for the text of an unusable reply.
    # A server is then asked again, and such a reply is never stored.
    check: str | None = None

    def accepts(self, attempt: Attempt) -> bool:
        return self.check is None or pkgutil.resolve_name(self.check)(attempt.raw) is not None


Keep = Callable[[int, Attempt, Origin], None]
"""Takes the index of a request, its outcome, and where it was answered."""
IsWanted = Callable[[int], bool]
"""Asked just before the request at this index is sent."""


class Backend(Protocol):
    identity: ModelIdentity

    def answer(
        self, requests: Sequence[Request], keep: Keep, store: Store, is_wanted: IsWanted, answered: Sequence[Request]
    ) -> None:
        """Raises InstrumentError, after keeping what it could, if a wanted request got no answer.

        `answered` are requests like these that the model has answered before.
        """


def as_data(text: str, beside: str = "") -> str:
    """Fence text so that nothing in it, or `beside` it, can close the fence or pass for a control token."""
    fence = "`" + max(_FENCE.findall(text) + _FENCE.findall(beside), default="``")
    return f"{fence}\n{_CONTROL_TOKEN.sub('< ', text)}\n{fence}"


def read_image(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InstrumentError(f"can't read {path}: {error.strerror}. Run again") from error


def _image_part(path: Path) -> dict[str, Any]:
    from parserig.serving.pictures import data_url

    return {"type": "image_url", "image_url": {"url": data_url(read_image(path))}}


def chat_messages(request: Request) -> list[dict[str, Any]]:
    document = "" if request.document is None else f"Document:\n{as_data(request.document)}\n\n"
    text = document + request.prompt
    content = [*map(_image_part, request.images), {"type": "text", "text": text}] if request.images else text
    return [{"role": "system", "content": request.instructions}, {"role": "user", "content": content}]
