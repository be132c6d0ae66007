"""The back end for any OpenAI-compatible endpoint."""

import os
import re
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
import msgspec
import tenacity
from msgspec import Struct

from parserig.core.errors import InputError, InstrumentError, RigError, some_of
from parserig.core.records import Attempt, ModelIdentity
from parserig.core.settings import EndpointSettings
from parserig.serving.chat import Keep, Request, chat_messages

LONGEST_WAIT = 300.0
# An endpoint that fails this many requests in a row, retries and all, is down.
FAILURES_IN_A_ROW = 8

_TOO_LONG = re.compile(
    r"context[ _](?:length|window|size)|maximum (?:model length|number of tokens)|max_model_len|too many tokens"
    r"|(?:prompt|input) is too long|max_(?:completion_)?tokens.{0,40}too large",
    re.IGNORECASE,
)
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


class _Models(Struct):
    data: list[_Model]


class _Passing(InstrumentError):
    """A fault that another try may not meet."""

    def __init__(self, message: str, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class _Refused(InstrumentError):
    """A request that the endpoint will never take."""


class _TooLong(_Refused):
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
    return max(_BACKOFF(state), fault.retry_after if isinstance(fault, _Passing) else 0.0)


class Endpoint:
    gpu: str | None = None

    def __init__(self, model: str, url: str, settings: EndpointSettings, concurrency: int) -> None:
        self._model, self._url, self._settings, self._concurrency = model, url, settings, concurrency
        self._key = ""
        self._stopping = threading.Event()
        changes = {name: value for name, value in (("body", settings.body), ("omit", settings.omit)) if value}
        self.identity = ModelIdentity(f"{model}@{url}", "endpoint", settings.revision, changes)

    def _connect(self) -> httpx.Client:
        if variable := self._settings.key_env:
            self._key = os.environ.get(variable, "").strip()
            if not re.fullmatch(r"[!-~]+", self._key):
                # The setting is not repeated, in case the key itself was put there.
                raise InputError(
                    f"the variable that key_env names for {self._url} is not set, or holds no key; export it"
                )
        host = httpx.URL(self._url).host
        return httpx.Client(
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=httpx.Timeout(self._settings.timeout, connect=min(10, self._settings.timeout)),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=self._concurrency),
            # Documents meant for this machine must not go to the environment's proxy.
            trust_env=not (host in ("localhost", "::1", "0.0.0.0") or host.startswith("127.")),
        )

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text

    def _call_once(self, http: httpx.Client, path: str, body: object, shape: Any) -> tuple[Any, float]:
        if self._stopping.is_set():
            raise InstrumentError("the run was stopped")
        started = time.perf_counter()
        try:
            response = http.request("GET" if body is None else "POST", f"{self._url}/{path}", json=body)
        except httpx.HTTPError as error:
            raise _Passing(self._without_key(f"no answer from {self._url} ({error or type(error).__name__})")) from None
        status = response.status_code
        if response.is_success:
            try:
                value = msgspec.json.decode(response.content, type=shape)
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                raise _Passing(f"{self._url}/{path} did not answer in OpenAI's format ({error})") from None
            if isinstance(value, _Completion) and _was_dropped(value):
                raise _Passing(f"{self._url} gave up on a request")
            return value, time.perf_counter() - started
        message = f"{self._url}/{path} answered HTTP {status}: {self._without_key(response.text)[:400]}"
        if status in (408, 409, 425, 429) or status >= 500:
            if (wait := _retry_after(response)) > LONGEST_WAIT:
                raise InstrumentError(f"{message}. It asks for a wait of {wait:.0f} s; run again after that")
            raise _Passing(message, wait)
        if status == 413 or (status in (400, 422) and _TOO_LONG.search(response.text)):
            raise _TooLong(message)
        if status in (400, 422):
            raise _Refused(f"{message}. If it names a parameter, see `omit` and `body` in docs/settings.md")
        if status in (401, 403):
            raise InstrumentError(f'{message}. Set key_env under [endpoints."{self._url}"] in parserig.toml')
        raise InstrumentError(f"{message}. Check the URL, which usually ends in /v1")

    def _call(self, http: httpx.Client, path: str, body: object, shape: Any) -> tuple[Any, float]:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_Passing),
            stop=tenacity.stop_after_attempt(self._settings.attempts),
            wait=_wait,
            sleep=self._sleep,
            reraise=True,
        )
        return retrying(self._call_once, http, path, body, shape)

    def _sleep(self, seconds: float) -> None:
        self._stopping.wait(seconds)

    def _check_model(self, http: httpx.Client) -> None:
        """Another job may own the port, and it must get no document."""
        names = [model.id for model in self._call(http, "models", None, _Models)[0].data]
        # Gemini lists its models under `models/`, and Ollama adds a default tag.
        if not {self._model, f"models/{self._model}", f"{self._model}:latest"} & set(names):
            raise InputError(f"{self._url} does not serve {self._model!r}; it has {some_of(names) or 'no models'}")

    def _body(self, request: Request) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self._model,
            "messages": chat_messages(request),
            "temperature": 0,
            "max_tokens": request.max_tokens,
        }
        if request.schema is not None:
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "answer", "schema": request.schema},
            }
        return {name: value for name, value in (body | self._settings.body).items() if name not in self._settings.omit}

    def _complete(self, http: httpx.Client, body: dict[str, Any]) -> Attempt:
        try:
            completion, seconds = self._call(http, "chat/completions", body, _Completion)
        except _TooLong as error:
            if "max_tokens" not in body:
                return Attempt("", "too_long", 0.0, error=str(error))
            # The room kept for the reply counts against the context, and the document itself may well fit.
            return self._complete(http, {name: value for name, value in body.items() if name != "max_tokens"})
        choice, usage = completion.choices[0], completion.usage or _Usage()
        return Attempt(
            choice.message.content or "",
            choice.finish_reason or "stop",
            seconds,
            input_tokens=usage.prompt_tokens or 0,
            cached_tokens=(usage.prompt_tokens_details or _PromptDetails()).cached_tokens or 0,
            output_tokens=usage.completion_tokens or 0,
        )

    def answer(self, requests: Sequence[Request], keep: Keep) -> None:
        self._stopping.clear()
        with self._connect() as http:
            self._check_model(http)
            pool = ThreadPoolExecutor(self._concurrency)

            def finish(index: int) -> None:
                keep(index, self._complete(http, self._body(requests[index])))

            fault, in_a_row = None, 0
            try:
                for future in as_completed([pool.submit(finish, index) for index in range(len(requests))]):
                    try:
                        future.result()
                        in_a_row = 0
                    except (_Passing, _Refused) as error:
                        fault, in_a_row = error, in_a_row + 1
                        if in_a_row >= FAILURES_IN_A_ROW:
                            raise
            except RigError:
                # Replies on their way are paid for, so they are waited for and kept.
                self._stopping.set()
                pool.shutdown(cancel_futures=True)
                raise
            finally:
                self._stopping.set()
                pool.shutdown(wait=False, cancel_futures=True)
            if fault:
                raise fault


def _was_dropped(completion: _Completion) -> bool:
    return not completion.choices or completion.choices[0].finish_reason in ("abort", "error")
