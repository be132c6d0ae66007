import html
import re
import subprocess
import sys

import msgspec
import pymupdf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from parserig.core.parses import CLASSES, Page
from parserig.core.records import Attempt
from parserig.core.render import open_pages
from parserig.models import chandra, general_vlm, granite_docling
from parserig.serving.pictures import data_url
from parserig.serving.recipe import Picture
from tests.support import shared_data, write
from tests.test_render import encoded

CHANDRA, GRANITE = chandra.RECIPE, granite_docling.RECIPE
GENERAL = general_vlm.recipe_for("m@url", "m", "http://127.0.0.1:1/v1")
each_recipe = pytest.mark.parametrize("recipe", [CHANDRA, GRANITE, GENERAL], ids=lambda recipe: recipe.name)
LOOP = "Total 12. " + "and so on " * 60


class Scripted:
    """Answers with each reply in turn, then with the last again. A reply is text, or text and a finish reason."""

    def __init__(self, recipe, *replies, blank=False):
        self.picture = Picture(data_url(encoded(Image.new("L", (1, 1)), "PNG")), (1, 1), blank)
        self.settings, self.prompts = recipe.settings, {"page": "Read."}
        self.replies, self.requests, self.attempts = replies, [], []
        recipe.read(self)
        self.page = Page(500, 1000)
        recipe.decode(self.attempts, self.page)

    def ask(self, messages, sampling, stage="main", image_size=None):
        reply = self.replies[min(len(self.requests), len(self.replies) - 1)]
        self.requests.append((messages, sampling))
        self.attempts.append(Attempt(*((reply, "stop") if isinstance(reply, str) else reply), 0.0))
        return self.attempts[-1]

    def ask_until(self, is_final, messages, samplings, *more):
        first = len(self.attempts)
        any(is_final(self.ask(messages, sampling, *more)) for sampling in samplings)
        return self.attempts[first:]


def saved(recipe, name):
    reply = shared_data(f"replies/{name}").read_text()
    return reply, Scripted(recipe, reply)


@each_recipe
def test_a_clean_reply_is_asked_for_once_with_the_image_first(recipe):
    reading = Scripted(recipe, "Total 12")
    (([message], sampling),) = reading.requests
    assert [part["type"] for part in message["content"]] == ["image_url", "text"]
    assert sampling["temperature"] == 0
    assert (reading.page.status, reading.page.markdown) == ("ok", "Total 12")
    assert set(recipe.labels.values()) <= set(CLASSES)


@each_recipe
@pytest.mark.parametrize(
    ("bad", "reason", "kept"),
    [
        (LOOP, "loops", LOOP.strip()),
        ((LOOP, "repetition"), "loops", "Total 12. and so on"),
        (("Total 1", "length"), "cut off", "Total 1"),
        (("Total", "content_filter"), "content_filter", "Total"),
        (" \n", "no text", ""),
    ],
    ids=["ended loop", "stopped loop", "cut", "filtered", "empty"],
)
def test_a_bad_reply_is_retried_then_salvaged_and_never_clean(recipe, bad, reason, kept):
    mended = Scripted(recipe, bad, "Total 12")
    assert (len(mended.requests), mended.page.status, mended.page.markdown) == (2, "ok", "Total 12")
    stuck = Scripted(recipe, bad)
    assert len(stuck.requests) == 1 + len(recipe.settings["retries"])
    assert (stuck.page.status, stuck.page.markdown) == ("partial", kept)
    assert reason in stuck.page.error


def test_the_attempt_that_read_most_is_kept():
    counting = " ".join(map(str, range(500)))
    page = Scripted(
        CHANDRA, LOOP, ("Lease of the flat at 4 Mill Lane, signed by", "length"), (counting, "length"), ""
    ).page
    assert (page.status, page.markdown) == ("partial", "Lease of the flat at 4 Mill Lane, signed by")


def test_chandra_keeps_the_last_attempt_as_its_maker_does_and_others_say_when_they_do_not():
    attempts = ("Lease of the flat at 4 Mill Lane", "length"), ("Lease of the", "length")
    page = Scripted(CHANDRA, *attempts).page
    assert (page.markdown, page.error) == (
        "Lease of the",
        "the reply was cut off at the token limit (the last of 7 attempts)",
    )
    page = Scripted(GENERAL, *attempts).page
    assert (page.markdown, "attempt 1 of 3 is kept and not the last" in page.error) == (attempts[0][0], True)


