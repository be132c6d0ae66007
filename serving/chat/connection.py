"""HTTP to one OpenAI-compatible server: bounded in flight, retried, and timed."""

import os
import re
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Annotated, Any, NamedTuple

import httpx
import msgspec
import tenacity
from msgspec import Struct

from parserig.core.errors import InputError, InstrumentError, some_of
from parserig.core.records import MAX_REPLY_BYTES, PAST_REPLY_LIMIT, Attempt
from parserig.core.settings import EndpointSettings
from parserig.serving.chat.completions import STREAMING, Completion, StopEarly, Stream
from parserig.serving.cluster.jobs import RequestFailed, TimedOut, TransientError

LONGEST_WAIT = 300.0

_TOO_LONG = re.compile(
    r"context[ _](?:length|window|size)|maximum (?:model length|number of tokens)|max_model_len|too many tokens"
    r"|(?:prompt|input) is too long|max_(?:completion_)?tokens.{0,40}too large",
    re.IGNORECASE,
)
# A rate limit, or a gateway's own trouble, says nothing about the request.
_BUSY = (408, 409, 425, 429, 502, 503, 504, 529)
_BACKOFF = tenacity.wait_exponential(multiplier=0.5, max=30) + tenacity.wait_random(0, 0.25)


class _Call(NamedTuple):
    path: str
    body: bytes | None
    shape: Any
    timeout: float | None = None
    stop_early: StopEarly | None = None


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


class _Faulted(_Retryable, RequestFailed):
    """The server erred, or the connection broke."""


