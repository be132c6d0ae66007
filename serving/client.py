"""The one way to call a model: named alike everywhere, cached by content, with tokens counted."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

import msgspec

from parserig.core.errors import InputError, InstrumentError
from parserig.core.keys import content_key, digest
from parserig.core.origin import origin_now
from parserig.core.progress import progress_bar
from parserig.core.records import Attempt, ReplyRecord, Usage
from parserig.core.settings import EndpointSettings, Settings
from parserig.core.store import Store
from parserig.serving.chat import Backend, Request

_AT_URL = re.compile(r"(?P<model>.+?)@(?P<url>https?://.+)", re.IGNORECASE)


@dataclass
class Replies:
    # In the order of the requests. None where the model could not be reached.
    attempts: list[Attempt | None]
    usage: Usage
    fault: str | None


def _checked_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_plain = parts.hostname and parts.port != 0 and not (parts.username or parts.password or parts.query)
    except ValueError:
        is_plain = False
    if not is_plain or not url.isprintable():
        raise InputError(
            "an endpoint's URL must look like https://HOST[:PORT]/v1, with no key in it; "
            "name the key's variable with key_env in parserig.toml"
        )
    return url.rstrip("/")


def open_backend(name: str, settings: Settings, revision: str | None = None) -> Backend:
    """`name` is MODEL@URL, a hub id or a folder of weights. Nothing loads or connects until it is asked."""
    if named := _AT_URL.fullmatch(name):
        from parserig.serving.endpoint import Endpoint

        url = _checked_url(named["url"])
        configured = {key.rstrip("/"): value for key, value in settings.endpoints.items()}
        return Endpoint(named["model"], url, configured.get(url, EndpointSettings()), settings.concurrency)
    if "@" in name or "://" in name:
        raise InputError("name a model as MODEL@http(s)://HOST/v1, as a hub id, or as a folder")
    from parserig.serving.embedded import Embedded

    return Embedded(name, revision)


def ask(backend: Backend, requests: Sequence[Request], store: Store, label: str) -> Replies:
    """Send what the store has no reply to, each distinct request once, and store each reply as it comes."""
    model_key = content_key(backend.identity).encode()
    # Not sorted: the order of a schema's properties is the order in which they are answered.
    keys = [digest(model_key + msgspec.json.encode(request)) for request in requests]
    distinct = dict(zip(keys, requests, strict=True))
    known = {key: record.attempt for key in distinct if (record := store.reply(key))}
    missing = [key for key in distinct if key not in known]
    usage, fault = Usage(), None

    if missing:
        with progress_bar(label, len(missing), "question") as bar:

            def keep(index: int, attempt: Attempt) -> None:
                # A server's context length is a setting that may have been raised by the next run.
                if attempt.finish_reason != "too_long" or backend.identity.backend != "endpoint":
                    store.put_reply(missing[index], ReplyRecord(backend.identity, attempt, origin_now(backend.gpu)))
                known[missing[index]] = attempt
                bar.update()

            try:
                backend.answer([distinct[key] for key in missing], keep)
            except InstrumentError as error:
                fault = str(error)

    usage.requests, usage.sent_now = len(known), sum(key in known for key in missing)
    for attempt in known.values():
        usage.input_tokens += attempt.input_tokens
        usage.cached_tokens += attempt.cached_tokens
        usage.output_tokens += attempt.output_tokens
        usage.seconds += attempt.seconds
    return Replies([known.get(key) for key in keys], usage, fault)
