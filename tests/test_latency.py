"""`parserig latency`. All sample text is fictitious."""

import itertools
import json
import shlex
import sys
import time
from pathlib import Path

import msgspec
import numpy as np
import pytest

from parserig.api.latency_command import latency
from parserig.core.errors import InputError
from parserig.core.render import open_pages
from parserig.eval.latency_results import LatencyResult
from parserig.report.latency_tables import latency_tables
from parserig.serving.workers.uncached_pages import cold
from tests.served import Project
from tests.stand_in import completion
from tests.support import run, run_json, write, write_pdf


def test_no_cache_is_hit_on_a_server_of_ours_and_loading_is_apart(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    project = Project(pages=1)
    run("parse", "suite/docs/d0.pdf", "--parser", "chandra-2")
    stored = {path: path.read_bytes() for path in Path("runs/parses").rglob("*.json")}
    project.script(latency=0.2, boot=1)
    row = run_json("latency", "suite/docs/d0.pdf", "--parser", "chandra-2")["parsers"]["chandra-2"]

    # The stored page was not used, and no two calls sent the same pixels.
    assert list(project.asked().values()) == [1] * 6
    _, server = project.events("started")
    assert "--no-enable-prefix-caching --mm-processor-cache-gb 0" in " ".join(server["arguments"])
    answered = project.events("answered")[1:]
    assert all(before["time"] <= after["started"] for before, after in itertools.pairwise(answered))
    assert 0.2 <= row["fastest"] <= row["median"] == sorted(row["seconds"])[2] <= row["p95"] <= row["slowest"]
    assert row["load_seconds"] >= 1
    assert row["hardware"] == ["1 x GPU"]
    assert {path: path.read_bytes() for path in Path("runs/parses").rglob("*.json")} == stored
    project.assert_no_server_is_left()


def test_an_endpoint_that_caches_by_pixels_is_never_hit_even_across_runs(stand_in):
    seen = set()

    def reply(body):
        sent = json.dumps(body["messages"])
        status, payload, headers = completion("Total 12")
        payload["usage"]["prompt_tokens_details"] = {"cached_tokens": 100 * (sent in seen)}
        time.sleep(0 if sent in seen else 0.05)
        seen.add(sent)
        return status, payload, headers

    stand_in.reply = reply
    doc = write_pdf("a.pdf", "Total 12", "Total 12")
    for _ in range(2):
        result = latency(doc, stand_in.reader, calls=2)
        row = result.parsers[stand_in.reader]
        assert (row.cached_tokens, row.hardware) == (0, [stand_in.url])
        assert row.fastest >= 0.1
    # Two runs of two calls of two pages, and the page for warming up.
    assert len(seen) == 9
    (kept,) = Path("runs/results/latency").iterdir()
    assert msgspec.json.decode(kept.read_bytes(), type=LatencyResult) == result


def test_a_command_gets_new_bytes_each_time_and_a_failure_has_no_time():
    write("log.py", "import hashlib, sys\nprint(hashlib.sha1(open(sys.argv[1], 'rb').read()).hexdigest())")
    logging = f"{shlex.quote(sys.executable)} log.py {{pdf}} | tee -a hashes"
    write("parserig.toml", f'recipes.good.command = "{logging}"\nrecipes.bad.command = "false {{image}}"')
    result = latency(write_pdf("a.pdf", "Total 12"), ["bad", "good"], calls=3)
    assert len(set(Path("hashes").read_text().split())) == 4
    bad = result.parsers["bad"]
    assert (result.complete, bad.median, bad.p95, bad.seconds) == (True, None, None, [])
    (table,) = latency_tables(result)
    assert [row[0] for row in table.rows] == ["good", "bad"]
    assert "bad has no time: call 1 failed on page 1: the command ended with status 1" in table.notes[1]


def test_a_server_that_cannot_start_leaves_the_run_incomplete(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    Project(pages=1).script(fails_to_start=True)
    result = latency("suite/docs/d0.pdf", "chandra-2")
    assert (result.complete, result.parsers["chandra-2"].median) == (False, None)
    assert "no such flag" in result.notes[-1]


@pytest.mark.parametrize("name", ["a.pdf", "a.png", "a.jpg", "a.tif"])
def test_a_nonce_changes_every_crop_by_one_grey_level_at_most(name):
    pdf = write_pdf("a.pdf", "Total 12")
    if name != "a.pdf":
        open_pages(pdf).render(0, 72).convert("L").save(name)
    plain = open_pages(Path(name))
    pages = open_pages(write("copy", Path(name).read_bytes() + b"\n%1f\n"))
    assert isinstance(cold(pages, 1), type(plain))
    for draw in (lambda each: each.pixels(0, (600, 840)), lambda each: each.render(0, 72)):
        first, second, original = (np.asarray(draw(each), int) for each in (cold(pages, 1), cold(pages, 2), plain))
        assert np.abs(first - original).max() == 1
        assert all((first != second)[top : top + 24, 60:300].any() for top in range(0, 800, 24))


@pytest.mark.parametrize(
    ("doc", "options", "message"),
    [
        ("none.pdf", {}, "No such file"),
        (".", {}, "name one PDF"),
        ("text.pdf", {}, "not a readable PDF"),
        ("text.pdf", {"calls": 0}, "from 1 to"),
    ],
)
def test_bad_input_is_named(doc, options, message):
    write("text.pdf", "words")
    with pytest.raises(InputError, match=message):
        latency(doc, "pymupdf", **options)
