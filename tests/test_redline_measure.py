"""The model-free measure: dialects, alignment and the fate of each span."""

import json
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parserig.eval.redline_track.dialects import INSERTED, STRUCK, read_marks
from parserig.eval.redline_track.letters import comparable
from parserig.eval.redline_track.strikes import truth_of_oracle
from parserig.eval.redline_track.truth import Span, TrueParagraph, Truth
from tests.redline_support import assert_self_checks, fates, strikes, truth

TERM = truth("The Buyer shall pay within [-45-]{+30+} days of delivery.")
WORDS = re.findall(
    r"\w+", "the buyer seller shall pay deliver goods within days notice 30 45 5 fee of and terminate term a"
)


def marked(text, mark=STRUCK):
    found = read_marks(text)
    return comparable("".join(piece for piece, own in zip(found.pieces, found.marks, strict=True) if own == mark))


@pytest.mark.parametrize(
    ("edit", "dialect", "insertion"),
    [
        ("~~45~~30", "markdown", "live"),
        ("~45~30", "markdown", "live"),
        ('<DEL class="x">45</DEL><ins>30</ins>', "html", "marked"),
        ("<change><s>45</s><u>30</u></change>", "html", "marked"),
        ("<strike>45</strike> 30", "html", "live"),
        ('<span style="color: red; text-decoration: line-through">45</span>30', "css", "live"),
        ("<style>p.a, .b {text-decoration-line: line-through}</style><i class='c b'>45</i>30", "css", "live"),
        *((rf"\{name}{{45}}\uline{{30}}", "latex", "marked") for name in ("sout", "st", "xout", "cancel", "DIFdel")),
        (r"\deleted[id=A]{\textbf{4}5}\added{30}", "latex", "marked"),
        (r"$\bcancel{4}\xcancel{5}$\DIFadd{3}\underline{0}", "latex", "marked"),
        ("{--45--}{++30++}", "criticmarkup", "marked"),
        ("{~~45~>30~~}", "criticmarkup", "marked"),
        ("[-45-]{+30+}", "word diff", "marked"),
        ('[45]{.deletion author="A"}[30]{.insertion}', "pandoc", "marked"),
        ("4\u03365\u03353\u03320\u0332", "unicode", "marked"),
        ("<strikethrough>45</strikethrough><underline>30</underline>", "structured", "marked"),
    ],
)
def test_each_dialect(edit, dialect, insertion):
    found = strikes(TERM, f"The Buyer shall pay within {edit} days of delivery.")
    assert [span.fate for span in found.spans] == ["struck", insertion]
    assert (found.tally.struck, found.tally.live_and_unstruck, found.dialects) == (2, found.tally.live, {dialect})


def test_doclings_own_exports():
    model = pytest.importorskip("docling_core.types.doc.document", reason="needs docling-core")
    document = model.DoclingDocument(name="fictitious")
    line = document.add_inline_group()
    document.add_text("text", "The Buyer shall pay within", parent=line)
    document.add_text("text", "45", formatting=model.Formatting(strikethrough=True), parent=line)
    document.add_text("text", "30", formatting=model.Formatting(underline=True), parent=line)
    document.add_text("text", "days of delivery.", parent=line)
    exports = json.dumps(document.export_to_dict()), document.export_to_markdown(), document.export_to_html()
    for export in (*exports, document.export_to_doclang()):
        found = strikes(TERM, export).tally
        assert (found.spans_struck, found.struck, found.live_and_unstruck) == (1, 2, found.live), export


@pytest.mark.parametrize(
    ("text", "struck"),
    [
        ("<u><s>x</s></u> y", "x"),
        ("(5~~310~~) days", "310"),
        ("~~a~~~~b~~ c", "ab"),
        ("a\n~~~\nb ~~c~~\n~~~\nd", ""),
        ("about ~5 or H~2~O", ""),
        ("<span>a</span><sub>b</sub><strong>c</strong>", ""),
        (r"\sout{a {b} \emph{c} \} d} e", "abcd"),
        ("a ~~b\nc\n\nd", "bc"),
        ("1. ~~see Section\n12. a~~ b", "seesection12.a"),
        ("- ~~a\n- b ~~c~~ d", "ac"),
        ("~~15$^{th}$~~20$^{th}$ ![~~a~~](b.png)", "15th"),
        ("| ~~a | b |\n| c | d |", "a"),
        ("<td><del>a</td><td>b <del>c</del></td>", "ac"),
        ("<del><p>a</p><p>b</p></del> c", "ab"),
        ("\\sout{a\n\nb", "a"),
        ("```markdown\na ~~b~~\n```\n\n```markdown\n~~c~~\n```", "bc"),
        ("~~~\na ~~b~~\n~~~", "b"),
        ('<font color="red">a</font><change>b</change>', ""),
        (r"\~\~a\~\~ &lt;del&gt;b&lt;/del&gt; <!-- ~~c~~ -->", ""),
        ("from [-5, 5] to [-] x", ""),
        ("{--non---}stop [-non--]stop [-5]{.deletion}", "nonnon-5"),
        ("~~[terms](https://example.com/a) &amp; ﬁne~~", "terms&fine"),
    ],
)
def test_traps(text, struck):
    assert marked(text) == struck