class Refused(RequestFailed):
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
        self._concurrency, self._wanting = concurrency, set[object]()
        self._idle: deque[httpx.Client] = deque()

    def _new_client(self) -> httpx.Client:
        host = httpx.URL(self._url).host
        return httpx.Client(
            headers={"Content-Type": "application/json"}
            | ({"Authorization": f"Bearer {self._key}"} if self._key else {}),
            verify=self._tls,
            # Documents meant for this machine must not go to the environment's proxy.
            trust_env=not (host in ("localhost", "::1", "0.0.0.0") or host.startswith("127.")),
        )

    @property
    def free_slots(self) -> int:
        return max(0, self._concurrency - len(self._wanting))

    @contextmanager
    def _slot(self) -> Iterator[httpx.Client]:
        self._wanting.add(call := object())
        with self._slots:
            try:
                http = self._idle.pop()
            except IndexError:
                http = self._new_client()
            try:
                yield http
            finally:
                self._idle.append(http)
                self._wanting.remove(call)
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

    def _receive(self, response: httpx.Response, deadline: float, stream: Stream | None) -> bytes | None:
        """The body, or None if it was events, which go to `stream`. A server may ignore our wish for those."""
        content, has_events = bytearray(), False
        for chunk in response.iter_bytes():
            content += chunk
            if stream and response.is_success and (has_events or content.lstrip()[:1] not in b"{"):
                has_events = True
                if b"\n" in chunk:
                    *lines, content = content.split(b"\n")
                    if not all(stream.takes_more_after(bytes(line)) for line in lines):
                        return None
            if len(content) + len(stream.text if stream else "") > MAX_REPLY_BYTES:
                if response.is_success:
                    raise _Oversized(f"the reply of {self._url} is {PAST_REPLY_LIMIT}")
                break
            # httpx times each read, so by itself it would follow a reply that never ends.
            if time.perf_counter() > deadline:
                raise httpx.ReadTimeout("timed out")
        return None if has_events else bytes(content)

    def _failure(self, path: str, status: int, text: str, wait: float = 0.0) -> InstrumentError:
        text = self._without_key(text)
        message = f"{self._url}/{path} answered HTTP {status}: {text[:400]}"
        if status in (408, 409, 425, 429) or status >= 500:
            if wait > LONGEST_WAIT:
                return InstrumentError(f"{message}. It asks for a wait of {wait:.0f} s; run again after that")
            is_busy = wait > 0 or status in _BUSY
            return (_Retryable if is_busy else _Faulted)(message, wait)
        if status == 413 or (status in (400, 422) and _TOO_LONG.search(text)):
            return _TooLong(message)
        if status in (400, 422):
            return Refused(f"{message}. If it names a parameter, see `omit` and `body` in docs/settings.md")
        if status in (401, 403):
            return InstrumentError(f'{message}. Set key_env under [endpoints."{self._url}"] in parserig.toml')
        return InstrumentError(f"{message}. Check the URL, which usually ends in /v1")

    def _exchange(self, http: httpx.Client, call: _Call) -> Any:
        url, seconds = f"{self._url}/{call.path}", call.timeout or self._timeout
        stream = Stream(call.stop_early) if call.stop_early else None
        method, timeout = "GET" if call.body is None else "POST", httpx.Timeout(seconds, connect=min(10, seconds))
        deadline = time.perf_counter() + seconds
        try:
            # Leaving this block early closes the connection, and vLLM then drops the request.
            with http.stream(method, url, content=call.body, timeout=timeout) as response:
                content = self._receive(response, deadline, stream)
            if content is not None:
                if not response.is_success:
                    text = content.decode(errors="replace")
                    raise self._failure(call.path, response.status_code, text, _retry_after(response))
                return msgspec.json.decode(content, type=call.shape)
        except httpx.HTTPError as error:
            message = f"no answer from {self._url} ({self._without_key(str(error) or type(error).__name__)})"
            # Waiting that long again is left to the dispatcher, which first frees the server of other work.
            if isinstance(error, httpx.ReadTimeout) and call.shape is Completion:
                raise TimedOut(f"no answer from {self._url} within {seconds:g} s") from None
            is_unreached = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            raise (_Retryable if is_unreached else _Faulted)(message) from None
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise _Faulted(f"{url} did not answer in OpenAI's format ({error})") from None
        assert stream
        if failed := stream.error:
            raise self._failure(call.path, failed.code if isinstance(failed.code, int) else 500, failed.message)
        return stream.completion()

    def _call_once(self, http: httpx.Client, call: _Call) -> tuple[Any, float, float]:
        if self._stopping.is_set():
            raise InstrumentError("the run was stopped")
        started, share = time.perf_counter(), self._busy.mark(+1)
        try:
            value = self._exchange(http, call)
        finally:
            share = self._busy.mark(-1) - share
        if isinstance(value, Completion) and value.was_dropped:
            raise _Faulted(f"{self._url} gave up on a request")
        return value, time.perf_counter() - started, share

    def _call(self, call: _Call) -> tuple[Any, float, float]:
        """The reply, its seconds, and its share of the busy time. The slot is held while backing off."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_Retryable),
            stop=tenacity.stop_after_attempt(self._settings.attempts),
            wait=_wait,
            sleep=self._sleep,
            reraise=True,
        )
        with self._slot() as http:
            return retrying(self._call_once, http, call)

    def _sleep(self, seconds: float) -> None:
        self._stopping.wait(seconds)

    def choose_model(self, name: str, alias: str | None = None) -> None:
        """Another job may own the port, and it must get no document."""
        listed = {model.id: model.root for model in self._call(_Call("models", None, _Models))[0].data}
        # Gemini lists its models under `models/`, and Ollama adds a default tag.
        if listed.keys() & {name, f"models/{name}", f"{name}:latest"}:
            self._model = name
        elif alias and alias in listed:
            if (root := listed[alias]) and _is_another_model(root, name, alias):
                raise InputError(f"{self._url} serves {root!r} under the name {alias!r}, not {name!r}")
            self._model = alias
        else:
            raise InputError(f"{self._url} does not serve {name!r}; it has {some_of(listed) or 'no models'}")

    def complete(
        self, request: Mapping[str, Any], timeout: float | None = None, stop_early: StopEarly | None = None
    ) -> Attempt:
        """With `stop_early`, the reply is streamed, unless the endpoint's settings omit `stream`."""
        streaming = STREAMING if stop_early and "stream" not in self._settings.omit else {}
        body = {"model": self._model, **request, **streaming, **self._settings.body}
        body = {name: value for name, value in body.items() if name not in self._settings.omit}
        while True:
            call = _Call("chat/completions", msgspec.json.encode(body), Completion, timeout, stop_early)
            try:
                return Completion.attempt(*self._call(call))
            except _Oversized as error:
                return Attempt("", "error", 0.0, error=str(error))
            except _TooLong as error:
                # The room kept for the reply counts against the context, and the document itself may well fit.
                if body.pop("max_tokens", None) is None:
                    return Attempt("", "too_long", 0.0, error=str(error))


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
        images: _Images = self._call(_Call("images/edits", form.read(), _Images))[0]
        return images.data[0].b64_json


def _is_another_model(root: str, name: str, alias: str) -> bool:
    """A folder may have any name, unless the alias says nothing either."""
    if re.fullmatch(r"\w[\w.-]*/[\w.-]+", root) and root.lower() != name.lower() and alias != "model":
        return True
    letters, wanted = (re.sub(r"[\W_]", "", each.lower()) for each in (root, name.rpartition("/")[2]))
    return alias == "model" and wanted not in letters
