"""The real parsers, through the command line."""

from pathlib import Path

import pymupdf
import pytest

from parserig.core.render import open_pages
from tests.support import run, run_json, shared_data, write, write_pdf


def turned_and_cropped(rotation):
    """Displays as 400 x 300 with upright text at (50, 80). More text lies outside the crop box."""
    pdf = pymupdf.open()
    page = pdf.new_page(width=900, height=900)
    page.insert_text((20, 40), "Hidden margin note", fontsize=16)
    page.set_cropbox(pymupdf.Rect(200, 300, *((500, 700) if rotation % 180 else (600, 600))))
    page.set_rotation(rotation)
    page.insert_text(pymupdf.Point(50, 100) * page.derotation_matrix, "Total due 4471", fontsize=20, rotate=rotation)
    return pdf.tobytes()


@pytest.mark.parametrize("parser", ["pymupdf", "rapidocr"])
def test_text_and_boxes_follow_the_displayed_page(parser):
    for rotation in (0, 90, 180, 270):
        write(f"docs/turned {rotation}.pdf", turned_and_cropped(rotation))
    open_pages(Path("docs/turned 0.pdf")).render(0, 144).save(write("docs/nested/scan.PNG", b""))
    write_pdf("docs/blank.pdf", "")
    write("docs/.hidden.pdf", "not a document")

    blank, *turned = documents = run_json("parse", "docs", "--parser", parser)["documents"]
    assert [each["status"] for each in documents] == ["ok"] * 6
    assert blank["markdown"] == ""
    for document in turned:
        (page,) = document["pages"]
        scale = 2 if document["doc"].endswith("PNG") else 1
        assert (page["width"], page["height"]) == (400 * scale, 300 * scale)
        assert document["markdown"].strip("#* ") == "Total due 4471"
        assert [value / scale for value in page["blocks"][0]["bbox"]] == pytest.approx([50, 82, 182, 104], abs=8)

    assert "from the store" in run("parse", "docs", "--parser", parser).stdout
    assert "4471" in Path("runs/markdown", parser, "nested/scan.md").read_text()


def test_awkward_files_parse_or_fail_alone():
    documents = run_json("parse", shared_data("awkward"), "--parser", "pymupdf")["documents"]
    by_name = {Path(each["doc"]).name: each for each in documents}
    assert [name for name, each in by_name.items() if each["status"] != "ok"] == ["user_password.pdf"]
    for name, words in {
        "filled_acroform.pdf": "Supplier Box",
        "cropbox_rotated.pdf": "HERAUSGEBER",
        "huge_page.pdf": "Loan Estimate",
        "gray_16bit.png": "FICUS BANK",
    }.items():
        assert words in by_name[name]["markdown"]
    assert len(by_name["multi_page.tif"]["pages"]) == 2

    again = run_json("parse", shared_data("awkward"), "--parser", "pymupdf", "--password", "1234")["documents"]
    (unlocked,) = [each for each in again if not each["cached"]]
    assert (unlocked["status"], "ANNOTATION CAMPAIGN" in unlocked["markdown"]) == ("ok", True)


def test_publaynet_is_scored_in_its_own_classes():
    truth = shared_data("publaynet") / "annotations.json"
    result = run_json("layout", truth, "--parser", "pymupdf", "--limit", 3)
    row = result["parsers"]["pymupdf"]
    assert result["pages"] == 3
    assert set(row["strict"]["per_class"]) <= {"text", "heading", "table", "figure"}
    assert row["left_out_boxes"] > 0
    assert row["adjusted"]["f1"] >= row["strict"]["f1"] > 0.5


def test_models_lists_licences():
    parsers = run_json("models")["parsers"]
    assert parsers["pymupdf"]["ready"] and parsers["rapidocr"]["ready"]
    assert "AGPL" in parsers["pymupdf"]["license"]
