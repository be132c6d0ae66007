"""Reading revisions, finding their types, writing questions, and the negotiator. None of it needs LibreOffice."""

from collections import Counter
from pathlib import Path

import docx
import pytest

from parserig.api.build_negotiation_command import build_negotiation
from parserig.core.errors import DocumentError, InputError
from parserig.corpus.redline.builder import template_questions
from parserig.corpus.redline.comments import prove_stripped, strip_comments
from parserig.corpus.redline.contract import text_of_version
from parserig.corpus.redline.package import Package, W
from parserig.corpus.redline.questions import Draft
from parserig.corpus.redline.revisions import read_contract
from parserig.corpus.redline.sample import sample_contract
from parserig.corpus.redline.views import VIEWS, markdown, truth_of
from parserig.eval.redline_track.truth import TASK_TYPES
from tests.redline_support import (
    assert_self_checks,
    by,
    contract,
    document,
    element,
    paragraph,
    run,
    runs,
    saved,
    table,
)
from tests.support import shared_data, write

WITH_COMPANIONS = (
    "moved-paragraph",
    "deleted-table-rows",
    "consecutive-ranges",
    "two-author-paragraph-marks",
    "deleted-footnote",
)


def read(path):
    return read_contract(Package.open(Path(path)))


def plain_text(path):
    """Paragraph texts by another route, so that a fault of our reader can't cancel out."""
    parts = Package.open(path).stories()
    texts = ("".join(text.text or "" for text in each.iter(f"{W}t")) for part in parts for each in part.iter(f"{W}p"))
    return [text for text in texts if text.strip()]


def questions(**drafts):
    rejected = Counter()
    kept = template_questions([Draft(name.replace("_", "-"), each) for name, each in drafts.items()], rejected)
    return [each.question for each in kept], rejected


@pytest.mark.parametrize("version", ["accepted", "rejected"])
@pytest.mark.parametrize("name", WITH_COMPANIONS)
def test_our_text_equals_the_upstream_companion(name, version):
    ours = text_of_version(read(shared_data(f"redline/{name}.docx")), version)
    assert ours == plain_text(shared_data(f"redline/{name}.{version}.docx"))


def test_self_checks_hold_on_every_sample():
    for path in sorted(shared_data("redline").glob("*.docx")):
        paragraphs = read(path)
        assert_self_checks(truth_of(paragraphs, {}), *(markdown(paragraphs, view) for view in VIEWS))


@pytest.mark.parametrize(
    ("name", "deleted", "inserted"),
    [("msa-three-authors", 24, 23), ("procurement-leaflet-review", 250, 1101), ("openchain-spec-notes", 46, 58)],
)
def test_changed_characters_are_those_that_the_sources_count(name, deleted, inserted):
    counts = Counter()
    for each in read(shared_data(f"redline/{name}.docx")):
        for piece in each.pieces if each.place in ("body", "table") else ():
            counts[piece.state] += len("".join(piece.text.split()))
    assert (counts["deleted"], counts["inserted"]) == (deleted, inserted)


def test_what_prints_is_read_once_and_nothing_else():
    box = f"<w:txbxContent>{paragraph('Boxed [-old-]')}</w:txbxContent>"
    field = "".join(
        f'<w:r><w:fldChar w:fldCharType="{step}"/></w:r>{after}'
        for step, after in (("begin", run(" REF secret ", "instrText")), ("separate", run("4.2")), ("end", ""))
    )
    made = document(
        f"<w:sdt><w:sdtContent>{paragraph('Control [-gone-]')}</w:sdtContent></w:sdt>",
        paragraph(f"<w:r><mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
                  "</mc:AlternateContent></w:r>"),
        paragraph(run("See ") + field + run("hidden", properties="<w:vanish/>")),
        paragraph(run("Bold", properties=f"<w:b/><w:rPrChange {by()}><w:rPr><w:strike/></w:rPr></w:rPrChange>")),
        paragraph(run("Hand", properties="<w:dstrike/>") + run("Off", properties='<w:strike w:val="0"/>')),
        table(
            f"<w:tr><w:trPr><w:del {by()}/></w:trPr><w:tc>{paragraph('Row')}</w:tc></w:tr>",
            f"<w:tr><w:tc><w:tcPr><w:cellDel {by()}/></w:tcPr>{paragraph('Cell')}</w:tc></w:tr>",
        ),
    )  # fmt: skip
    made.sections[0].header.paragraphs[0]._p.append(element(runs("[-Draft-]")))
    made.sections[0].first_page_footer.paragraphs[0].text = "Never printed"
    found = [(each.place, piece.text, piece.state) for each in read(saved(made)) for piece in each.pieces]
    assert found == [
        ("header", "Draft", "deleted"),
        *[("body", "Control ", "kept"), ("body", "gone", "deleted"), ("body", "Boxed ", "kept")],
        *[("body", "old", "deleted"), ("body", "See ", "kept"), ("body", "4.2", "kept"), ("body", "Bold", "kept")],
        *[("body", "Hand", "neutral"), ("body", "Off", "kept"), ("table", "Row", "deleted")],
        ("table", "Cell", "deleted"),
    ]


