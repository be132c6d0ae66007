"""The back end that runs a model in this process, on transformers: CUDA if there is one, else the CPU."""

import io
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from parserig.core.errors import InputError, InstrumentError
from parserig.core.extras import has_local_extra, install_line
from parserig.core.origin import origin_now
from parserig.core.records import Attempt, ModelIdentity
from parserig.core.store import Store
from parserig.serving.chat.request import IsWanted, Keep, Request, chat_messages, read_image
from parserig.serving.vllm.weights import download, folder_revision, hub_commit, weights_folder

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

    def _load(self, needs_images: bool) -> tuple[Any, Any]:
        if not has_local_extra():
            raise InputError(
                f"running {self.identity.name} here needs the `local` extra: {install_line('local')}. "
                "Or name a model as MODEL@URL, or give --reader none"
            )
        folder = self.weights()
        # Threads that spin while they wait are several times slower on a busy machine.
        os.environ.setdefault("GOMP_SPINCOUNT", "10000")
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
            kind = type(transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False))
            sees = kind in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
            if needs_images and not sees:
                raise InputError(f"{self.identity.name} can't see images; choose a vision model")
            loaders: tuple[Any, Any] = transformers.AutoTokenizer, transformers.AutoModelForCausalLM
            if needs_images or (sees and kind not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING):
                loaders = transformers.AutoProcessor, transformers.AutoModelForImageTextToText
            processor = loaders[0].from_pretrained(folder, trust_remote_code=False)
            model = loaders[1].from_pretrained(
                # Emulated bfloat16 is several times slower than float32.
                folder,
                dtype=torch.bfloat16 if has_bfloat16 else torch.float32,
                trust_remote_code=False,
            )
        except (OSError, ValueError, ImportError) as error:
            reason = str(error).strip().partition("\n")[0][:300]
            raise InputError(f"{self.identity.name} can't be loaded as a chat model: {reason}") from error
        if not processor.chat_template:
            raise InputError(f"{self.identity.name} has no chat template; choose an instruction-tuned model")
        return model.to("cuda" if self._gpu else "cpu").eval(), processor

    def answer(
        self, requests: Sequence[Request], keep: Keep, store: Store, is_wanted: IsWanted, answered: Sequence[Request]
    ) -> None:
        try:
            self._answer(*self._load(any(request.images for request in requests)), requests, keep, is_wanted)
        except (RuntimeError, MemoryError) as error:
            # torch reports a lack of memory so, on either device.
            reason = str(error).partition("\n")[0][:300]
            raise InstrumentError(f"{self.identity.name} failed: {type(error).__name__}: {reason}") from error

    def _answer(self, model: Any, processor: Any, requests: Sequence[Request], keep: Keep, is_wanted: IsWanted) -> None:
        from parserig.serving.chat.packed_decoder import Job, PackedDecoder, grammar_of

        tokenizer = _tokenizer_of(processor)
        decoder = PackedDecoder(model, tokenizer)
        context = getattr(model.config.get_text_config(), "max_position_embeddings", tokenizer.model_max_length)
        by_document: dict[tuple[str, str | None, tuple[Path, ...]], list[int]] = defaultdict(list)
        for index, request in enumerate(requests):
            by_document[request.instructions, request.document, request.images].append(index)

        for indexes in by_document.values():
            jobs, pictures = {}, None
            for index in filter(is_wanted, indexes):
                request = requests[index]
                prompt, seen = _encode(processor, request)
                if len(prompt) + MIN_REPLY_TOKENS > context:
                    error = f"{len(prompt):,} tokens do not fit the model's context of {context:,}"
                    keep(index, Attempt("", "too_long", 0.0, error=error), origin_now(self._gpu))
                else:
                    jobs[index] = Job(prompt, grammar_of(request), min(request.max_tokens, context - len(prompt)))
                    pictures = pictures or (seen and seen.to(model.device, dtype=model.dtype))
            for index, job in zip(jobs, decoder.decode(list(jobs.values()), pictures), strict=True):
                attempt = Attempt(
                    decoder.text(job),
                    str(job.finish_reason),
                    job.seconds,
                    input_tokens=len(job.prompt),
                    cached_tokens=job.cached_tokens,
                    output_tokens=len(job.output),
                )
                keep(index, attempt, origin_now(self._gpu))


def _tokenizer_of(processor: Any) -> Any:
    """A text model's processor is its tokenizer."""
    return getattr(processor, "tokenizer", processor)


def _encode(processor: Any, request: Request) -> tuple[list[int], Any]:
    """The prompt's tokens and, if it has images, all that the processor made of it."""
    tokenizer = _tokenizer_of(processor)
    messages = chat_messages(replace(request, images=()))
    specials = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
    for message in messages:
        for special in specials:
            # A document that spells a control token, such as </s>, must stay text.
            message["content"] = message["content"].replace(special, f"{special[0]} {special[1:]}")
        if processor is not tokenizer:
            message["content"] = [{"type": "text", "text": message["content"]}]
    if request.images:
        messages[-1]["content"][:0] = [{"type": "image"} for _ in request.images]
    text = processor.apply_chat_template(messages, tokenize=False, add_generation_prompt=True, enable_thinking=False)
    if not request.images:
        return tokenizer.encode(text, add_special_tokens=False), None
    from PIL import Image

    images = [Image.open(io.BytesIO(read_image(path))).convert("RGB") for path in request.images]
    seen = processor(text=[text], images=[images], add_special_tokens=False, return_tensors="pt")
    return seen["input_ids"][0].tolist(), seen
