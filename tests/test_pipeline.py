import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from parserig.core.documents import Document
from parserig.core.errors import InstrumentError
from parserig.core.settings import Settings
from parserig.core.store import Store
from parserig.serving.parse.pipeline import parse_documents
from tests.faulty_parser import RECIPE
from tests.served import is_running, wait_until
from tests.support import ROOT, write, write_pdf


@pytest.fixture(autouse=True)
def _workers_find_the_tests(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))


def parse(*paths, recipe=RECIPE, repeat=0, **settings):
    documents = [Document.at(Path(path)) for path in paths]
    return parse_documents(recipe, documents, Store(Path("runs")), Settings(workers=2, **settings), repeat)


def calls():
    """The pages read since the last look."""
    log = Path("calls.log")
    pages = sorted(line.partition(" ")[2] for line in log.read_text().splitlines()) if log.exists() else []
    log.unlink(missing_ok=True)
    return pages


def test_a_document_that_crashes_hangs_or_raises_fails_alone():
    paths = [write_pdf(f"{text}.pdf", text) for text in ("crash", "first", "hang", "raise", "last", "nothing", "")]
    paths += [write_pdf("mixed.pdf", "good", "crash"), write("junk.pdf", "junk"), Path("absent.pdf")]
    parses = parse(*paths, page_timeout=2)
    assert " ".join(each.status for each in parses) == "failed ok failed failed ok partial ok partial failed failed"
    for index, cause in {
        0: "crashed",
        2: "within 2 s",
        3: "bad page",
        5: "not blank",
        7: "page 2",
        8: "readable",
    }.items():
        assert cause in parses[index].error
    assert [parses[index].markdown for index in (1, 4, 7)] == ["first", "last", "good"]

    calls()
    parse(*paths, page_timeout=2)
    assert set(calls()) == {"crash", "raise"}
    Path("cured").touch()
    assert parse("hang.pdf", page_timeout=3)[0].markdown == "hang"


def test_a_rerun_does_only_what_is_missing_or_changed():
    write_pdf("a.pdf", "a1", "a2")
    write_pdf("b.pdf", "b1")
    write("copy.pdf", Path("a.pdf").read_bytes())
    assert [each.cached for each in parse("a.pdf", "b.pdf", "copy.pdf")] == [False] * 3
    assert calls() == ["a1", "a2", "b1"]

    Path("a.pdf").rename("renamed.pdf")
    write_pdf("b.pdf", "b2")
    assert [(each.cached, each.markdown) for each in parse("renamed.pdf", "b.pdf")] == [
        (True, "a1\n\na2"),
        (False, "b2"),
    ]
    assert calls() == ["b2"]

    next(Path("runs").rglob("r0-p2.json")).write_text('{"attempts": [{"ra')
    assert parse("renamed.pdf")[0].markdown == "a1\n\na2"
    assert calls() == ["a2"]

    parse("b.pdf", recipe=replace(RECIPE, settings={"dpi": 1}))
    parse("b.pdf", repeat=1)
    assert calls() == ["b2", "b2"]


def test_a_new_decoder_reads_the_stored_replies():
    parse(write_pdf("a.pdf", "quiet"))
    calls()
    louder = replace(RECIPE, decode=lambda raw, page: setattr(page, "markdown", raw.upper()))
    assert parse("a.pdf", recipe=louder)[0].markdown == "QUIET"
    assert calls() == []


def test_a_decoder_that_raises_fails_its_own_pages_on_every_run_and_costs_no_reply():
    paths = [write_pdf(f"{number}.pdf", f"odd {number}") for number in range(9)] + [write_pdf("a.pdf", "even")]
    picky = replace(RECIPE, decode=lambda raw, page: setattr(page, "markdown", {"even": "read"}[raw.strip()]))
    for _ in range(2):
        parses = parse(*paths, recipe=picky)
        assert [each.status for each in parses] == ["failed"] * 9 + ["ok"]
        assert "the decoder failed (KeyError" in parses[0].error
    with pytest.raises(InstrumentError, match="on every page the decoder failed"):
        parse(*paths[:9], recipe=picky)
    assert [each.status for each in parse(*paths)] == ["ok"] * 10
    assert len(calls()) == 10


def test_a_broken_installation_is_not_held_against_the_document():
    with pytest.raises(InstrumentError, match="no such library"):
        parse(write_pdf("a.pdf", "text"), recipe=replace(RECIPE, settings={"broken": True}))
    assert not list(Path("runs").rglob("r0-*"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_keeps_its_pages_and_leaves_no_worker(stop):
    write_pdf("a.pdf", "one", "hang", "three")
    script = (
        "from parserig.models.registry import RECIPES; RECIPES['faulty'] = 'tests.faulty_parser:RECIPE';"
        "from parserig.cli import main; main()"
    )
    arguments = ["parse", "a.pdf", "--parser", "faulty", "--workers", "2"]
    with subprocess.Popen([sys.executable, "-c", script, *arguments], stderr=subprocess.PIPE, text=True) as rig:
        wait_until(lambda: len(list(Path("runs").rglob("r0-*"))) == 2 and "hang" in Path("calls.log").read_text())
        workers = {line.split()[0] for line in Path("calls.log").read_text().splitlines()}
        os.kill(rig.pid, stop)
        assert "Traceback" not in rig.communicate(timeout=30)[1]
    assert rig.returncode != 0
    wait_until(lambda: not any(map(is_running, workers)))
    calls()
    Path("cured").touch()
    assert parse("a.pdf")[0].markdown == "one\n\nhang\n\nthree"
    assert calls() == ["hang"]


def test_a_store_that_cannot_be_written_stops_the_run_clearly():
    Store(Path("runs"))
    write("runs/documents", "a file in the way")
    with pytest.raises(InstrumentError, match="can't write"):
        parse(write_pdf("a.pdf", "text"))