def test_a_contracts_own_markup_stays_text():
    paragraphs = contract(r"Use ~~x~~, &lt;del&gt;y, \sout{z}, {--w--}, &amp;lt; and [-a|b*c ~-] here", "```")
    assert_self_checks(truth_of(paragraphs, {}), *(markdown(paragraphs, view) for view in VIEWS))


def test_the_views_number_clauses_as_word_shows_them():
    paragraphs = contract(
        paragraph("Scope", "ListNumber"), paragraph("[-Audit-]", "ListNumber", "del"), paragraph("Fees", "ListNumber")
    )
    assert [markdown(paragraphs, view).split("\n")[::2] for view in VIEWS] == [
        ["1. Scope", "~~2. Audit~~", "~~3.~~ 2. Fees"],
        ["1. Scope", "2. Audit", "3. 2. Fees"],
        ["1. Scope", "2. Fees"],
    ]


@pytest.mark.parametrize(
    ("blocks", "task_type", "gold", "stale", "fused"),
    [
        (["Pay within [-45-]{+30+} days."], "numeral_strike", "30", "45", "4530"),
        (
            ["Pay within [-ten-] {+five+} ({+5+}[-10-]) days."],
            "numeral_strike",
            "five (5)",
            "ten (10)",
            "ten five (510)",
        ),
        (["The deposit is [-non-]refundable."], "word_internal_strike", "refundable", "nonrefundable", None),
        (["Fees are fixed. [-Buyer may audit the plant yearly.-]"], "struck_clause", "no", "yes", None),
        (["It goes to the courts of [-Ohio-] {+Maine+} alone."], "side_by_side", "Maine", "Ohio", "Ohio Maine"),
        (["“Goods” means pumps[-, hoses-] and valves.", "Goods are new."], "struck_definition_term", "no", "yes", None),
        ([table(["Setup fee", "[-$900-]"])], "struck_table_cell", "none", "$900", None),
        (
            ["Seller pays {+freight,+} [-duty,-] {+storage+} in full."],
            *("mixed_edits", "freight, storage", "duty,", "freight, duty, storage"),
        ),
        (["Risk passes late. {+[-Seller insures the whole cargo.-]+}"], "proposal_between_rounds", "no", "yes", None),
        (
            [
                paragraph("[-Audit-]", "ListNumber", "del"),
                *(paragraph(text, "ListNumber") for text in ("Fees. As agreed.", "Notices. By post.")),
                "Late sums follow Clause 2.",
            ],
            *("stale_cross_reference", "Notices", "Fees", None),
        ),
    ],
)
def test_the_nine_types(blocks, task_type, gold, stale, fused):
    (asked,), _ = questions(deal=contract(*blocks))
    assert (asked.task_type, asked.answer, asked.match_stale[0]) == (task_type, gold, stale)
    assert next(iter(asked.match_fused), None) == fused


