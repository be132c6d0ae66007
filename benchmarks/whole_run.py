"""Whole runs of `chandra-2` beside the `chandra-ocr` package's own client, on a simulated GPU. About 20 minutes.

uv run benchmarks/whole_run.py [loops] [clean]
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pymupdf
from client_cpu import LINES
from simulated_gpu import HEIGHT, LOOPING_WIDTH, PAGE_TOKENS, STEP, WIDTH
from timing import PARSERIG, report

from parserig.report.table import Table

PAGES = 200
# At its best: all pages in one call, with as many in flight as ours. Its command line would take 28 at a time.
MAKERS_CLIENT = """
import sys
from chandra.input import load_file
from chandra.model import InferenceManager
from chandra.model.schema import BatchInputItem
batch = [BatchInputItem(image=image, prompt_type="ocr_layout") for image in load_file(sys.argv[1], {})]
manager = InferenceManager(method="vllm")
results = manager.generate(batch, max_workers=96, vllm_api_base=sys.argv[2], include_images=False)
assert len(results) == len(batch) and not any(result.error for result in results)
"""


def write_pages(path: Path, looping_share: float) -> None:
    """The looping pages are spread evenly, and loop at every temperature."""
    looping = {round((number + 0.5) / looping_share) for number in range(round(PAGES * looping_share))}
    with pymupdf.open() as pdf:
        for number in range(PAGES):
            # A little under, since both clients round a page's pixels up.
            height = HEIGHT + STEP * (number % len(PAGE_TOKENS)) - 0.1
            page = pdf.new_page(width=(LOOPING_WIDTH if number in looping else WIDTH) - 0.1, height=height)
            page.insert_text((54, 70), "\n".join([f"Page {number}", *LINES]), fontsize=10)
        pdf.save(path)


def timed(*command: object) -> tuple[float, int, str]:
    """Its seconds, the tokens that a new server wrote for it, and its output. `URL` stands for that server's."""
    script = [sys.executable, str(Path(__file__).with_name("simulated_gpu.py"))]
    with subprocess.Popen(script, stdout=subprocess.PIPE, text=True) as server:
        try:
            url, started = server.stdout.readline().strip(), time.perf_counter()
            words = [url if word == "URL" else str(word) for word in command]
            printed = subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout
            return time.perf_counter() - started, httpx.get(f"{url}/models", trust_env=False).json()["tokens"], printed
        finally:
            server.terminate()


def compared(scratch: Path, looping_share: float) -> Table:
    write_pages(path := scratch / f"{looping_share}.pdf", looping_share)
    ours = timed(
        *PARSERIG, "parse", path, "--parser", "chandra-2", "--endpoint", "URL", "--out", scratch / "runs", "--json"
    )
    statuses = [page["status"] for page in json.loads(ours[2])["documents"][0]["pages"]]
    assert statuses.count("ok") == PAGES - round(PAGES * looping_share), statuses
    theirs = timed(sys.executable, "-c", MAKERS_CLIENT, path, "URL")
    rows = [
        [name, f"{seconds:.0f}", f"{PAGES / seconds:.2f}", f"{tokens:,}", f"{theirs[0] / seconds:.2f}x"]
        for name, (seconds, tokens, _) in {"parserig": ours, "chandra-ocr": theirs}.items()
    ]
    title = f"{PAGES} pages, {looping_share:.0%} of them looping, on a simulated GPU"
    return Table(title, ["Client", "Seconds", "Pages/s", "Output tokens", "Speed"], rows)


def loops(scratch: Path) -> Table:
    return compared(scratch, 0.03)


def clean(scratch: Path) -> Table:
    return compared(scratch, 0)


if __name__ == "__main__":
    report([loops, clean], sys.argv[1:])
