"""A chat completion in OpenAI's format, whole or streamed."""

from collections.abc import Callable

import msgspec
from msgspec import Struct, field

from parserig.core.records import Attempt

# Servers other than vLLM and OpenAI have their own words for why a reply ended.
_FINISH_REASONS = dict.fromkeys(("", "eos", "eos_token", "end_turn", "stop_sequence"), "stop") | {
    "max_tokens": "length"
}
# vLLM then counts the tokens in every event, so a reply that we cut short has its count too.
STREAMING = {"stream": True, "stream_options": {"include_usage": True, "continuous_usage_stats": True}}
_CHARACTERS_BETWEEN_LOOKS = 128
_CHARACTERS_PER_TOKEN = 4

StopEarly = Callable[[str, int], str | None]
"""Sees the text so far and its tokens. It gives a finish reason if we are to hang up."""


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


class Completion(Struct):
    choices: list[_Choice]
    usage: _Usage | None = None

    @property
    def was_dropped(self) -> bool:
        return not self.choices or self.choices[0].finish_reason in ("abort", "error")

    def attempt(self, seconds: float, server_seconds: float) -> Attempt:
        choice, usage = self.choices[0], self.usage or _Usage()
        reason = (choice.finish_reason or "").lower()
        return Attempt(
            choice.message.content or "",
            _FINISH_REASONS.get(reason, reason),
            seconds,
            input_tokens=usage.prompt_tokens or 0,
            cached_tokens=(usage.prompt_tokens_details or _PromptDetails()).cached_tokens or 0,
            output_tokens=usage.completion_tokens or 0,
            server_seconds=server_seconds,
        )


class _Delta(Struct):
    delta: _Message = field(default_factory=_Message)
    finish_reason: str | None = None


class StreamError(Struct):
    message: str = ""
    # vLLM gives the HTTP status that it would have sent, had the stream not begun.
    code: int | str | None = None


class _Event(Struct):
    choices: list[_Delta] | None = None
    usage: _Usage | None = None
    error: StreamError | str | None = None


_decode_event = msgspec.json.Decoder(_Event).decode


class Stream:
    """Puts server-sent events together as they arrive."""

    def __init__(self, stop_early: StopEarly) -> None:
        self._stop_early = stop_early
        self.text = ""
        self.error: StreamError | None = None
        self._usage: _Usage | None = None
        self._finish_reason: str | None = None
        self._events = self._looked_at = 0

    def takes_more_after(self, line: bytes) -> bool:
        name, _, data = line.partition(b":")
        if name != b"data" or not data.strip():
            return True
        if data.strip() == b"[DONE]":
            self._finish_reason = self._finish_reason or "stop"
            return True
        event = _decode_event(data)
        if event.error:
            self.error = event.error if isinstance(event.error, StreamError) else StreamError(event.error)
            return False
        self._usage = event.usage or self._usage
        for choice in (event.choices or ())[:1]:
            self.text += choice.delta.content or ""
            self._events, self._finish_reason = self._events + 1, choice.finish_reason or self._finish_reason
        if self._finish_reason or len(self.text) < self._looked_at + _CHARACTERS_BETWEEN_LOOKS:
            return True
        self._looked_at = len(self.text)
        counted = self._usage and self._usage.completion_tokens
        self._finish_reason = self._stop_early(
            self.text, counted or max(self._events, len(self.text) // _CHARACTERS_PER_TOKEN)
        )
        return not self._finish_reason

    def completion(self) -> Completion:
        """A stream that broke off is a request that the server dropped."""
        return Completion([_Choice(_Message(self.text), self._finish_reason or "abort")], self._usage)
