"""Files past a limit, and paths that lead out of their folder."""

import io
import json
import os
import resource
import struct
import zipfile
from pathlib import Path

import openpyxl
import pytest

from parserig import api
from parserig.core import files
from parserig.core.archives import unpacked
from parserig.eval.redline_track.suite import load_redline_suite
from parserig.eval.suites import saved
from parserig.eval.suites.loading import load_suite
from parserig.layout import read_truth
from tests.support import coco_truth, question, run, write, write_lines, write_pdf, write_suite

MEGABYTE = 10**6


def sparse(path, size):
    os.truncate(write(path, ""), size)
    return path


def zipped(name, data, method=zipfile.ZIP_DEFLATED, declared=None):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        archive.writestr(name, data)
    raw = bytearray(buffer.getvalue())
    if declared is not None:
        struct.pack_into("<I", raw, raw.rindex(b"PK\x01\x02") + 24, declared)
    return bytes(raw)


def merged_everywhere():
    book = openpyxl.Workbook()
    book.active.merged_cells.add("A1:XFD1048576")
    book.save("gold.xlsx")
    return "gold.xlsx"


def qa_with(*arguments):
    return ["qa", write_suite([question(1, {"a": 1})]), "--reader", "none", *arguments]


def sheet(path):
    return ["build", "sheet", path, "--out", "suite"]


def _capped():
    resource.setrlimit(resource.RLIMIT_DATA, (450 * MEGABYTE,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


PAST_A_LIMIT = {
    "truth": (lambda: ["layout", sparse("gt.json", files.MAX_BYTES + 1), write("p.json", [])], "2,000,000,000"),
    "saved": (lambda: qa_with("--predictions", Path(sparse("p/d1.json", 501 * MEGABYTE)).parent), "500,000,000"),
    "html": (lambda: qa_with("--predictions", write("p/d1.html", "<div>" * MEGABYTE).parent), "1000 deep"),
    "json": (lambda: qa_with("--answers", write("a.jsonl", '{"answer":' * MEGABYTE)), "100 deep"),
    "zip": (lambda: ["layout", write("a.zip", zipped("result.json", "{}", declared=2**30)), "p.json"], "500,000,000"),
    "xlsx": (lambda: sheet(write("a.xlsx", zipped("xl/workbook.xml", "", declared=2**30))), "100,000,000"),
    "merged cells": (lambda: sheet(merged_everywhere()), "200,000"),
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_past_a_limit_the_refusal_takes_little_memory_and_time(case):
    arguments, limit = PAST_A_LIMIT[case]
    # Each of OpenBLAS's threads reserves memory.
    done = run(*arguments(), status=2, preexec_fn=_capped, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    assert limit in " ".join(done.stderr.split())


def test_json_may_be_as_deep_as_the_limit_and_is_then_scored():
    def nested(depth):
        return json.loads("[" * depth + "1" + "]" * depth)

    # The line and its gold are two levels.
    gold = {"a": nested(files.MAX_JSON_DEPTH - 2)}
    answers = {"a": write_lines("a.jsonl", [{"id": "q1", "answer": gold}])}
    assert api.qa(write_suite([question(1, gold)]), answers=answers).parsers["a"].fields.correct == 1
    with pytest.raises(api.InputError, match=r"jsonl:1: .*more than 100 deep"):
        load_suite(str(write_suite([question(1, {"a": [gold["a"]]})])))


@pytest.mark.parametrize("options", [{"declared": 5}, {"declared": 5000}, {"method": zipfile.ZIP_BZIP2}])
def test_a_member_whose_size_cant_be_trusted_is_refused(options):
    archive = zipfile.ZipFile(io.BytesIO(zipped("a", bytes(1000), **options)))
    with pytest.raises(zipfile.BadZipFile):
        unpacked(archive, archive.getinfo("a"))


def test_a_zip_files_names_lead_nowhere():
    truth = coco_truth([[[0, 0, 9, 9]]])
    secret = write("private/secret.png", "x").absolute()
    for name in ("../private/secret.png", str(secret), "..\\private\\secret.png", "%2e%2e%2fprivate%2fsecret.png"):
        truth["images"][0]["file_name"] = name
        with zipfile.ZipFile(write("export/a.zip", zipped("result.json", json.dumps(truth))), "a") as archive:
            archive.writestr("../escaped.json", "{}")
        assert not read_truth("export/a.zip").images.find(0).exists()
    assert sorted(map(str, Path().rglob("*.*"))) == ["export/a.zip", "private/secret.png"]


def released_redlines(**changes):
    row = {"id": "q", "question": "?", "answer": "a", "documents": ["m"], "pdf": ["m.pdf"], "pdf_scanned": ["s.pdf"]}
    write("ob/views/m.oracle.md", "a ~~b~~")
    write_lines("ob/data/eval.jsonl", [row | changes])
    return load_redline_suite("ob")


@pytest.mark.parametrize("path", ["../x", "a/../../x", "/x"])
def test_no_path_leads_out(path):
    for member in ("pdf", "pdf_scanned", "documents"):
        with pytest.raises(api.InputError, match=r"inside the data set|leads out"):
            released_redlines(**{member: [path]})
    for doc in (path, path.replace("/", "\\"), f" {path}"):
        with pytest.raises(api.InputError, match="not inside docs/"):
            load_suite(str(write_suite([question(1, {"a": 1}, doc)])))
    with pytest.raises(api.InputError, match="not inside docs/"):
        load_suite(
            str(write("qa_bank.json", [{"question_id": 1, "source_file": path, "question": "", "gold_dict": {}}]))
        )
    write("set/x.json", {})
    write("set/annotations/a/b.json", {})
    with pytest.raises(api.InputError, match=r"manifest.csv:2"):
        read_truth(write("set/manifest.csv", f"pageId\n{path}\n"))


def link(path, target):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).unlink(missing_ok=True)
    Path(path).symlink_to(Path(target).absolute())


def test_a_link_out_of_a_suite_reaches_no_other_kind_of_file():
    secret, refusal = write("home/token", "fictitious"), pytest.raises(api.InputError, match=r"is a link to .*token")
    link("suite/docs/d1.pdf", secret)
    link("suite/docs/home", secret.parent)
    for doc in ("d1.pdf", "home/token"):
        with refusal:
            load_suite(str(write_suite([question(1, {"a": 1}, doc)])))
    link("suite/text/d1.md", secret)
    with refusal:
        saved.MarkdownFolder(Path("suite/text")).parse_of("d1.pdf")
    suite = released_redlines()
    link("ob/m.pdf", secret)
    link("ob/views/m.oracle.md", secret)
    for use in (lambda: suite.require_pdfs("tagged"), lambda: load_redline_suite("ob")):
        with refusal:
            use()


def test_links_to_ones_own_documents_and_into_the_hubs_cache_are_followed():
    link("suite/docs", write_pdf("scans/d1.pdf", "one").parent)
    link("scans/d2.pdf", write_pdf("mail/Invoice 7.PDF", "two"))
    link("scans/d3.pdf", write_pdf(f"hub/blobs/{'ab' * 32}", "three"))
    assert load_suite(str(write_suite([question(n, {"a": 1}) for n in (1, 2, 3)]))).missing_documents() == []


def test_links_in_a_circle_or_to_a_device_end():
    write("p/d1.md", "text")
    link("p/a/b", write("p/b/d2.md", "more").parent)
    for name in ("p/b/a", "p/b/again"):
        link(name, "p/a")
    assert saved.MarkdownFolder(Path("p")).parse_of("a/b/d2.pdf").markdown == "more"
    with pytest.raises(api.InputError, match="is a device"):
        read_truth(os.devnull)
