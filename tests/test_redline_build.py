"""`parserig build redline`, with the real LibreOffice."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import pymupdf
import pytest

import parserig.api.demo_command as demo_command
from parserig.api.build_redline_command import build_redline
from parserig.api.redline_command import redline
from parserig.core.errors import DocumentError, InputError
from parserig.corpus.redline import office, package
from parserig.corpus.redline.package import Package
from parserig.corpus.redline.pdfs import finish_print
from parserig.corpus.redline.revisions import read_contract
from parserig.corpus.redline.views import truth_of
from parserig.eval.redline_track.letters import comparable
from tests.redline_support import by, document, element, needs_libreoffice, paragraph, runs, saved, table
from tests.stand_in import StandIn, completion
from tests.support import run, run_json, shared_data, write

IMAGE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/image"
HIDE_CHANGES = '<w:revisionView w:markup="0" w:insDel="0"/>'


def awkward(url):
    """Saved with its changes hidden, and with all that LibreOffice would print wrongly or fetch."""
    made = document(
        paragraph("Scope. Pay within [-45-]{+30+} days.", "ListNumber"),
        paragraph("[-Audit. Buyer may audit the plant yearly.-]", "ListNumber", "del"),
        paragraph("Fees. As agreed.", "ListNumber"),
        table(
            ["Setup", "$10"], f"<w:tr><w:trPr><w:del {by()}/></w:trPr><w:tc>{paragraph('Unmarked row')}</w:tc></w:tr>"
        ),
        paragraph(
            f'<w:fldSimple w:instr="INCLUDEPICTURE &quot;{url}/field.png&quot; \\d">{runs("Logo")}</w:fldSimple>'
        ),
    )
    link = made.part.relate_to(f"{url}/linked.png", IMAGE, is_external=True)
    shape = f'<v:shape style="width:20pt;height:20pt"><v:imagedata r:id="{link}" src="{url}/vml.png"/></v:shape>'
    picture = (
        '<wp:inline><wp:extent cx="500000" cy="500000"/><wp:docPr id="1" name="p"/><a:graphic><a:graphicData '
        'uri="http://schemas.openxmlformats.org/drawingml/2006/picture"><pic:pic><pic:blipFill>'
        f'<a:blip r:link="{link}"/></pic:blipFill><pic:spPr/></pic:pic></a:graphicData></a:graphic></wp:inline>'
    )
    made.paragraphs[-1]._p.append(element(f"<w:r><w:pict>{shape}</w:pict><w:drawing>{picture}</w:drawing></w:r>"))
    made.add_comment(made.paragraphs[0].runs, "Our client will settle for sixty.")
    made.settings.element.insert(0, element(HIDE_CHANGES))
    made.sections[0].header.paragraphs[0]._p.append(element(runs("[-Draft heading-]")))
    return made


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("redline")
    (sources := folder / "in").mkdir()
    with StandIn() as server:
        good = saved(awkward(server.url), sources / "--naïve v1.2.docx").read_bytes()
        write(sources / "cut.docx", good[: len(good) // 2])
        write(sources / "locked.docx", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600))
        write(sources / "~$owner.docx", b"a lock file")
        with zipfile.ZipFile(sources / "bomb.docx", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("word/document.xml", bytes(package.MOST_XML_BYTES + 1))
        saved(document("The courts of [-Ohio-] {+Maine+} hear disputes."), sources / "plain.docx")
        done = run("build", "redline", sources, "--out", folder / "suite", "--json")
        return folder, good, json.loads(done.stdout), done.stderr, list(server.keys)


@needs_libreoffice
def test_bad_files_get_clear_errors_and_the_others_are_built(built):
    folder, good, result, stderr, _ = built
    assert list(result["contracts"]) == ["--naïve v1.2", "plain"]
    reasons = {Path(path).stem: reason for path, reason in result["failed"].items()}
    for name, word in {"cut": "damaged", "locked": "encrypted", "bomb": "too large"}.items():
        assert word in reasons[name] and reasons.pop(name) in stderr
    assert not reasons and (folder / "in" / "--naïve v1.2.docx").read_bytes() == good


@needs_libreoffice
def test_the_print_shows_every_change_and_no_comment_and_fetches_nothing(built):
    folder, _, result, _, requests = built
    page = pymupdf.open(folder / "suite/docs/--naïve v1.2.pdf")[0]
    blind = (folder / "suite/blind/--naïve v1.2.md").read_text()
    assert comparable(page.get_text()) == comparable(blind) and "3. 2. Fees" in blind
    lines = (
        line for block in page.get_text("dict", flags=pymupdf.TEXT_COLLECT_STYLES)["blocks"] for line in block["lines"]
    )
    struck = "".join(span["text"] for line in lines for span in line["spans"] if span["char_flags"] & 1)
    assert all(text in struck for text in ("Draft heading", "45", "Buyer may audit", "Unmarked row"))
    assert result["contracts"]["--naïve v1.2"]["comments_removed"] == 1 and not requests


@needs_libreoffice
def test_the_scan_is_only_a_picture_at_200_dpi(built):
    scan = pymupdf.open(built[0] / "suite/scanned/plain.pdf")
    (image,) = scan[0].get_images()
    assert (image[2:4], image[8]) == ((1700, 2200), "DCTDecode")
    assert not scan[0].get_text() and not scan[0].get_fonts()
    assert scan.xref_get_key(scan.pdf_catalog(), "StructTreeRoot")[0] == "null"


@needs_libreoffice
def test_a_real_parser_is_scored_and_each_repeat_is_parsed_apart(built):
    result = run_json("redline", built[0] / "suite", "--parser=pymupdf", "--reader=none", "--parses=2", "--workers=1")
    row = result["parsers"]["pymupdf"]
    assert row["strike"]["recall"] > 0.5 and row["strike"]["retention"] > 0.7 and row["accuracy"] is None
    assert row["latency"]["p95"] >= row["latency"]["median"] > 0
    assert sorted(path.name for path in Path("runs/parses").rglob("r*.json")) == ["r0-p1.json"] * 2 + ["r1-p1.json"] * 2


@needs_libreoffice
def test_a_rebuild_with_a_model_keeps_the_prints_and_the_users_edits(built, stand_in):
    suite = Path(shutil.copytree(built[0] / "suite", "suite"))
    write(suite / "questions.jsonl", "edited by the user")
    texts = (
        "Pay within [-45-]{+30+} days.",
        "Send [-12-]{+14+} crates.",
        "Use [-red-] {+blue+} ink.",
        "Add [-7-]{+8+} lids.",
    )
    replies = {
        "30": {"affects_obligations": True, "question": "How long is the payment period?", "answer": "thirty days"},
        "14": {"affects_obligations": True, "question": "Which number was struck?", "answer": "14"},
        "blue": {"affects_obligations": False},
        "8": {"affects_obligations": True, "question": "Are lids due?", "answer": "yes"},
    }
    stand_in.reply = lambda body: completion(
        json.dumps(replies.get(json.loads(body["messages"][-1]["content"].strip("`"))["answer"], []))
    )
    result = build_redline([saved(document(*texts)), built[0] / "in/plain.docx"], suite, model=stand_in.reader)
    (asked,) = map(json.loads, (suite / "questions.jsonl").read_text().splitlines())
    assert (asked["question"], asked["answer"], asked["written_by"]) == ("How long is the payment period?", "30", "m")
    assert sorted(result.rejected_questions.values()) == [1, 1, 1, 1]
    assert [path.read_text() for path in suite.glob("questions-*.jsonl")] == ["edited by the user"]
    for pdf in ("docs/plain.pdf", "scanned/plain.pdf"):
        assert (suite / pdf).read_bytes() == (built[0] / "suite" / pdf).read_bytes()


@needs_libreoffice
def test_a_print_that_hides_the_deletions_is_refused(tmp_path):
    made = document("Fees are fixed. [-Buyer may audit the plant yearly.-]")
    made.settings.element.insert(0, element(HIDE_CHANGES))
    path, unreadable = saved(made, tmp_path / "hidden.docx"), write(tmp_path / "junk.docx", b"PK\3\4" + bytes(99))
    assert [file for file, _ in office.convert([unreadable, path])] == [unreadable]
    with pytest.raises(DocumentError, match="does not show its deletions"):
        finish_print(path.with_suffix(".pdf"), truth_of(read_contract(Package.open(path)), {}))


@needs_libreoffice
def test_the_real_samples_build_in_one_start_and_pass_the_self_checks(monkeypatch):
    starts, convert = [], office._run
    monkeypatch.setattr(office, "_run", lambda *arguments: starts.append(1) or convert(*arguments))
    samples = [path for path in shared_data("redline").glob("*.docx") if len(path.suffixes) == 1]
    result = build_redline([path for path in samples if not path.name.startswith("contract-")], "suite")
    assert (len(result.contracts), result.failed, starts) == (8, {}, [1])
    assert sum(each.comments_removed for each in result.contracts.values()) == 9
    rows = redline("suite", predictions={"oracle": "suite/oracle"}, reader="none").references
    figures = {
        name: (row.strike.recall, row.strike.precision, row.strike.leak_rate, row.strike.safe_rate)
        for name, row in rows.items()
    }
    assert figures == {
        "oracle": (1, 1, 0, 1),
        "accepted": (0, None, 0, 1),
        "blind": (0, None, 1, 0),
        "empty": (0, None, 0, 0),
    }


@needs_libreoffice
def test_our_list_numbers_are_libreoffices_own(tmp_path):
    names = "contract-design-partner", "contract-cloud-service-sla"
    paths = [Path(shutil.copy(shared_data(f"redline/{name}.docx"), tmp_path)) for name in names]
    assert not list(office.convert(paths))
    for path in paths:
        printed = comparable("".join(page.get_text() for page in pymupdf.open(path.with_suffix(".pdf"))))
        numbered = [each for each in read_contract(Package.open(path)) if each.new_label]
        assert numbered and all(comparable(each.new_label + each.accepted[:20]) in printed for each in numbered)


def test_a_missing_libreoffice_gives_the_install_line():
    done = run("build", "redline", saved(document("x")), "--out", "suite", status=2, env=os.environ | {"PATH": ""})
    assert "apt-get install libreoffice-writer" in done.stderr and not Path("suite").exists()


def test_nothing_of_the_users_is_replaced():
    write("a/deal.docx", b""), write("b/Deal.docx", b""), write("qa/questions.jsonl", "{}")
    with pytest.raises(InputError, match="same name"):
        build_redline(["a", "b"], "suite")
    with pytest.raises(InputError, match="would replace"):
        build_redline("a", "qa")


@needs_libreoffice
@pytest.mark.slow
def test_the_demo_shows_the_track():
    result = demo_command.redline_demo(Path("demo"), None, None, None, details=False)
    text_layer, ocr = (result.parsers[name].strike for name in ("pymupdf", "rapidocr"))
    assert text_layer.recall > 0.7 and ocr.recall == 0 and ocr.leak_rate > 0.7 and ocr.retention > 0.9


def test_the_demo_says_why_it_leaves_the_track_out(monkeypatch):
    monkeypatch.setenv("PATH", "")
    for track in ("qa", "layout", "report"):
        monkeypatch.setattr(demo_command, track, lambda *_, **__: None)
    result = demo_command.demo()
    assert result.redline is None and "LibreOffice is not installed" in result.notes[0]
