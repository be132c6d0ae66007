"""The run store: shared, damaged, newer and older. All sample text is fictitious."""

import json
import shutil
import socket
import subprocess
from pathlib import Path

import msgspec
import pytest

from parserig import api
from parserig.cli.commands import parserig
from parserig.core.documents import Document
from parserig.core.errors import InputError
from parserig.core.settings import Settings
from parserig.core.store import FORMAT, MARKER, Store
from parserig.eval.boards.loading import load_boards
from parserig.serving.parse.page_images import page_images
from tests.old_stores import FORMAT_1, URL, score_all_tracks
from tests.stand_in import completion, read_labelled_lines
from tests.support import PARSERIG, question, write, write_pdf, write_suite

TRACKS = {"qa", "layout", "redline", "pair"}
DAMAGE = {
    "cut off": lambda data: data[: len(data) // 2],
    "zeroed in the middle": lambda data: data[: len(data) // 2] + bytes(4) + data[len(data) // 2 + 4 :],
    "another shape": lambda data: b'{"sizes": [], "attempts": [], "format": null}',
}


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def scores(report):
    return {
        (board.track, board.measure, name): row.score for board in report.boards for name, row in board.rows.items()
    }


@pytest.fixture
def format_1(monkeypatch):
    """A copy of it, with no way to reach a parser or a model."""

    def refuse(*_, **__):
        pytest.fail("stored work was asked for again")

    shutil.copytree(FORMAT_1, ".", dirs_exist_ok=True)
    monkeypatch.setattr("parserig.serving.parse.pipeline._read_missing", refuse)
    monkeypatch.setattr("parserig.serving.chat.remote.Remote.answer", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)


def test_a_format_1_store_opens_resumes_and_rescores(format_1):
    """Every release must pass this with the fixture as it is."""
    shutil.copytree("runs", "before")
    stored = api.report("before")
    assert ({board.track for board in stored.boards}, stored.notes) == (TRACKS, [])
    assert all(board.complete and set(board.rows) >= {"chandra-2"} for board in stored.boards)
    assert len(Store(Path("before")).parsers()) == 1

    shutil.rmtree("runs/results")
    qa, layout, redline, pair = (result.parsers for result in score_all_tracks().values())
    assert [qa[name].fields.correct for name in ("chandra-2", "saved")] == [2, 1]
    assert [layout[name].strict.tp for name in ("chandra-2", "saved")] == [1, 2]
    assert [redline[name].accuracy for name in ("chandra-2", "saved")] == [1, 0]
    assert pair["chandra-2"].win_rate == 1
    assert scores(api.report()) == scores(stored)

    # The other tracks have a new version, and rows of two versions are never paired.
    compared = api.compare("before", "runs")
    assert ({change.track for change in compared.changes}, compared.complete) == ({"layout"}, False)
    assert sum("scored by another version" in note for note in compared.notes) == 3


def test_rows_of_two_versions_are_never_ranked_together(format_1):
    def ranked():
        report = api.report()
        return sorted(sorted(name for name in board.rows if name[0] != "(") for board in report.boards), report.notes

    # The same suite, reader and judge, and only the version differs.
    shutil.rmtree("runs/results")
    score_all_tracks()
    shutil.rmtree("runs/results/layout")
    for path in Path("runs/results").glob("*/*.json"):
        result = json.loads(path.read_text())
        assert result.pop("version") == 2
        path.with_name("first.json").write_text(json.dumps(result))
        path.unlink()
    assert ranked() == ([["chandra-2", "saved"]] * 3, [])

    api.qa("suite", predictions={"new": "saved"}, reader=f"m@{URL}")
    api.redline("redline", predictions={"new": "saved"}, reader=f"m@{URL}", judge=f"m@{URL}")
    boards, notes = ranked()
    assert boards == [["chandra-2", "saved"], ["new"], ["new"]]
    assert any("another version" in note and "chandra-2" in note for note in notes)
    score_all_tracks()
    assert len(load_boards(Store(Path("runs")), [])) == 3 + 4
    assert not any("another version" in note for note in ranked()[1])


def test_the_report_shows_what_a_format_1_store_was_scored_on(format_1, monkeypatch):
    found, evidence = [], Store.evidence
    monkeypatch.setattr(Store, "evidence", lambda *given: found.append(evidence(*given)) or found[-1])
    api.report()
    assert len(found) >= 8
    assert all(found)


def test_two_runs_share_a_new_store_at_once(stand_in):
    for number in range(10):
        write_pdf(f"suite/docs/d{number}.pdf", f"Page {number}")
    write_suite([question(number, {"payer": "Sample Mills"}) for number in range(10)])
    stand_in.reply = lambda body: (
        read_labelled_lines(body) if body["model"] == "m" else completion("payer: Sample Mills")
    )
    command = [*PARSERIG, "qa", "suite", "--parser", f"other@{stand_in.url}", "--reader", stand_in.reader, "--json"]
    rigs = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    for printed in [rig.communicate(timeout=120)[0] for rig in rigs]:
        (row,) = json.loads(printed)["parsers"].values()
        assert (row["fields"]["correct"], row["failed_docs"]) == (10, 0)
    assert [rig.returncode for rig in rigs] == [0, 0]
    assert not list(Path("runs").rglob("*.tmp"))
    asked = len(stand_in.bodies)
    assert api.qa("suite", f"other@{stand_in.url}", reader=stand_in.reader).complete
    assert (len(stand_in.bodies), api.report().notes) == (asked, [])


def test_each_kind_of_damaged_file_costs_only_its_own_item(stand_in):
    for number in range(2):
        write_pdf(f"suite/docs/d{number}.pdf", f"Page {number}")
    write_suite([question(number, {"payer": "Sample Mills"}) for number in range(2)])
    stand_in.reply = lambda body: (
        read_labelled_lines(body) if body["model"] == "m" else completion("payer: Sample Mills")
    )
    store, parser = Store(Path("runs")), f"other@{stand_in.url}"

    def work():
        stand_in.bodies.clear()
        fields = api.qa("suite", parser, reader=stand_in.reader).parsers[parser].fields
        api.parse("suite", parser)
        store.pin_commit("sample/model", "main", store.pinned_commit("sample/model", "main") or "abc")
        page_images([(Document.at(Path("suite/docs/d0.pdf")), 0)], 200, store, Settings())
        assert (fields.correct, api.report().notes) == (2, [])

    work()
    kinds = {MARKER, "parses/*/parser.json", "parses/**/r0-*", "documents/*/*", "replies/*/*", "readers/*/*"}
    kinds |= {"commits/*/*", "evidence/*/*", "results/*/*", "images/*/*.png", "markdown/*/*", "report/index.html"}
    for name, damage in DAMAGE.items():
        damaged = {path: damage(path.read_bytes()) for path in (min(Path("runs").glob(kind)) for kind in kinds)}
        for path, data in damaged.items():
            path.write_bytes(data)
        work()
        assert sorted(body["model"] for body in stand_in.bodies) == ["m", "other"], name
        assert [path for path, data in damaged.items() if path.read_bytes() == data] == [], name


def test_evidence_that_was_changed_is_not_shown():
    store = Store(Path("runs"))
    key = store.put_evidence({"total": "12"})
    assert store.evidence(key, dict) == {"total": "12"}
    next(Path("runs").rglob("*.msgpack")).write_bytes(msgspec.msgpack.encode({"total": "13"}))
    assert store.evidence(key, dict) is None


@pytest.mark.parametrize(
    "command",
    [
        "parse suite --parser pymupdf",
        "qa suite --predictions saved --reader none",
        "layout layout/truth.json layout/saved.json",
        "redline redline --predictions saved --reader none",
        f"pair suite/docs --baseline saved --predictions saved --parser pymupdf --judge m@{URL}",
        "latency suite/docs/d0.pdf --parser pymupdf",
        "run pymupdf --suite suite --reader none",
        "fetch pymupdf --suite suite --reader none",
        "smoke pymupdf",
        "demo",
        "report",
        "compare runs runs",
        "build boxes suite/docs --parser pymupdf --out draft",
        f"build forms suite/docs --count 1 --model m@{URL} --out built",
        f"build questions suite/docs --model m@{URL} --second-model n@{URL} --out built",
    ],
)
def test_every_command_refuses_a_newer_store_and_leaves_it_alone(format_1, command):
    write(Path("runs", MARKER), {"format": FORMAT + 1, "more": "to come"})
    before = files_in("runs")
    with pytest.raises(InputError, match=f"store format {FORMAT + 1}.*upgrade parserig"):
        parserig(command.split(), standalone_mode=False)
    assert files_in("runs") == before
