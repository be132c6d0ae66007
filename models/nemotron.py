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
        "ca9543b126e8bf3176916d3d305ccc415f89fd4d",
        flags=(
            "--trust-remote-code",
            *("--dtype", "bfloat16"),
            # In bfloat16, the state drifts over a long reply.
            *("--mamba-ssm-cache-dtype", "float32"),
            *("--video-pruning-rate", "0"),
            *("--max-model-len", "32768"),
            *("--limit-mm-per-prompt", '{"image": 1, "video": 0}'),
        ),
        tuning=("--no-enable-prefix-caching",),
        # Of the first series that serves it, and with the Transformers 4 of its day.
        vllm="0.11.2",
        # For the code of its vision encoder.
        packages=("timm", "open-clip-torch"),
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