@each_recipe
@pytest.mark.parametrize(("lines", "status"), [(5, "ok"), (8, "ok"), (19, "ok"), (200, "partial")])
def test_nothing_is_deleted_from_a_reply_that_ended_by_itself(recipe, lines, status):
    line = "Parking permit, monthly 25.00"
    reply = {
        CHANDRA.name: "<div>" + f"<p>{line}</p>" * lines + "</div>",
        GRANITE.name: f"<text><loc_1><loc_1><loc_9><loc_9>{line}</text>" * lines,
        GENERAL.name: f"- {line}\n" * lines,
    }[recipe.name]
    page = Scripted(recipe, reply).page
    assert (page.markdown.count(line), page.status) == (lines, status)


def test_doctags_without_their_elements_are_not_clean():
    page = Scripted(GRANITE, "<loc_60><loc_40><loc_300><loc_60>ItemPriceWidget1234.50").page
    assert (page.status, "special tokens" in page.error) == ("partial", True)


def test_a_blank_verdict_is_right_only_for_a_blank_page():
    verdict = '<div data-bbox="0 0 1000 1000" data-label="Blank-Page"><img alt="Nothing here"></div>'
    blank = Scripted(CHANDRA, verdict, blank=True)
    assert (len(blank.requests), blank.page) == (1, Page(500, 1000))
    assert Scripted(CHANDRA, verdict).page.status == "partial"


def test_chandra_retries_as_its_maker_does():
    sent = [sampling for _, sampling in Scripted(CHANDRA, LOOP).requests]
    assert [each["temperature"] for each in sent] == [0, 0.2, 0.4, 0.6, 0.8, 0.8, 0.8]
    assert [(each["top_p"], each["max_tokens"]) for each in sent] == [(0.1, 12384)] + [(0.95, 12384)] * 6


def test_empty_cells_that_trip_the_makers_rule_are_not_trimmed():
    page = Scripted(CHANDRA, "<table><tr><td>5</td>" + "<td></td>" * 14 + "<td>7</td></tr></table>").page
    assert (page.status, page.markdown.count("<td>")) == ("partial", 16)


def test_chandra_counts_bad_boxes_and_unknown_labels_and_keeps_their_text():
    page = Scripted(
        CHANDRA,
        '<div><div data-bbox="100 50 900 100" data-label="Section-Header"><h1>A</h1></div>'
        '<div data-bbox="0 0 2000 10" data-label="Seal"><div data-bbox="1 1 2 2">B</div></div></div>'
        '<div data-bbox="1 2 3" data-label="Text">C</div><div data-bbox="nan 0 5 5">D</div><div>E</div>F',
    ).page
    assert page.markdown.split() == ["#", *"ABCDEF"]
    assert [(each.label, each.bbox) for each in page.blocks] == [
        ("heading", (50, 50, 450, 100)),
        ("text", (0, 0, 500, 10)),
    ]
    assert (page.bad_boxes, page.unknown_labels) == (3, 1)


