"""The back end that runs a model in this process, on transformers: CUDA if there is one, else the CPU."""

import os
from collections import defaultdict
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from parserig.core.errors import InputError, InstrumentError
from parserig.core.origin import origin_now
from parserig.core.records import Attempt, ModelIdentity
from parserig.core.store import Store
from parserig.serving.chat import Keep, Request, chat_messages
from parserig.serving.weights import download, folder_revision, hub_commit, weights_folder

# A prompt must leave this much of the context for its reply.
MIN_REPLY_TOKENS = 128


class Embedded:
    def __init__(self, name: str, revision: str | None) -> None:
        self._gpu: str | None = None
        if folder := weights_folder(name):
            name, revision = str(folder), folder_revision(folder)
        self.identity = ModelIdentity(name, "transformers", revision or hub_commit(name))

    def weights(self) -> Path:
        return download(self.identity.name, self.identity.revision)

    def _load(self) -> tuple[Any, Any]:
        if not all(map(find_spec, ("torch", "transformers", "llguidance"))):
            raise InputError(
                f"running {self.identity.name} here needs the `local` extra: run `uv sync`, or "
                '`pip install ".[local]"` in the clone. Or give --reader MODEL@URL or --reader none'
            )
        folder = self.weights()
        os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
        import torch
        import transformers

        transformers.utils.logging.disable_progress_bar()
        if torch.cuda.is_available():
            self._gpu = torch.cuda.get_device_name()
            has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            has_bfloat16 = any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))
        try:
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            model: Any = transformers.AutoModelForCausalLM.from_pretrained(
                # Emulated bfloat16 is several times slower than float32.
                folder,
                dtype=torch.bfloat16 if has_bfloat16 else torch.float32,
                trust_remote_code=False,
            )
        except (OSError, ValueError) as error:
            reason = str(error).partition("\n")[0][:300]
            raise InputError(f"{self.identity.name} can't be loaded as a chat model: {reason}") from error
        if not tokenizer.chat_template:
            raise InputError(f"{self.identity.name} has no chat template; choose an instruction-tuned model")
        return model.to("cuda" if self._gpu else "cpu").eval(), tokenizer

    def answer(self, requests: Sequence[Request], keep: Keep, store: Store) -> None:
        try:
            self._answer(*self._load(), requests, keep)
        except (RuntimeError, MemoryError) as error:
            # torch reports a lack of memory so, on either device.
            reason = str(error).partition("\n")[0][:300]
            raise InstrumentError(f"{self.identity.name} failed: {type(error).__name__}: {reason}") from error

    def _answer(self, model: Any, tokenizer: Any, requests: Sequence[Request], keep: Keep) -> None:
        from parserig.serving.packed_decoder import Job, PackedDecoder, grammar_of

        decoder = PackedDecoder(model, tokenizer)
        context = getattr(model.config.get_text_config(), "max_position_embeddings", tokenizer.model_max_length)
        by_document: dict[tuple[str, str | None], list[int]] = defaultdict(list)
        for index, request in enumerate(requests):
            by_document[request.instructions, request.document].append(index)

        for indexes in by_document.values():
            jobs = {}
            for index in indexes:
                request = requests[index]
                prompt = _prompt_tokens(tokenizer, request)
                if len(prompt) + MIN_REPLY_TOKENS > context:
                    error = f"{len(prompt):,} tokens do not fit the model's context of {context:,}"
                    keep(index, Attempt("", "too_long", 0.0, error=error), origin_now(self._gpu))
                else:
                    jobs[index] = Job(prompt, grammar_of(request), min(request.max_tokens, context - len(prompt)))
            for index, job in zip(jobs, decoder.decode(list(jobs.values())), strict=True):
                attempt = Attempt(
                    decoder.text(job),
                    str(job.finish_reason),
                    job.seconds,
                    input_tokens=len(job.prompt),
                    cached_tokens=job.cached_tokens,
                    output_tokens=len(job.output),
                )
                keep(index, attempt, origin_now(self._gpu))


def _prompt_tokens(tokenizer: Any, request: Request) -> list[int]:
    messages = chat_messages(request)
    specials = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
    for message in messages:
        for special in specials:
            # A document that spells a control token, such as </s>, must stay text.
            message["content"] = message["content"].replace(special, f"{special[0]} {special[1:]}")
    text = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True, enable_thinking=False)
    tokens: list[int] = tokenizer.encode(text, add_special_tokens=False)
    return tokens