def test_struck_wins_over_underlined():
    assert marked("<u>a<s>b</s></u>", INSERTED) == "a"


@given(
    st.lists(
        st.sampled_from([*"~[]{}<>|\\\n-+a `\u0336\ud800", "~~", "<del>", "<!--", "\\sout{", "```", "{.deletion}"])
    )
)
def test_any_soup_of_marks_is_scored(parts):
    assert len(fates(TERM, "".join(parts))) == 1


@pytest.mark.parametrize(
    ("stretch", "fate"),
    [("4530", "live"), ("30", "dropped"), ("~~4~~530", "partial"), ("4630", "partial"), ("##x#y30", "partial")],
)
def test_a_short_span_is_judged_between_its_neighbours(stretch, fate):
    elsewhere = "Interest runs for ~~45~~ days, then for 45 more."
    assert fates(TERM, f"{elsewhere}\n\nThe Buyer shall pay within {stretch} days of delivery.") == [fate]


REPLACEMENTS = [
    ("$25,000", "$50,000"),
    ("thirty (30)", "sixty (60)"),
    ("30", "300"),
    ("5", "7"),
    ("1.5%", "1.25%"),
    ("$5,000", "$5,000,000"),
    ("twelve months", "twelve weeks"),
    ("Buyer", "the Seller or any of its affiliates and successors"),
]


@pytest.mark.parametrize(("old", "new"), REPLACEMENTS)
@pytest.mark.parametrize(
    "clause", ["The cap is {} for all claims.", "{} is the cap on claims.", "The cap on claims is {}"]
)
def test_an_old_value_out_of_its_place_is_not_dropped(old, new, clause):
    lines = ["This deal is made between the parties below.", clause, "Either party may end it in writing."]
    page = "\n\n".join(lines)
    from_docx = truth(*(line.format(f"[-{old}-]{{+{new}+}}") for line in lines))
    for true in (from_docx, truth_of_oracle(page.format(f"~~{old}~~{new}"))):
        for leak in (old, f"{new} {old}", f"{new} (was {old})"):
            tally = strikes(true, page.format(leak)).tally
            assert (tally.spans_leaked, tally.spans_safe) == (1, 0), leak
        assert fates(true, page.format(new)) == ["dropped"]
        swapped = strikes(true, page.format(f"{new} ~~{old}~~")).tally
        assert (swapped.spans_struck, swapped.struck_rightly, swapped.live_and_unstruck) == (
            1,
            swapped.struck,
            swapped.live,
        )
    assert fates(from_docx, page.format(old), "inserted") == ["dropped"]


def test_a_missing_passage_is_lost_and_not_dropped():
    true = truth("Goods travel by road at the Seller's risk.", "Pay within [-45-]{+30+} days of the delivery note.")
    assert fates(true, "Goods travel by road at the Seller's risk.") == ["lost"]
    assert fates(true, "Goods travel by road at the Seller's risk.", "inserted") == ["dropped"]


def test_a_long_span_forgives_misread_letters_but_no_digit():
    true = truth("Fees are fixed. [-The Buyer may audit the plant 12 times yearly.-] Nothing else is due.")
    parse = "Fees are fixed. ~~The Buyer rnay audit the p1ant {} times yearly.~~ Nothing else is due."
    assert fates(true, parse.format(12)) == ["struck"]
    assert fates(true, parse.format(17)) == ["partial"]


def test_the_right_reading_with_the_wrong_marks_loses_precision():
    found = strikes(truth("within five ({+5+}[-310-]) days"), "within five (~~5310~~5) days").tally
    assert (found.struck_rightly, found.struck) == (3, 4)


