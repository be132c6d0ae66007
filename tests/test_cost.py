"""Measured effort, and its price. All sample text and all prices are fictitious."""

import re
import time
import tomllib
from pathlib import Path

import pytest

from parserig.core.documents import Document, find_documents
from parserig.core.effort import Effort, effort_of
from parserig.core.errors import InputError
from parserig.core.origin import ServerFacts, origin_now
from parserig.core.parses import Page, Parse
from parserig.core.records import Attempt, ModelIdentity, PageRecord, Usage
from parserig.core.settings import load_settings
from parserig.core.store import Store
from parserig.eval.cost import cost_of, usage_cost, with_page_prices
from parserig.models.registry import find_recipe
from parserig.report.cost_tables import cost_table
from parserig.report.published import published_tables
from parserig.serving.parse.pipeline import parse_documents
from parserig.serving.parse.spending import spent_on
from tests.served import Project
from tests.stand_in import completion
from tests.support import ROOT, write, write_pdf

ON_GPU = Effort(2000, 1800, 3600, 360, 4_000_000, 1_000_000, 1_000_000)
ON_CPU = Effort(2000, 7000, 0, 7200, 0, 0, 0)
HOSTED = Effort(2000, 1800, None, 360, 4_000_000, 1_000_000, 1_000_000)


def parsed(docs, parser, **options):
    settings, documents = load_settings(**options), list(map(Document.at, find_documents([Path(docs)])))
    return parse_documents(find_recipe(parser, settings), documents, Store(Path("runs")), settings)


def priced(text):
    write("parserig.toml", f"[prices]\n{text}")
    return load_settings()


def effort_in(*records):
    return effort_of([Parse.of_pages("a.pdf", [Page(1, 1, spent=spent_on(record)) for record in records])])


@pytest.mark.parametrize(
    ("prices", "effort", "usd"),
    [
        ("", ON_GPU, None),
        ("gpu_hour = 3", ON_GPU, 1.5),
        ("gpu_hour = 3\ncpu_hour = 0.1", ON_GPU, 1.505),
        ("cpu_hour = 0.1", ON_GPU, None),
        ("gpu_hour = 3", ON_CPU, None),
        ("cpu_hour = 0.1", ON_CPU, 0.1),
        ("cpu_hour = 0", ON_CPU, 0),
        ("gpu_hour = 3\ncpu_hour = 0.1", HOSTED, None),
        ("gpu_hour = 3\nmodels.p.server_hour = 8", HOSTED, 2),
        ("models.p = { input = 1, output = 4 }", HOSTED, 4),
        ("models.p = { input = 1, cached_input = 0.2, output = 4, per_1k_pages = 1 }", HOSTED, 4.6),
        ("cpu_hour = 1\nmodels.p = { input = 1, output = 4 }", ON_CPU, None),
        ("cpu_hour = 1\nmodels.p.per_1k_pages = 10", ON_CPU, 10),
        ("models.other.per_1k_pages = 10", ON_CPU, None),
    ],
)
def test_a_price_comes_only_from_a_rate_that_covers_the_work(prices, effort, usd):
    cost = cost_of("p", effort, 500, priced(prices))
    assert cost.usd_per_1k_pages == pytest.approx(usd)
    assert cost.usd_per_1k_correct == pytest.approx(usd and usd * 4)
    assert cost.seconds_per_page == effort.seconds / 2000


def test_saved_output_is_priced_only_on_a_page_count_that_is_given():
    settings = with_page_prices(priced("models.p = { input = 1, output = 4 }"), {"p": 10})
    saved = [Parse.of_pages("a.pdf", [Page(0, 0, markdown="All 2,286 pages in one file")])]
    uncounted = cost_of("p", effort_of(saved), 1272, settings)
    assert (uncounted.usd_per_1k_pages, uncounted.usd_per_1k_correct, uncounted.seconds_per_page) == (10, None, None)
    assert round(cost_of("p", effort_of(saved, pages=2286), 1272, settings).usd_per_1k_correct, 2) == 17.97
    assert cost_of("p", effort_of(saved, pages=2286), 0, settings).usd_per_1k_correct is None


def test_a_reader_is_priced_by_its_tokens_alone():
    settings = priced('gpu_hour = 3\nmodels."m@http://localhost/v1/" = { input = 2, cached_input = 1, output = 10 }')
    reader, usage = ModelIdentity("m@http://localhost/v1", "endpoint"), Usage(5, 0, 3_000_000, 2_000_000, 100_000, 60)
    assert usage_cost(reader, usage, settings) == 5
    assert usage_cost(reader, Usage(5), settings) is usage_cost(ModelIdentity("n", "vllm"), usage, settings) is None