@pytest.mark.parametrize(
    ("recipe", "name"),
    [(CHANDRA, f"chandra2/chandra_{name}.html") for name in ("simple", "multiblock", "list_group")]
    + [(GRANITE, f"doctags/{name}.dt") for name in ("barchart", "01030000000083", "doc_with_kv", "page_with_pic")],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_real_replies_lose_no_word_whole_or_cut_off(recipe, name):
    def words(markup):
        return set(re.findall(r"[^\W_]+", html.unescape(re.sub(r"<[^>]*>?|^Assistant:", " ", markup))))

    reply, reading = saved(recipe, name)
    page = reading.page
    assert (len(reading.requests), page.status, page.bad_boxes, page.unknown_labels) == (1, "ok", 0, 0)
    assert words(reply) <= words(page.markdown) == words(" ".join(block.text for block in page.blocks))
    assert not re.search(r"\\|<loc_|<div|cel>", page.markdown)
    for end in range(150, len(reply), 331):
        cut = Page(1, 1)
        recipe.decode([Attempt(reply[:end], "length", 0.0)], cut)
        assert cut.status == "partial" and words(reply[:end]) <= words(cut.markdown)


def test_real_replies_keep_their_structure():
    page = saved(CHANDRA, "chandra2/chandra_multiblock.html")[1].page
    assert [block.label for block in page.blocks] == ["section_heading", "text", "figure", "text", "text", "footer"]
    assert page.blocks[0].bbox == pytest.approx((106.5, 155, 206.5, 176))
    assert "![Stacked bar chart" in page.markdown and "| woodlot | 10 | 55 | 35 | 0 |" in page.markdown
    assert '<th colspan="3">TEDs</th>' in saved(CHANDRA, "chandra2/chandra_simple.html")[1].page.markdown
    form = saved(GRANITE, "doctags/doc_with_kv.dt")[1].page
    assert [(block.label, block.bbox) for block in form.blocks] == [("key_value", pytest.approx((30, 100, 434, 888)))]
    assert {"FROM: R. G. Ryan", "SUBMISSION DATE: JUNE7 ☑ OCT.7 AUG.2"} <= set(form.markdown.split("\n"))


PIECES = [
    *("<", ">", '"', "\0", "\ud800", "&#0;", "&#xD800;", "&#1;", "&#xFFFF;", "```", "\n", "<!--", "<![CDATA[", "<?"),
    *('<div data-label="Form" data-bbox="', '1 2 30 1e999">', '1 2 30 40">', "</div>", "<table>", "<td colspan=99999>"),
    *("<math>", "<ol type=i start=0>", "<li>", "<pre>", "<p/>", "<p a:b=1 1=2>", "<think>", "</think>", "<img alt="),
    *(
        "<otsl>",
        "<text>",
        "</text>",
        "<caption>",
        "</caption>",
        "<picture>",
        "<code>",
        "<inline>",
        "<key_1>",
        "<link_1>",
    ),
    *("<loc_1><loc_2>", "<loc_600><loc_9>", "<fcel>", "<lcel>", "<ucel>", "<xcel>", "<nl>", "<section_header_level_0>"),
]


@each_recipe
@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=40), st.sampled_from(["stop", "length"]))
def test_any_text_gives_a_page_that_can_be_stored(recipe, pieces, finish_reason):
    page = Page(100, 100)
    recipe.decode([Attempt("".join(pieces), finish_reason, 0.0)], page)
    assert msgspec.json.decode(msgspec.json.encode(page), type=Page) == page
    assert all(0 <= value <= 100 for block in page.blocks for value in block.bbox)
    assert finish_reason == "stop" or page.status == "partial"


@pytest.mark.parametrize(
    ("kind", "size"),
    [("pdf", (612, 792)), ("pdf", (595.3, 841.9)), ("pdf", (200, 90)), ("pdf", (1191, 842)), ("png", (30, 70))],
)
def test_chandra_gets_the_pixel_size_of_its_makers_client(kind, size):
    load_file = pytest.importorskip("chandra.input").load_file
    scale_to_fit = pytest.importorskip("chandra.model.util").scale_to_fit
    if kind == "pdf":
        pdf = pymupdf.open()
        pdf.new_page(width=size[0], height=size[1])
    path = write(f"page.{kind}", pdf.tobytes() if kind == "pdf" else encoded(Image.new("L", size), "PNG"))
    theirs = scale_to_fit(load_file(str(path), {})[0].convert("1", dither=Image.Dither.NONE)).size
    assert CHANDRA.prepare(open_pages(path), 0, CHANDRA.settings).size == theirs


@each_recipe
@pytest.mark.parametrize("size", [(14400, 14400), (14400, 3)])
def test_posters_and_slivers_are_sent_at_a_size_that_servers_take(recipe, size):
    pdf = pymupdf.open()
    pdf.new_page(width=size[0], height=size[1])
    width, height = recipe.prepare(open_pages(write("a.pdf", pdf.tobytes())), 0, recipe.settings).size
    assert width * height <= chandra.MAX_PIXELS and width / height < 200


def test_the_makers_prompts_are_the_pinned_ones_and_imports_stay_light():
    pytest.importorskip("chandra")
    pytest.importorskip("docling")
    script = (
        "import sys; from parserig.models import chandra, granite_docling, general_vlm;"
        "chandra.RECIPE.prompt_texts(); granite_docling.RECIPE.prompt_texts();"
        "print(*{'numpy', 'lxml', 'cv2', 'pymupdf', 'pydantic', 'torch'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"
