"""The calls into `paddleocr`. Both pipelines take pixels from us and weights from folders that the rig names."""

import io
import json
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from parserig.serving.recipe import WORKER_PACKAGES, Ask, Engine
from parserig.serving.workers.environments import Environment

if TYPE_CHECKING:
    from PIL.Image import Image

    from parserig.core.render import Pages

ENVIRONMENT = Environment(
    "paddle",
    (
        "paddleocr[doc-parser]==3.8.0",
        "paddlex==3.8.0",
        # On the CPU, 3.3 fails in oneDNN for many models (PaddlePaddle's issue 77340).
        "paddlepaddle==3.2.2",
        # paddlex allows 1.0, with which its formula model can't load.
        "tokenizers==0.23.3",
        *WORKER_PACKAGES,
    ),
    # paddlex insists on the desktop build, which needs a libGL that compute nodes lack.
    overlays=("opencv-contrib-python-headless==4.10.0.84",),
    compile_ahead=False,
    gib=2,
)
VARIABLES = {"PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK": "True"}


def _point_at(weights: Mapping[str, str], config: dict[str, Any]) -> dict[str, Any]:
    """Given a folder for each model, Paddle downloads none."""
    for module in config.get("SubModules", {}).values():
        module["model_dir"] = weights.get(f"PaddlePaddle/{module['model_name']}")
    for pipeline in config.get("SubPipelines", {}).values():
        _point_at(weights, pipeline)
    return config


def _arguments(pipeline: str, settings: Mapping[str, Any], threads: int) -> dict[str, Any]:
    from paddlex.inference import load_pipeline_config  # type: ignore[import-not-found]

    config = _point_at(settings["weights"], load_pipeline_config(pipeline))
    return {"paddlex_config": config, "device": "cpu", "cpu_threads": threads, **settings["options"]}


def _predict(pipeline: Any, image: "Image") -> str:
    import numpy as np

    # Paddle takes arrays as OpenCV does, blue first.
    (result,) = pipeline.predict(np.ascontiguousarray(np.asarray(image.convert("RGB"))[:, :, ::-1]))
    return json.dumps(result.json["res"], ensure_ascii=False).encode(errors="replace").decode()


def start_structure(settings: Mapping[str, Any], threads: int) -> Engine:
    from paddleocr import PPStructureV3  # type: ignore[import-not-found]

    pipeline = PPStructureV3(**_arguments("PP-StructureV3", settings, threads))

    def read(pages: "Pages", index: int) -> str:
        return _predict(pipeline, pages.render(index, settings["dpi"]))

    return read


def _by_way_of(ask: Ask) -> Callable[..., Future[Any]]:
    """In place of the method with which Paddle's client posts a request."""

    def create_chat_completion(
        messages: object,
        *,
        return_future: bool,
        timeout: float,
        max_completion_tokens: int,
        extra_body: Mapping[str, Any],
        **sampling: object,
    ) -> Future[Any]:
        def wrap(answer: Future[str]) -> None:
            choice = SimpleNamespace(message=SimpleNamespace(content=answer.result()))
            completion.set_result(SimpleNamespace(choices=[choice]))

        completion: Future[Any] = Future()
        # To vLLM the two names mean the same.
        request = {"messages": messages, **sampling, "max_tokens": max_completion_tokens, **extra_body}
        ask(request).add_done_callback(wrap)
        return completion

    return create_chat_completion


def start_vl(settings: Mapping[str, Any], threads: int, ask: Ask) -> Callable[[bytes], str]:
    from paddleocr import PaddleOCRVL
    from PIL import Image

    pipeline = PaddleOCRVL(
        **_arguments("PaddleOCR-VL-1.5", settings, threads),
        pipeline_version="v1.5",
        vl_rec_backend="vllm-server",
        # Neither is used: the rig posts the requests, and so sees each reply's end, tokens and faults.
        vl_rec_server_url="http://unused.invalid/v1",
        vl_rec_api_model_name="unused",
        # They overlap the pages of one call, and each of ours has one page.
        use_queues=False,
    )
    pipeline.paddlex_pipeline.vl_rec_model.genai_client.create_chat_completion = _by_way_of(ask)
    return lambda png: _predict(pipeline, Image.open(io.BytesIO(png)))
