"""Client CPU per page, ours against the `chandra-ocr` package's, from the file to the decoded reply. No HTTP.

uv run benchmarks/client_cpu.py [FILE]...
"""

import base64
import io
import json
import math
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
import pymupdf
from chandra import output
from chandra.input import load_file
from chandra.model.util import detect_repeat_token, scale_to_fit
from chandra.model.vllm import image_to_base64
from PIL import Image, ImageFilter

from parserig.core.parses import Page
from parserig.core.records import Attempt
from parserig.core.render import PdfPages, open_pages
from parserig.models.chandra import RECIPE
from parserig.report.table import Table, print_tables
from parserig.serving.recipe import Picture

REPEATS = 5
PROMPTS = RECIPE.prompt_texts()
LINES = [f"Item {n}: {n * 37 % 90} crates left dock {n % 7} on 3 May, insured for ${n * 911:,}.00" for n in range(48)]
REPLY = "".join(
    f'<div data-bbox="90 {60 + 36 * n} 900 {90 + 36 * n}" data-label="Text"><p>{LINES[n]} <b>{LINES[-n]}</b></p></div>'
    for n in range(24)
)


def request_body(url: str) -> dict[str, object]:
    content = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": PROMPTS["page"]}]
    return {"messages": [{"role": "user", "content": content}], **RECIPE.settings["sampling"]}


def theirs(path: Path) -> list[str]:
    """The steps of `InferenceManager.generate`. Returns each page's data URL."""
    urls = []
    for image in load_file(str(path), {}):
        urls.append(f"data:image/png;base64,{image_to_base64(scale_to_fit(image))}")
        json.dumps(request_body(urls[-1])).encode()
        detect_repeat_token(REPLY)
        detect_repeat_token(REPLY, cut_from_end=50)
        output.extract_images(REPLY, output.parse_chunks(REPLY, image), image)
        output.parse_markdown(REPLY)
        output.parse_html(REPLY)
    return urls


class Replay:
    """Builds the request's body, and answers without a server."""

    settings, prompts = RECIPE.settings, PROMPTS
    attempt = Attempt(REPLY, "stop", 0.0)

    def __init__(self, picture: Picture) -> None:
        self.picture = picture

    def ask(self, messages, sampling, stage="main", image_size=None) -> Attempt:
        msgspec.json.encode({"messages": messages, **sampling})
        return self.attempt


def ours(path: Path) -> list[str]:
    pages, urls = open_pages(path), []
    for index, size in enumerate(pages.outline().sizes):
        reading = Replay(RECIPE.prepare(pages, index, RECIPE.settings))
        RECIPE.read(reading)
        RECIPE.decode([reading.attempt], Page(*size))
        urls.append(reading.picture.url)
    return urls


def write_pages(folder: Path) -> list[Path]:
    pdf = pymupdf.open()
    page = pdf.new_page(width=612, height=792)
    page.insert_text((54, 70), "\n".join(f"{line}; {line[8:40]}" for line in LINES), fontsize=10, lineheight=1.4)
    pdf.save(folder / "digital.pdf")
    page.draw_rect((54, 30, 558, 50), fill=(0.2, 0.4, 0.8))
    pdf.save(folder / "digital_colour.pdf")
    for name, dpi, mode in (("grey_200dpi", 200, "L"), ("colour_300dpi", 300, "RGB"), ("colour_600dpi", 600, "RGB")):
        soft = PdfPages(pdf.tobytes()).pixels(0, (round(8.5 * dpi), 11 * dpi))
        paper = np.asarray(Image.fromarray(soft).convert(mode).filter(ImageFilter.GaussianBlur(dpi / 300)))
        noise = np.random.default_rng(0).integers(15, 40, paper.shape, dtype=np.uint8)
        scan = folder / f"scan_{name}.jpg"
        Image.fromarray((paper * 0.8).astype(np.uint8) + noise).save(scan, quality=75)
        with pymupdf.open() as wrapped:
            wrapped.new_page(width=612, height=792).insert_image(page.rect, filename=scan)
            wrapped.save(scan.with_suffix(".pdf"))
    return sorted(folder.iterdir())


def cpu_seconds(job: Callable[[], object]) -> float:
    # MuPDF would otherwise keep decoded scans and fonts from the turn before.
    pymupdf.TOOLS.store_shrink(100)
    started = time.process_time()
    job()
    return time.process_time() - started


def pixels_of(url: str) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).convert("RGB"), np.float32)


def sharpness(pixels: np.ndarray) -> float:
    return math.sqrt(sum(float(np.square(np.diff(pixels, axis=axis)).mean()) for axis in (0, 1)))


def row(path: Path) -> list[str]:
    our_urls, their_urls = ours(path), theirs(path)
    turns = [[cpu_seconds(partial(client, path)) for client in (ours, theirs)] for _ in range(REPEATS)]
    our_time = statistics.median(turn[0] for turn in turns) / len(our_urls)
    their_time = statistics.median(turn[1] for turn in turns) / len(their_urls)
    our_pixels, their_pixels = pixels_of(our_urls[0]), pixels_of(their_urls[0])
    likeness = "sizes differ"
    if our_pixels.shape == their_pixels.shape:
        error = float(np.square(our_pixels - their_pixels).mean())
        likeness = f"{10 * math.log10(255**2 / error):.1f}" if error else "same"
    return [
        path.name,
        f"{our_pixels.shape[1]}x{our_pixels.shape[0]}",
        f"{our_time * 1000:.0f}",
        f"{their_time * 1000:.0f}",
        f"{our_time / their_time:.2f}",
        likeness,
        f"{sharpness(our_pixels) / (sharpness(their_pixels) or math.nan):.2f}",
        f"{len(our_urls[0]) / len(their_urls[0]):.2f}",
    ]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        rows = [row(path) for path in [*map(Path, sys.argv[1:])] or write_pages(Path(scratch))]
    columns = ["File", "Pixels", "Ours (ms)", "Theirs (ms)", "Ratio", "PSNR (dB)", "Sharpness", "Bytes"]
    notes = [
        f"CPU time per page, median of {REPEATS} turns. The target ratio is at most 0.5.",
        "The last three columns compare our first page with theirs. Sharpness is the RMS step between neighbours.",
        "Two PDF renderers place and shade glyphs differently, which lowers PSNR though neither is worse.",
    ]
    print_tables([Table("Client CPU per page", columns, rows, notes)], "markdown")


if __name__ == "__main__":
    main()