@pytest.mark.parametrize(
    ("prices", "message"),
    [
        ("gpu_hour = -1", "gpu_hour"),
        ("gpu_hour = nan", "gpu_hour"),
        ("gpu_hours = 1", "did you mean 'gpu_hour'"),
        ("models.p.input = 1", "both `input` and `output`"),
        ("models.p = { server_hour = 1, per_1k_pages = 1 }", "not both"),
    ],
)
def test_a_bad_price_is_refused(prices, message):
    with pytest.raises(InputError, match=message):
        priced(prices)


def test_crops_are_not_counted_twice_and_each_gpu_of_a_server_counts():
    origin = origin_now("H100", ServerFacts("s", 4, gpus=2, load_seconds=90))
    crop = Attempt("", "stop", 4, "request", input_tokens=10, output_tokens=1, server_seconds=1)
    page = Attempt("", "stop", 5, "page", cpu_seconds=0.5, server_seconds=0)
    record = PageRecord([crop, crop, crop, page], origin, drawing=Attempt("", "stop", 0.25, cpu_seconds=0.125))
    assert spent_on(record).seconds == 5.25
    assert effort_in(record, record) == Effort(2, 6, 12, 1.25, 60, 0, 6, 90, ["2 x H100"], 4, 4, True)


def test_retries_crashes_and_a_server_without_a_gpu_count():
    crashed = [Attempt("", "crash", 3, error="crashed"), Attempt("", "error", 2, error="no", cpu_seconds=1)]
    effort = effort_in(PageRecord(crashed, origin_now()))
    assert (effort.seconds, effort.cpu_seconds, effort.gpu_seconds, effort.full_load) == (5, 4, 0, None)
    origin = origin_now(server=ServerFacts("s", 8, load_seconds=9))
    effort = effort_in(PageRecord([Attempt("", "length", 3, server_seconds=3)] * 2, origin))
    assert (effort.cpu_seconds, effort.input_tokens, effort.full_load) == (6 * origin.hardware.cores, None, False)


def test_gpu_seconds_are_the_servers_busy_time_and_a_resume_gives_the_same(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    project = Project(pages=8)
    project.configure(vllm='models."datalab-to/chandra-ocr-2".gpus = 2')
    project.script(latency=0.4, boot=1)
    started = time.perf_counter()
    effort = effort_of(parsed("suite/docs", "chandra-2", concurrency=4))
    elapsed = time.perf_counter() - started
    # Eight pages, four at a time.
    assert 0.8 <= effort.seconds <= elapsed - effort.load_seconds
    assert effort.load_seconds >= 1
    assert effort.gpu_seconds == pytest.approx(2 * effort.seconds)
    assert 1 < effort.in_flight <= 4.01
    assert effort.cpu_seconds > 0
    again = parsed("suite/docs", "chandra-2")
    assert all(parse.cached for parse in again)
    assert effort_of(again) == effort


def test_a_library_has_its_loading_apart_and_pays_for_a_failed_page():
    code = "import time\ntime.sleep(0.5)\ndef read(page):\n    sum(range(3_000_000))\n    raise ValueError('no')"
    write("slow.py", code)
    write("parserig.toml", 'recipes.slow.python = "slow:read"\nprices.cpu_hour = 3.6')
    (parse,) = parsed(write_pdf("a.pdf", "One", "Two"), "slow", workers=1)
    cost = cost_of("slow", effort_of([parse]), None, load_settings())
    assert (parse.status, cost.pages, cost.gpu_seconds_per_page) == ("failed", 2, 0)
    assert cost.load_seconds >= 0.5
    assert cost.usd_per_1k_pages == pytest.approx(cost.cpu_seconds_per_page)
    assert cost.cpu_seconds_per_page > 0.01


def test_an_endpoint_is_priced_by_its_tokens_and_the_table_says_what_is_missing(stand_in):
    stand_in.reply = lambda _: completion("Total 12")
    settings = priced(f'gpu_hour = 3\nmodels."{stand_in.reader}" = {{ input = 10, output = 100 }}')
    effort = effort_of(parsed(write_pdf("a.pdf", "Total 12"), stand_in.reader))
    costs = {name: cost_of(name, effort, None, settings) for name in (stand_in.reader, "other")}
    table = cost_table("Cost", costs)
    assert "GPU s per page" not in table.columns
    assert [row[table.columns.index("$ per 1k pages")] for row in table.rows] == ["1.70", "-"]
    assert "not at full load, with 1.0 of 8" in table.notes[1]
    assert table.notes[-1].startswith("No price for other:")


def test_the_manuals_prices_load():
    (example,) = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/cost.md").read_text(), re.DOTALL)
    write("parserig.toml", example)
    assert list(load_settings().prices.models) == list(tomllib.loads(example)["prices"]["models"])


@pytest.mark.parametrize("track", ["qa", "layout", "redline", "pair"])
def test_published_rows_are_marked_as_such(track):
    tables = published_tables(track)
    assert tables
    for table in tables:
        assert table.title.startswith("Published")
        assert table.notes[0].startswith("Not comparable")
        assert {len(row) for row in table.rows} == {len(table.columns)}
