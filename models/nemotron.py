"""`nemotron-nano-v2-vl`: NVIDIA's general vision model. It has no parsing prompt, so it gets the shared one."""

from typing import Any

from parserig.models.decoding.attempts import WholePage, user_message, warming
from parserig.models.general_vlm import PROMPT, fill, prepare
from parserig.serving.recipe import Reading, ServedRecipe, Serving


def _messages(reading: Reading) -> list[dict[str, Any]]:
    system = {"role": "system", "content": reading.settings["system"]}
    return [system, user_message(reading.prompts["page"], reading.picture)]


_PAGE = WholePage(fill, messages=_messages)

RECIPE = ServedRecipe(
    name="nemotron-nano-v2-vl",
    license="NVIDIA Open Model License",
    serving=Serving(
        "nvidia/NVIDIA-Nemotron-Nano-12B-v2-VL-BF16",
        flags=(
            "--trust-remote-code",
            *("--dtype", "bfloat16"),
            *("--video-pruning-rate", "0"),
            *("--max-model-len", "32768"),
            *("--limit-mm-per-prompt", '{"image": 1, "video": 0}'),
        ),
        # Each sequence holds a Mamba state, so vLLM's default number would take much of the memory.
        tuning=("--no-enable-prefix-caching", "--max-num-seqs", "64"),
        # Of the first series that serves it, and with the Transformers 4 of its day.
        vllm="0.11.2",
    ),
    settings={
        # The model sees at most twelve tiles of 512 pixels, three by four for a page.
        "longest_side": 2048,
        "system": "/no_think",
        "sampling": {"temperature": 0.0, "max_tokens": 8192},
        # The maker has no rule.
        "retries": warming(6, top_p=0.95),
    },
    prompts={"page": PROMPT},
    prepare=prepare,
    read=_PAGE.read,
    decode=_PAGE.decode,
)
