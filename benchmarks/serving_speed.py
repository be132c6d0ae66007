"""The served path, with the `chandra-2` recipe against the tests' stand-in for vLLM: fixed slots, fixed latency.

uv run benchmarks/serving_speed.py [slots] [replicas] [scale]
"""

import os
import subprocess
import sys
import time
from contextlib import chdir, suppress
from pathlib import Path

import psutil
import pymupdf
from client_cpu import LINES, REPLY
from timing import PARSERIG, medians, report, run

from parserig import api
from parserig.report.table import Table

sys.path.append(str(Path(__file__).parents[1]))
from tests.served import Project

PARSE = (*PARSERIG, "parse", "docs", "--parser", "chandra-2", "--json")


def project(folder: Path, pages: int, lines: int = len(LINES), **script: object) -> Project:
    """Sets up the working folder, which must be `folder`. Each page is a file of its own."""
    (folder / "docs").mkdir()
    for number in range(pages):
        with pymupdf.open() as pdf:
            pdf.new_page().insert_text((54, 70), "\n".join([f"Page {number}", *LINES[:lines]]), fontsize=10)
            pdf.save(folder / f"docs/{number}.pdf")
    made = Project(pages=0)
    made.script(reply=REPLY, **script)
    return made


def steady_state(made: Project) -> tuple[float, float]:
    """Pages a second and mean busy slots, from when the last server began until the first ran dry."""
    by_server: dict[int, list[dict]] = {}
    for event in made.events("answered"):
        by_server.setdefault(event["pid"], []).append(event)
    begin = max(min(event["time"] for event in events) for events in by_server.values())
    end = min(max(event["started"] for event in events) for events in by_server.values())
    spans = [(event["started"], event["time"]) for events in by_server.values() for event in events]
    inside = [(max(0, min(stop, end) - max(start, begin)), stop - start) for start, stop in spans]
    pages = sum(part / whole for part, whole in inside)
    return pages / (end - begin), sum(part for part, _ in inside) / (end - begin)


def slots(scratch: Path) -> Table:
    rows = []
    for count, latency, pages in ((8, 1.0, 120), (96, 10.0, 500)):
        (folder := scratch / str(count)).mkdir()
        with chdir(folder):
            made = project(folder, pages, slots=count, latency=latency)
            run(*PARSE, "--concurrency", count)
            rate, busy = steady_state(made)
        rows.append([str(count), f"{latency:g}", f"{rate:.1f}", f"{busy / count:.1%}"])
    return Table("One server, with as many requests as slots", ["Slots", "Latency (s)", "Pages/s", "Busy"], rows)


def replicas(scratch: Path) -> Table:
    rates = {}
    del os.environ["CUDA_VISIBLE_DEVICES"]
    with api.head(gpus=8) as ray:
        for count in (1, 8):
            (folder := scratch / str(count)).mkdir()
            with chdir(folder):
                made = project(folder, 30 + 60 * count, slots=4, latency=2.5)
                run("env", f"RAY_ADDRESS={ray.address}", *PARSE, "--concurrency", 4, "--gpus", count)
                rates[count] = steady_state(made)[0]
    os.environ["CUDA_VISIBLE_DEVICES"] = "0"
    rows = [[str(count), f"{rate:.2f}", f"{rate / rates[1]:.2f}x"] for count, rate in rates.items()]
    return Table("Replicas under Ray, 4 slots and 2.5 s each", ["Replicas", "Pages/s", "Against one"], rows)


def _measured(command: tuple[str, ...]) -> tuple[float, int, int]:
    """CPU seconds of the rig and its workers; the peak MB of the rig, and of its workers together."""
    cpu: dict[int, float] = {}
    own = workers = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        rig = psutil.Process(process.pid)
        while process.poll() is None:
            with suppress(psutil.Error):
                helpers = [child for child in rig.children() if "parserig.serving.workers.worker" in child.cmdline()]
                cpu |= {each.pid: sum(each.cpu_times()[:2]) for each in (rig, *helpers)}
                own = max(own, rig.memory_info().rss)
                workers = max(workers, sum(each.memory_info().rss for each in helpers))
            time.sleep(0.1)
    if process.returncode:
        sys.exit(f"the run ended with status {process.returncode}")
    return sum(cpu.values()), own >> 20, workers >> 20


def scale(scratch: Path) -> Table:
    rows = []
    for pages in (1_000, 10_000):
        (folder := scratch / str(pages)).mkdir()
        with chdir(folder):
            made = project(folder, pages, lines=8)
            cpu, own, workers = _measured(PARSE[:-1])
            (again,) = medians(3, lambda: run(*PARSE))
            servers = len(made.events("started"))
        rows.append([f"{pages:,}", f"{cpu / pages * 1000:.0f}", str(own), str(workers), f"{again:.2f}", str(servers)])
    columns = ["Pages", "CPU a page (ms)", "Rig (MB)", "Workers (MB)", "Resume (s)", "Servers started in all"]
    return Table("A whole run, then the same command three times more", columns, rows)


if __name__ == "__main__":
    os.environ.update(CUDA_VISIBLE_DEVICES="0", HF_HUB_OFFLINE="1")
    report([slots, replicas, scale], sys.argv[1:])
