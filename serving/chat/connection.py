"""HTTP to one OpenAI-compatible server: bounded in flight, retried, and timed."""

import os
import re
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Annotated, Any

import httpx
import msgspec
import tenacity
from msgspec import Struct

from parserig.core.errors import InputError, InstrumentError, some_of
from parserig.core.records import MAX_REPLY_BYTES, PAST_REPLY_LIMIT, Attempt
from parserig.core.settings import EndpointSettings
from parserig.serving.cluster.jobs import TransientError

LONGEST_WAIT = 300.0

_TOO_LONG = re.compile(
    r"context[ _](?:length|window|size)|maximum (?:model length|number of tokens)|max_model_len|too many tokens"
    r"|(?:prompt|input) is too long|max_(?:completion_)?tokens.{0,40}too large",
    re.IGNORECASE,
)
# Servers other than vLLM and OpenAI have their own words for why a reply ended.
_FINISH_REASONS = dict.fromkeys(("", "eos", "eos_token", "end_turn", "stop_sequence"), "stop") | {
    "max_tokens": "length"
}
_BACKOFF = tenacity.wait_exponential(multiplier=0.5, max=30) + tenacity.wait_random(0, 0.25)


class _Message(Struct):
    content: str | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _PromptDetails(Struct):
    cached_tokens: int | None = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _PromptDetails | None = None


class _Completion(Struct):
    choices: list[_Choice]
    usage: _Usage | None = None


class _Model(Struct):
    id: str
    # vLLM's own: the hub id or folder that it loaded.
    root: str | None = None


class _Models(Struct):
    data: list[_Model]


class _Retryable(TransientError):
    """A fault that another try may not meet."""

    def __init__(self, message: str, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Unanswered(_Retryable):
    """No reply at all: the connection broke, or the time ran out."""


class Refused(TransientError):
    """A request that the endpoint will never take."""


class _TooLong(Refused):
    pass


class _Oversized(Refused):
    pass


def _retry_after(response: httpx.Response) -> float:
    """The header holds seconds or a date (RFC 9110, 10.2.3)."""
    value = response.headers.get("retry-after", "0").strip()
    try:
        return float(value) if value[:1].isdigit() else parsedate_to_datetime(value).timestamp() - time.time()
    except ValueError:
        return 0.0


def _wait(state: tenacity.RetryCallState) -> float:
    fault = state.outcome.exception() if state.outcome else None
    return max(_BACKOFF(state), fault.retry_after if isinstance(fault, _Retryable) else 0.0)


class _BusyTime:
    """Splits each moment equally among the requests in flight, so that their shares add up to the busy time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._in_flight, self._share, self._since = 0, 0.0, 0.0

    def mark(self, change: int) -> float:
        """The share of a request that had always been in flight."""
        with self._lock:
            now = time.perf_counter()
            self._share += (now - self._since) / self._in_flight if self._in_flight else 0.0
            self._in_flight, self._since = self._in_flight + change, now
            return self._share


def _read_key(url: str, variable: str | None) -> str:
    key = os.environ.get(variable, "").strip() if variable else ""
    if variable and not re.fullmatch(r"[!-~]+", key):
        # The setting is not repeated, in case the key itself was put there.
        raise InputError(f"the variable that key_env names for {url} is not set, or holds no key; export it")
    return key


class Connection:
    """Any number of threads may call it. Those beyond `concurrency` wait with their requests ready."""

    def __init__(self, url: str, settings: EndpointSettings, concurrency: int, timeout: float) -> None:
        self._url, self._settings, self._timeout = url, settings, settings.timeout or timeout
        self._key = _read_key(url, settings.key_env)
        self._model = ""
        self._stopping = threading.Event()
        self._busy = _BusyTime()
        self._tls = httpx.create_ssl_context()
        # A client per slot: one shared pool takes time for every request in proportion to its size.
        self._slots = threading.Semaphore(concurrency)
        self._idle: deque[httpx.Client] = deque()

    def _new_client(self) -> httpx.Client:
        host = httpx.URL(self._url).host
        return httpx.Client(
            headers={"Content-Type": "application/json"}
            | ({"Authorization": f"Bearer {self._key}"} if self._key else {}),
            timeout=httpx.Timeout(self._timeout, connect=min(10, self._timeout)),
            verify=self._tls,
            # Documents meant for this machine must not go to the environment's proxy.
            trust_env=not (host in ("localhost", "::1", "0.0.0.0") or host.startswith("127.")),
        )

    @contextmanager
    def _slot(self) -> Iterator[httpx.Client]:
        with self._slots:
            try:
                http = self._idle.pop()
            except IndexError:
                http = self._new_client()
            try:
                yield http
            finally:
                self._idle.append(http)
                if self._stopping.is_set():
                    self.close()

    def close(self) -> None:
        """Nothing more is sent. Replies on their way are paid for, so they still arrive."""
        self._stopping.set()
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text

    def _receive(self, response: httpx.Response, started: float) -> bytes:
        """httpx times each read, so by itself it would follow a reply that never ends."""
        content = bytearray()
        for chunk in response.iter_bytes():
            content += chunk
            if len(content) > MAX_REPLY_BYTES:
                if response.is_success:
                    raise _Oversized(f"the reply of {self._url} is {PAST_REPLY_LIMIT}")
                break
            if time.perf_counter() - started > self._timeout:
                raise httpx.ReadTimeout("timed out")
        return bytes(content)

    def _call_once(self, http: httpx.Client, path: str, body: bytes | None, shape: Any) -> tuple[Any, float, float]:
        if self._stopping.is_set():
            raise InstrumentError("the run was stopped")
        started, share = time.perf_counter(), self._busy.mark(+1)
        try:
            with http.stream("GET" if body is None else "POST", f"{self._url}/{path}", content=body) as response:
                content = self._receive(response, started)
        except httpx.HTTPError as error:
            reason = self._without_key(str(error) or type(error).__name__)
            raise Unanswered(f"no answer from {self._url} ({reason})") from None
        finally:
            share = self._busy.mark(-1) - share
        status = response.status_code
        if response.is_success:
            try:
                value = msgspec.json.decode(content, type=shape)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                raise _Retryable(f"{self._url}/{path} did not answer in OpenAI's format ({error})") from None
            if isinstance(value, _Completion) and _was_dropped(value):
                raise _Retryable(f"{self._url} gave up on a request")
            return value, time.perf_counter() - started, share
        text = self._without_key(content.decode(errors="replace"))
        message = f"{self._url}/{path} answered HTTP {status}: {text[:400]}"
        if status in (408, 409, 425, 429) or status >= 500:
            if (wait := _retry_after(response)) > LONGEST_WAIT:
                raise InstrumentError(f"{message}. It asks for a wait of {wait:.0f} s; run again after that")
            raise _Retryable(message, wait)
        if status == 413 or (status in (400, 422) and _TOO_LONG.search(text)):
            raise _TooLong(message)
        if status in (400, 422):
            raise Refused(f"{message}. If it names a parameter, see `omit` and `body` in docs/settings.md")
        if status in (401, 403):
            raise InstrumentError(f'{message}. Set key_env under [endpoints."{self._url}"] in parserig.toml')
        raise InstrumentError(f"{message}. Check the URL, which usually ends in /v1")

    def _call(self, path: str, body: bytes | None, shape: Any) -> tuple[Any, float, float]:
        """The reply, its seconds, and its share of the busy time. The slot is held while backing off."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_Retryable),
            stop=tenacity.stop_after_attempt(self._settings.attempts),
            wait=_wait,
            sleep=self._sleep,
            reraise=True,
        )
        with self._slot() as http:
            return retrying(self._call_once, http, path, body, shape)

    def _sleep(self, seconds: float) -> None:
        self._stopping.wait(seconds)

    def choose_model(self, name: str, alias: str | None = None) -> None:
        """Another job may own the port, and it must get no document."""
        listed = {model.id: model.root for model in self._call("models", None, _Models)[0].data}
        # Gemini lists its models under `models/`, and Ollama adds a default tag.
        if listed.keys() & {name, f"models/{name}", f"{name}:latest"}:
            self._model = name
        elif alias and alias in listed:
            if (root := listed[alias]) and _is_another_model(root, name, alias):
                raise InputError(f"{self._url} serves {root!r} under the name {alias!r}, not {name!r}")
            self._model = alias
        else:
            raise InputError(f"{self._url} does not serve {name!r}; it has {some_of(listed) or 'no models'}")

    def complete(self, request: Mapping[str, Any]) -> Attempt:
        body = {"model": self._model, **request, **self._settings.body}
        return self._complete({name: value for name, value in body.items() if name not in self._settings.omit})

    def _complete(self, body: dict[str, Any]) -> Attempt:
        try:
            completion, seconds, share = self._call("chat/completions", msgspec.json.encode(body), _Completion)
        except _Oversized as error:
            return Attempt("", "error", 0.0, error=str(error))
        except _TooLong as error:
            if "max_tokens" not in body:
                return Attempt("", "too_long", 0.0, error=str(error))
            # The room kept for the reply counts against the context, and the document itself may well fit.
            return self._complete({name: value for name, value in body.items() if name != "max_tokens"})
        choice, usage = completion.choices[0], completion.usage or _Usage()
        reason = (choice.finish_reason or "").lower()
        return Attempt(
            choice.message.content or "",
            _FINISH_REASONS.get(reason, reason),
            seconds,
            input_tokens=usage.prompt_tokens or 0,
            cached_tokens=(usage.prompt_tokens_details or _PromptDetails()).cached_tokens or 0,
            output_tokens=usage.completion_tokens or 0,
            server_seconds=share,
        )