def test_every_round_is_stale_and_a_gold_that_contradicts_itself_is_skipped():
    paragraphs = read(shared_data("redline/msa-three-authors.docx"))
    assert Draft("msa", paragraphs).edits[0].stale == ["thirty (30)", "forty-five (45)"]
    asked, rejected = questions(msa=paragraphs)
    assert [each.answer for each in asked] == ["two million", "sixty (60)"]
    assert rejected == {"the gold's words and digits disagree": 1}


@pytest.mark.parametrize(
    "text",
    [
        "The Buyer [-shall-]{+will+} pay on time.",
        "The Buyer pays in [-5-]{+five+} days flat.",
        "The Buyer pays in [-45-]{+30+} days, or 30 weeks.",
        "[-The Buyer may audit the plant.-] Fees are fixed. {+The Buyer may audit the plant.+}",
    ],
)
def test_edits_that_would_test_nothing_get_no_question(text):
    assert questions(deal=contract(text))[0] == []


def test_a_proposal_is_followed_into_the_next_draft():
    first = contract("Risk passes. {+Seller shall insure the cargo. Buyer shall unload it promptly.+}")
    second = contract("Risk passes. [-Seller shall insure the cargo.-] Buyer shall unload it promptly.")
    asked = [each for each in questions(s1_t3_msa=second, s1_t2_msa=first)[0] if len(each.documents) == 2]
    assert [(each.documents, each.answer) for each in asked] == [
        (["s1-t2-msa", "s1-t3-msa"], no) for no in ("no", "yes")
    ]


def test_comments_are_stripped_and_a_copy_of_one_is_caught():
    made = document("The Buyer pays within thirty days.")
    made.add_comment(made.paragraphs[0].runs, "Our client will settle for sixty.")
    made.add_comment(made.paragraphs[0].runs, "pays within thirty days")
    package = Package.open(saved(made))
    with pytest.raises(DocumentError, match="could not be removed"):
        prove_stripped(package, [])
    prove_stripped(package, strip_comments(package))
    assert not any(
        b"comments" in package.bytes_of(name) for name in ("[Content_Types].xml", "word/_rels/document.xml.rels")
    )
    assert docx.Document(write("clean.docx", package.to_bytes())).paragraphs[0].text.startswith("The Buyer")

    made.core_properties.subject = "Our client will settle for sixty."
    package = Package.open(saved(made))
    with pytest.raises(DocumentError, match=r"docProps/core\.xml"):
        prove_stripped(package, strip_comments(package))


@pytest.mark.parametrize(
    ("source", "rounds"),
    [("sample", 2), ("sample", 4), ("bare", 2), ("design-partner", 3), ("professional-services", 2)],
)
def test_the_negotiator_makes_all_nine_types_and_loses_nothing(source, rounds):
    if source in ("sample", "bare"):
        path = write("deal.docx", sample_contract()) if source == "sample" else saved(document("Be kind."), "deal.docx")
    else:
        path = write("deal.docx", shared_data(f"redline/contract-{source}.docx").read_bytes())
    drafts = {
        Path(name).stem: read(name) for name in build_negotiation(path, "drafts", rounds=rounds, seed=rounds).drafts
    }
    asked, _ = questions(**drafts)
    assert len(drafts) == rounds and {each.task_type for each in asked} >= {*TASK_TYPES, "control_inserted"}
    for paragraphs in drafts.values():
        assert text_of_version(paragraphs, "rejected") == text_of_version(read(path), "accepted")
        assert "Altered copy" in markdown(paragraphs, "accepted")
        assert_self_checks(truth_of(paragraphs, {}), *(markdown(paragraphs, view) for view in VIEWS))


def test_the_negotiator_is_seeded_and_replaces_only_its_own_drafts():
    path = write("deal.docx", sample_contract())

    def last_draft(seed):
        return Path(list(build_negotiation(path, "drafts", seed=seed).drafts)[-1]).read_bytes()

    assert last_draft(1) == last_draft(1) != last_draft(2)
    theirs = saved(document("Their [-own-] draft"), "drafts/deal-t2.docx")
    with pytest.raises(InputError, match="would be replaced"):
        last_draft(1)
    with pytest.raises(InputError, match="tracked changes already"):
        build_negotiation(theirs, "more")
