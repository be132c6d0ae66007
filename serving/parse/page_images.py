"""Pages as PNG or JPEG files in the store, for judges, builders and reports. Each is rendered once."""

import base64
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from parserig.core.documents import Document
from parserig.core.files import write_atomically
from parserig.core.keys import content_key
from parserig.core.settings import Settings
from parserig.core.store import Store
from parserig.serving.parse.page_cache import task_for
from parserig.serving.parse.worker_jobs import run_in_workers, worker_timeout
from parserig.serving.recipe import RENDERER_VERSION, Picture
from parserig.serving.workers.pool import reference
from parserig.serving.workers.worker import Outcome, Setup

if TYPE_CHECKING:
    from parserig.core.render import Pages


def _prepare(pages: "Pages", index: int, settings: Mapping[str, Any]) -> Picture:
    from parserig.serving.pictures import data_url, png_of, size_at

    if settings["kind"] == "jpg":
        import cv2

        size = size_at(pages, index, settings["longest_side"])
        pixels = pages.pixels(index, size)
        colours = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
        jpeg = cv2.imencode(".jpg", colours, [cv2.IMWRITE_JPEG_QUALITY, 70])[1]
        return Picture(f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}", size, blank=False)
    png, size = png_of(pages, index, settings["longest_side"])
    return Picture(data_url(png), size, blank=False)


def page_images(
    pages: Iterable[tuple[Document, int]],
    longest_side: int,
    store: Store,
    settings: Settings,
    kind: Literal["png", "jpg"] = "png",
) -> list[Path | str]:
    """For each document and page index, its file, or why it can't be rendered."""
    tasks = [task_for(document, index) for document, index in pages]
    paths = [
        store.image_path(content_key(task.sha256, task.page, longest_side, RENDERER_VERSION), kind) for task in tasks
    ]
    missing = {path: task for path, task in zip(paths, tasks, strict=True) if not _is_whole(path)}
    targets, errors = list(missing), {}

    def keep(index: int, outcome: Outcome) -> None:
        if outcome.picture:
            write_atomically(targets[index], base64.b64decode(outcome.picture.url.partition(",")[2]))
        else:
            errors[targets[index]] = str(outcome.attempt.error)

    setup = Setup(
        worker_timeout(settings), prepare=reference(_prepare), settings={"longest_side": longest_side, "kind": kind}
    )
    run_in_workers("rendering", setup, list(missing.values()), keep, settings)
    return [errors.get(path, path) for path in paths]


def _is_whole(path: Path) -> bool:
    """A PNG has checksums. A JPEG, which only the report shows, is known by its two ends."""
    try:
        if path.suffix == ".png":
            from PIL import Image

            with Image.open(path, formats=["PNG"]) as image:
                image.verify()
            return True
        with path.open("rb") as file:
            start = file.read(2)
            file.seek(-2, 2)
            return start + file.read() == b"\xff\xd8\xff\xd9"
    except (OSError, SyntaxError, ValueError):
        return False