def test_moved_text_is_told_apart():
    moved = "The Seller insures the cargo."
    true = truth(
        "First come the recitals.", f"[-{moved}-]", "Then the price is set.", f"{{+{moved}+}}", "Signed today."
    )
    parse = "First come the recitals.\n\n{}\n\nThen the price is set.\n\n{}\n\nSigned today."
    assert fates(true, parse.format("", moved)) == ["dropped"]
    assert [span.fate for span in strikes(true, parse.format(moved, f"~~{moved}~~")).spans] == ["live", "struck"]


def test_both_sides_are_normalised_alike():
    true = truth("The “Buyer’s” deposit is [-non-refundable & final-] on termination.")
    found = strikes(true, 'THE "Buyer\'s" **deposit** is ~~non–refund-\nable &amp; ﬁnal~~ on termi-\nnation\\.').tally
    assert (found.spans_struck, found.struck, found.live_and_unstruck) == (1, found.deleted, found.live)


def test_an_edit_inside_a_box_is_measured():
    true = truth("Cover chosen: [[-x-] ] basic, or [{+x+}] full, and ☒ signed.")
    assert_self_checks(true, *views(true))


def test_hand_struck_text_counts_neither_way():
    true = Truth([TrueParagraph([Span("Keep this, "), Span("crossed by hand", "neutral"), Span(" gone", "deleted")])])
    assert strikes(true, "Keep this, ~~crossed by hand gone~~").tally == strikes(true, "Keep this, ~~gone~~").tally


def test_headers_notes_and_cells_are_found_where_a_page_puts_them():
    pages = ["The first page sets out who the parties are.", "The second page sets the price.", "The third one ends."]
    cells = [("table", text) for text in ("Setup", "[-$900-]", "Support", "[-$40-]{+$55+}")]
    true = truth(("header", "[-Draft-] Supply terms"), *pages, *cells, ("note", "1 Net of [-all-] tax"))
    first = f"{{}} Supply terms\n\n{pages[0]}\n\n1 Net of ~~all~~ tax"
    parse = "\n\n~~Draft~~ Supply terms\n\n".join([first, *pages[1:]]) + "\n\nSetup\nSupport\n~~$900~~\n~~$40~~$55"
    found = strikes(true, parse.format("~~Draft~~")).tally
    assert (found.spans_struck, found.struck_rightly, found.live_and_unstruck) == (4, found.struck, found.live)
    assert fates(true, parse.format("Draft")) == ["live", "struck", "struck", "struck"]


def random_contract(seed, size=12):
    """So few words that every phrase recurs, which is the hard case."""
    pick = random.Random(seed)

    def words(least, most):
        return " ".join(pick.choices(WORDS, k=pick.randint(least, most)))

    shapes = ("[-{}-]", "{{+{}+}}", "[-{}-]{{+{}+}}")
    edits = (pick.choice(shapes).format(words(1, 6), words(1, 3)) for _ in range(3 * size))
    return [f"Clause {n}. " + " ".join(f"{next(edits)} {words(3, 12)}" for _ in range(3)) for n in range(size)]


def views(true):
    def view(form):
        lines = ([form.format(s.text) if s.state == "deleted" else s.text for s in p.spans] for p in true.paragraphs)
        return "\n\n".join(map("".join, lines))

    return view("~~{}~~"), view("{}"), view("")


@settings(max_examples=60)
@given(st.integers(0, 10**6))
def test_self_checks_hold_on_any_contract(seed):
    true = truth(*random_contract(seed))
    assert_self_checks(true, *views(true))


def test_self_checks_hold_when_nothing_is_unique():
    true = truth(*random_contract(1, 4) * 30)
    assert_self_checks(true, *views(true))


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_the_order_of_paragraphs_changes_nothing(seed):
    true = truth(*random_contract(seed))
    paragraphs = views(true)[0].split("\n\n")
    shuffled = random.Random(seed).sample(paragraphs, len(paragraphs))
    assert strikes(true, "\n\n".join(shuffled)).tally == strikes(true, "\n\n".join(paragraphs)).tally


def test_another_contract_earns_next_to_nothing():
    other = "A violin has four strings, tuned in fifths, and ~~is played with a horsehair bow~~ or plucked. " * 20
    found = strikes(truth(*random_contract(3)), other).tally
    assert found.spans_safe == 0 and found.live_and_unstruck < 0.02 * found.live
