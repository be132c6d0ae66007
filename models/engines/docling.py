"""The calls into Docling's standard pipeline."""

import io
import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from parserig.serving.recipe import WORKER_PACKAGES, Engine
from parserig.serving.workers.environments import Environment

if TYPE_CHECKING:
    from parserig.core.render import Pages

ENVIRONMENT = Environment(
    "docling",
    (
        "docling-slim[convert-core,format-pdf,models-local,feat-ocr-rapidocr-onnx]==2.155.0",
        *("rapidocr==3.10.0", "torch==2.16.0", *WORKER_PACKAGES),
    ),
    compile_ahead=False,
    gib=6,
)


def _one_page(pages: "Pages", index: int) -> bytes:
    """With its live fields. The renderer turns them into page content, where Docling can't tell a tick."""
    from parserig.core.render import PdfPages

    with pages.as_pdf(index) as flat:
        if isinstance(pages, PdfPages):
            with pages.with_live_fields() as live:
                page = live[index]
                # A page that had to be turned, cropped or shrunk stays flat.
                if page.first_widget and not page.rotation and page.mediabox == page.cropbox == flat[0].mediabox:
                    # Copying the page instead would lose the fields that a damaged form does not list.
                    live.select([index])
                    live.bake(widgets=False)
                    return bytes(live.tobytes(garbage=1))
        return bytes(flat.tobytes())


def _converter(settings: Mapping[str, Any], threads: int, artifacts: Path) -> Any:
    import rapidocr
    from docling.datamodel.accelerator_options import AcceleratorOptions
    from docling.datamodel.base_models import InputFormat
    from docling.datamodel.pipeline_options import RapidOcrOptions, ThreadedPdfPipelineOptions
    from docling.document_converter import DocumentConverter, PdfFormatOption

    in_wheel = Path(rapidocr.__file__).with_name("models")
    ocr: dict[str, Any] = {f"{part}_model_path": str(in_wheel / name) for part, name in settings["ocr_models"].items()}
    # Given such a folder, Docling downloads nothing.
    for name, folder in settings["weights"].items():
        (artifacts / name.replace("/", "--")).symlink_to(folder)
    options = ThreadedPdfPipelineOptions(
        artifacts_path=artifacts,
        accelerator_options=AcceleratorOptions(device="cpu", num_threads=threads),
        ocr_options=RapidOcrOptions(backend="onnxruntime", **ocr),
        **settings["options"],
    )
    converter = DocumentConverter([InputFormat.PDF], {InputFormat.PDF: PdfFormatOption(pipeline_options=options)})
    converter.initialize_pipeline(InputFormat.PDF)
    return converter


def start(settings: Mapping[str, Any], threads: int) -> Engine:
    from docling_core.types.io import DocumentStream

    with tempfile.TemporaryDirectory() as artifacts:
        converter = _converter(settings, threads, Path(artifacts))

    def read(pages: "Pages", index: int) -> str:
        source = DocumentStream(name="page.pdf", stream=io.BytesIO(_one_page(pages, index)))
        result = converter.convert(source, raises_on_error=False)
        errors = [error.error_message for error in result.errors]
        if result.status.value not in ("success", "partial_success"):
            raise RuntimeError("; ".join(errors) or result.status.value)
        reply = result.document.export_to_dict() | {"conversion": {"status": result.status.value, "errors": errors}}
        return json.dumps(reply, ensure_ascii=False).encode(errors="replace").decode()

    return read
