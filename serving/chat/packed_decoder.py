"""Greedy, grammar-bound decoding of many prompts that start alike, on transformers.

The shared start is computed once. The prompts then advance together in one row of the cache, kept
apart by the attention mask, so each pass over the weights serves them all and the start is not repeated.
"""

import copy
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import llguidance.hf
import torch
from llguidance import LLMatcher

from parserig.core.errors import InstrumentError
from parserig.serving.chat.request import Request

PACK_SIZE = 16
# The mask, and the attention that it wastes, grow with the square of a pack's own tokens.
PACK_TOKENS = 4096


def grammar_of(request: Request) -> str:
    if request.schema is not None:
        # Fixed spacing leaves the model only the values to write.
        spacing: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
        return LLMatcher.grammar_from_json_schema(request.schema, defaults=spacing)
    return LLMatcher.grammar_from_lark(request.grammar or "start: /(.|\\n)*/")


@dataclass
class Job:
    prompt: list[int]
    grammar: str
    max_tokens: int
    output: list[int] = field(default_factory=list)
    finish_reason: str | None = None
    cached_tokens: int = 0
    seconds: float = 0.0


@dataclass
class _Branch:
    job: Job
    matcher: LLMatcher
    unread: list[int]
    position: int

    def accept(self, chosen: list[int]) -> None:
        """Take the model's choice, then whatever the grammar leaves no choice about."""
        self.matcher.consume_tokens(chosen)
        forced = self.matcher.compute_ff_tokens()
        self.matcher.consume_tokens(forced)
        if self.matcher.is_error():
            raise InstrumentError(f"structured output failed: {self.matcher.get_error()[:300]}")
        self.unread += chosen + forced
        self.job.output += chosen + forced
        if self.matcher.is_stopped():
            self.job.finish_reason = "stop"
        elif len(self.job.output) >= self.job.max_tokens:
            self.job.finish_reason = "length"


class PackedDecoder:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self._model = model
        config = model.config.get_text_config()
        self._vocabulary = llguidance.hf.from_tokenizer(tokenizer, n_vocab=config.vocab_size)
        # A mask can't part prompts in recurrent layers, and would override a sliding window.
        layers = set(getattr(config, "layer_types", None) or ())
        plain = layers <= {"attention", "full_attention"} and not getattr(config, "sliding_window", None)
        self._pack_size = PACK_SIZE if plain and config.model_type not in ("mamba", "mamba2") else 1

    def decode(self, jobs: Sequence[Job], pictures: Mapping[str, Any] | None = None) -> Iterator[Job]:
        """Fill in each job, and yield it as soon as its pack is done.

        `pictures` is a processor's output for the first prompt, whose images must lie in the shared start.
        """
        if not jobs:
            return
        started = time.perf_counter()
        # Each prompt keeps at least one token of its own to predict from.
        columns = zip(*(job.prompt[:-1] for job in jobs), strict=False)
        shared = [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]
        cache, position = self._read_start(shared, pictures or {})
        for pack in self._packs(jobs, len(shared)):
            is_last = pack[-1] is jobs[-1]
            self._decode_pack(pack, len(shared), position, cache if is_last else copy.deepcopy(cache))
            seconds, started = time.perf_counter() - started, time.perf_counter()
            for job in pack:
                job.seconds = seconds / len(pack)
                job.cached_tokens = 0 if job is jobs[0] else len(shared)
                yield job

    def _packs(self, jobs: Sequence[Job], shared: int) -> Iterator[list[Job]]:
        pack: list[Job] = []
        for job in jobs:
            tokens = sum(len(each.prompt) - shared for each in (*pack, job))
            if pack and (len(pack) == self._pack_size or tokens > PACK_TOKENS):
                yield pack
                pack = []
            pack.append(job)
        yield pack

    def text(self, job: Job) -> str:
        return self._vocabulary.decode_str([token for token in job.output if token != self._vocabulary.eos_token])

    def _row(self, values: list[int]) -> torch.Tensor:
        return torch.tensor([values], device=self._model.device)

    @torch.inference_mode()
    def _read_start(self, shared: list[int], pictures: Mapping[str, Any]) -> tuple[Any, int]:
        """Its cache, and the position of the next token."""
        if not shared:
            return None, 0
        inputs = {
            name: value[:, : len(shared)] if name.endswith("token_type_ids") else value
            for name, value in pictures.items()
            if name not in ("input_ids", "attention_mask")
        }
        output = self._model(self._row(shared), **inputs, use_cache=True, logits_to_keep=1)
        # Qwen's models give an image fewer positions than it has tokens.
        shift = getattr(self._model.base_model, "rope_deltas", None) if pictures else None
        return output.cache, len(shared) + (0 if shift is None else int(shift))

    @torch.inference_mode()
    def _decode_pack(self, pack: Sequence[Job], shared: int, position: int, cache: Any) -> None:
        branches = [
            _Branch(job, LLMatcher(self._vocabulary, job.grammar, log_level=0), job.prompt[shared:], position)
            for job in pack
        ]
        for branch in branches:
            branch.accept([])
        owners = self._row([-1] * shared).long()
        while live := [(index, branch) for index, branch in enumerate(branches) if not branch.job.finish_reason]:
            tokens: list[int] = []
            positions: list[int] = []
            ends = []
            for _, branch in live:
                tokens += branch.unread
                positions += range(branch.position, branch.position + len(branch.unread))
                ends.append(len(tokens) - 1)
            new_owners = self._row([index for index, branch in live for _ in branch.unread])
            owners = torch.cat([owners, new_owners], dim=1)
            output = self._model(
                self._row(tokens),
                position_ids=self._row(positions),
                attention_mask=self._mask(owners, new_owners) if len(pack) > 1 else None,
                cache=cache,
                use_cache=True,
                logits_to_keep=self._row(ends)[0],
            )
            cache = output.cache
            for (_, branch), logits in zip(live, output.logits[0].float().cpu(), strict=True):
                branch.position += len(branch.unread)
                branch.unread = []
                allowed = torch.frombuffer(bytearray(branch.matcher.compute_logit_bias()), dtype=torch.uint8)
                branch.accept([int(logits.masked_fill(allowed[: len(logits)] == 0, -torch.inf).argmax())])

    def _mask(self, owners: torch.Tensor, new_owners: torch.Tensor) -> torch.Tensor:
        """A new token sees the shared start and the earlier tokens of its own prompt."""
        visible = ((owners == -1) | (owners == new_owners.T)).tril(owners.shape[1] - new_owners.shape[1])
        mask = torch.zeros(visible.shape, dtype=self._model.dtype, device=visible.device)
        return mask.masked_fill_(~visible, torch.finfo(mask.dtype).min)[None, None]