def _was_dropped(completion: _Completion) -> bool:
    return not completion.choices or completion.choices[0].finish_reason in ("abort", "error")


class _Image(Struct):
    b64_json: bytes


class _Images(Struct):
    data: Annotated[list[_Image], msgspec.Meta(min_length=1)]


class ImageConnection(Connection):
    """To OpenAI's `images/edits`, which takes a multipart form."""

    _FORM_TYPE = f"multipart/form-data; boundary={os.urandom(16).hex()}"

    def _new_client(self) -> httpx.Client:
        http = super()._new_client()
        http.headers["Content-Type"] = self._FORM_TYPE
        return http

    def edit(self, png: bytes, mask: bytes, prompt: str, size: tuple[int, int]) -> bytes:
        """The mask is transparent where the image may change. A link in place of the image is not followed."""
        body = {"model": self._model, "prompt": prompt, "size": f"{size[0]}x{size[1]}", **self._settings.body}
        form = httpx.Request(
            "POST",
            self._url,
            data={name: value for name, value in body.items() if name not in self._settings.omit},
            files={"image": ("page.png", png, "image/png"), "mask": ("mask.png", mask, "image/png")},
            headers={"Content-Type": self._FORM_TYPE},
        )
        images: _Images = self._call("images/edits", form.read(), _Images)[0]
        return images.data[0].b64_json


def _is_another_model(root: str, name: str, alias: str) -> bool:
    """A folder may have any name, unless the alias says nothing either."""
    if re.fullmatch(r"\w[\w.-]*/[\w.-]+", root) and root.lower() != name.lower() and alias != "model":
        return True
    letters, wanted = (re.sub(r"[\W_]", "", each.lower()) for each in (root, name.rpartition("/")[2]))
    return alias == "model" and wanted not in letters
