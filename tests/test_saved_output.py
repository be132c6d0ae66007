import contextlib
import json
import re
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from parserig import api
from parserig.core.errors import InputError
from parserig.core.parses import CLASSES, Page
from parserig.eval.redline_track.dialects import STRUCK, read_marks
from parserig.eval.suites.saved import MarkdownFolder
from parserig.models.decoding.docling_json import docling_pages, fill_from_docling
from parserig.models.decoding.drafts import WHOLE, UnreadableError, grid
from parserig.models.decoding.markdown import Cell
from parserig.models.saved.formats import DECODERS, FORMATS, from_html, from_json, from_markdown
from tests import saved_samples as samples
from tests.saved_samples import REGIONS, TABLE, WRITERS
from tests.support import ROOT, coco_truth, question, run, run_json, shared_data, write, write_suite

each_writer = pytest.mark.parametrize("writer", WRITERS)
FIRST_PAGE = [region for region in REGIONS if region[2] == 1]


def decoded(value):
    return from_json(json.dumps(value))


def parse_of(value, name="doc.json"):
    return MarkdownFolder(write(Path("saved", name), value).parent).parse_of("doc.pdf")


def words(text):
    return Counter(re.findall(r"[^\W_]+", text))


def fractions(page):
    frame = (page.width, page.height) * 2
    return sorted(
        (block.label, tuple(round(value / size, 4) for value, size in zip(block.bbox, frame, strict=True)))
        for block in page.blocks
    )


def struck(text):
    marked = read_marks(text)
    return "".join(piece for piece, mark in zip(marked.pieces, marked.marks, strict=True) if mark == STRUCK)


@each_writer
def test_every_format_gives_the_same_pages(writer):
    parse = parse_of(writer())
    assert (parse.status, len(parse.pages)) == ("ok", 2)
    for number, page in enumerate(parse.pages, start=1):
        here = [region for region in REGIONS if region[2] == number]
        assert fractions(page) == sorted((label, box) for label, _, _, box in here)
        assert words(page.markdown) == words(" ".join(text for _, text, _, _ in here))
        assert (page.bad_boxes, page.unknown_labels) == (0, 0)
    assert TABLE in parse.pages[0].markdown
    assert re.search(r"Married:? \[x\]\s+Single:? \[ \]", parse.markdown)
    assert parse.markdown.startswith("Fictitious Mutual")
    assert struck(parse.markdown) == "45"


@pytest.mark.parametrize("writer", [samples.azure, samples.extend])
def test_an_sdks_spelling_of_keys_reads_the_same(writer):
    snake = re.sub(r'"\w+":', lambda key: re.sub("[A-Z]", r"_\g<0>", key[0]).lower(), json.dumps(writer()))
    assert "bounding_" in snake
    assert from_json(snake) == decoded(writer())


@pytest.mark.parametrize(
    "writer", [samples.reducto, samples.extend, samples.llamaparse, samples.textract, samples.docling]
)
def test_unknown_labels_and_bad_boxes_are_counted_and_their_text_is_kept(writer):
    boxes = [(0.5, 0.5, 0.2, 0.6), (0.1, float("nan"), 0.2, 0.6), (1.2, 0.1, 1.4, 0.2)]
    page = decoded(writer([("stamp", "PAID", 1, (0.1, 0.1, 0.2, 0.2)), *(("text", "kept", 1, box) for box in boxes)]))[
        1
    ]
    assert ([block.label for block in page.blocks], page.unknown_labels, page.bad_boxes) == (["text"], 1, 3)
    assert words(page.markdown) == {"PAID": 1, "kept": 3}


@pytest.mark.parametrize("name", ["paystub", "financial-document"])
def test_real_textract_replies_lose_and_repeat_no_word(name):
    text = shared_data(f"replies/textract/{name}-response.json").read_text()
    blocks, page = json.loads(text)["Blocks"], from_json(text)[1]
    shown = re.sub(r"</?t\w+[^>]*>|!\[signature\]", " ", page.markdown)
    assert words(shown) == words(" ".join(block["Text"] for block in blocks if block["BlockType"] == "WORD"))
    assert len(page.blocks) == sum(bool(re.match("LAYOUT_(?!LIST)", block["BlockType"])) for block in blocks)


@pytest.mark.parametrize("name", ["multi_page", "2305.03393v1-pg9"])
def test_real_docling_json_has_all_that_doclings_markdown_has(name):
    path = shared_data(f"replies/docling/{name}.json")
    pages = docling_pages(path.read_text())
    assert len(pages) == len(json.loads(path.read_text())["pages"])
    ours = words("\n".join(page.markdown for page in pages.values()))
    assert words(path.with_suffix(".md").read_text()).keys() <= ours.keys()
    assert not any(page.bad_boxes or page.unknown_labels for page in pages.values())


def test_docling_fields_formatting_and_text_across_pages():
    model = pytest.importorskip("docling_core.types.doc", reason="needs docling-core")
    document = model.DoclingDocument(name="fictitious")
    for number in (1, 2):
        document.add_page(number, model.Size(width=100, height=100))

    def at(top, page=1, span=(0, 0)):
        return model.ProvenanceItem(page_no=page, charspan=span, bbox=model.BoundingBox(l=10, t=top, r=50, b=top + 10))

    field = document.add_field_item(parent=document.add_group(label=model.GroupLabel.FORM_AREA))
    document.add_field_key("Married", prov=at(0), parent=field)
    document.add_text("checkbox_selected", "", parent=document.add_field_value("", prov=at(10), parent=field))
    line = document.add_inline_group(
        parent=document.add_list_item("", marker="(a)", prov=at(30), parent=document.add_list_group())
    )
    document.add_text("text", "45", formatting=model.Formatting(strikethrough=True), parent=line)
    document.add_text("text", "30", formatting=model.Formatting(underline=True), parent=line)
    document.add_text("text", "Logo words", prov=at(52), parent=document.add_picture(prov=at(50)))
    document.add_text("formula", "", orig="a + b", prov=at(70))
    document.add_text("text", "It runs over the page.", prov=at(80, span=(0, 7))).prov.append(at(0, 2, (8, 22)))

    pages = docling_pages(json.dumps(document.export_to_dict()))
    assert pages[1].markdown == "Married [x]\n\n- (a) ~~45~~<u>30</u>\n\nLogo words\n\na + b\n\nIt runs"
    assert pages[2].markdown == "over the page."
    found = [(block.label, block.bbox[1], block.bbox[3]) for block in pages[1].blocks]
    assert found == [("key_value", 0, 20), ("text", 30, 40), ("figure", 50, 60), ("text", 70, 80), ("text", 80, 90)]
    assert docling_pages(document.model_dump_json()) == pages


def test_docling_fills_a_given_page_in_its_frame():
    page = Page(100, 200)
    fill_from_docling(json.dumps(samples.docling(FIRST_PAGE)), page)
    assert (page.status, page.blocks[0].bbox) == ("ok", pytest.approx((10, 4, 50, 12)))
    for text in ("", "{}", json.dumps(samples.docling())):
        fill_from_docling(text, page := Page(100, 200))
        assert page.status == "failed"


def test_docling_items_outlive_their_tree():
    page = decoded(samples.docling(FIRST_PAGE) | {"body": {}})[1]
    assert words(page.markdown) == words(" ".join(text for _, text, _, _ in FIRST_PAGE))


def test_a_grid_keeps_its_columns_in_line():
    cells = [(0, 0, Cell("a", rows=3)), (0, 2, Cell("b")), (2, 2, Cell("c"))]
    rows = ['<tr><td rowspan="2">a</td><td></td><td>b</td></tr>', "<tr><td></td><td>c</td></tr>"]
    assert grid(cells).split("\n")[1:-1] == rows
    assert len(grid([(0, 0, Cell("a")), (2**31, 2**31, Cell("b", columns=2**31))])) < 200


@pytest.mark.parametrize(("units", "length"), [("textElements", 2), ("unicodeCodePoint", 3), ("utf16CodeUnit", 4)])
def test_azure_offsets_count_the_units_that_it_names(units, length):
    pages = [{"pageNumber": number + 1, "spans": [{"offset": number * length, "length": length}]} for number in (0, 1)]
    found = decoded({"content": "e\u0301😀Total", "stringIndexType": units, "pages": pages})
    assert [page.markdown for page in found.values()] == ["e\u0301😀", "Total"]


def test_extends_boxes_are_turned_back_to_the_page_as_it_is():
    value = samples.extend([("text", "a", 1, (0.1, 0.2, 0.3, 0.6))])
    value["output"]["metadata"] = {"pages": [{"number": 1, "rotationApplied": 90}]}
    page = decoded(value)[1]
    # A clockwise turn brings the bottom left corner to the top left.
    assert (page.width, page.height, fractions(page)) == (800, 600, [("text", (0.2, 0.7, 0.6, 0.9))])


def test_reductos_blank_pages_repeated_headings_and_json_tables():
    box = (0.1, 0.1, 0.2, 0.2)
    value = samples.reducto([("text", "Body", 2, box)])
    value["usage"]["num_pages"] = 3
    value["result"]["chunks"][0]["content"] = "# Claim form (cont.)\n\nBody"
    assert [page.markdown for page in decoded({"status": "Completed", "result": value}).values()] == ["", "Body", ""]
    assert "<td>Zoë</td>" in decoded(samples.reducto([("table", json.dumps([["Zoë", "1"]]), 1, box)]))[1].markdown


def test_textract_in_parts_and_without_layout_or_forms():
    value = samples.textract()
    parts = [value | {"Blocks": value["Blocks"][:9], "NextToken": "t"}, value | {"Blocks": value["Blocks"][9:]}]
    assert decoded(parts) == decoded(value)
    value["Blocks"] = [block for block in value["Blocks"] if not re.match("LAYOUT|KEY", block["BlockType"])]
    page = decoded(value)[1]
    assert not page.blocks
    assert "Married Single [x] [ ]" in page.markdown or "[x] [ ] Married Single" in page.markdown
    assert TABLE in page.markdown


def test_a_failure_of_the_service_is_the_parsers_own():
    parse = parse_of({"object": "parse_run", "status": "FAILED", "failureMessage": "too large"})
    assert (parse.status, parse.error) == ("failed", "the service failed: too large")
    value = samples.llamaparse()
    for view in ("markdown", "items"):
        value[view]["pages"][0] = {"page_number": 1, "success": False, "error": "timed out"}
    parse = parse_of(value)
    assert (parse.status, parse.error) == ("partial", "page 1: the service failed: timed out")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "not valid JSON"),
        (json.dumps(samples.reducto())[:-40], "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ({}, "no known format"),
        ([], "no known format"),
        ({"error": {"message": "bad key"}}, "no known format"),
        ({"result": {"type": "url", "url": "https://example.invalid"}}, "download result.url"),
        ({"object": "parse_run", "status": "PROCESSING"}, "when the job has finished"),
        ({"job": {"status": "COMPLETED"}}, "expand="),
        ({"status": "running", "lastUpdatedDateTime": "2026"}, "when the job has finished"),
        (samples.textract() | {"Blocks": samples.textract()["Blocks"][3:]}, "NextToken"),
        (samples.textract() | {"Blocks": []}, "no Blocks"),
        (samples.docling() | {"texts": []}, "which it does not hold"),
        (samples.reducto([("text", "a", 10**9, (0, 0, 1, 1))]), "<= 20000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_damaged_file_is_refused_by_name(content, cause):
    with pytest.raises(InputError, match=r"doc\.json: .*" + re.escape(cause)):
        parse_of(content)


def test_html_files():
    text = from_html(
        """<!DOCTYPE html><html><head><meta charset="utf-8"><title>Tab</title>
        <style>.gone { text-decoration: line-through }</style><script>if (a < b) go()</script></head>
        <body><!-- note --><header>Fictitious Mutual</header><nav>One</nav><nav>Two</nav>
        <p>Pay in <span class="x gone">45</span> <change><s>60</s></change> <time>30</time> days, &lt;Name&gt;</p>
        <label><input type=checkbox checked> Married</label> <input value="Zoë"><img src="data:image/png;base64,AAAA">
        <footer>7</footer></body></html><p>After</p>"""
    )[WHOLE].markdown
    expected = "Fictitious Mutual|One|Two|Pay in ~~45~~ ~~60~~ 30 days, &lt;Name>|[x] Married Zoë|7|After"
    assert text.split("\n\n") == expected.split("|")
    with pytest.raises(UnreadableError, match="nested"):
        from_html("<div>" * 5000 + "a")


def test_markdown_shows_azures_margins_and_sheds_embedded_pictures():
    text = '<!-- PageHeader="A "B"" -->\n![Logo](data:image/png;base64,AAAA==)\n<!-- PageNumber="3" -->'
    assert from_markdown(text)[WHOLE].markdown == 'A "B"\n![Logo]()\n3'


def test_pages_keep_their_places_whatever_their_format():
    write("saved/doc/1.html", "<p>One</p>")
    write("saved/doc/3.json", samples.reducto([("text", "Three", 3, (0, 0, 1, 1))]))
    parse = MarkdownFolder(Path("saved")).parse_of("doc.pdf")
    assert [page.markdown for page in parse.pages] == ["One", "", "Three"]
    assert (parse.status, parse.error) == ("partial", "page 2: no file for it")
    write("saved/doc/2.json", samples.reducto())
    with pytest.raises(InputError, match="holds 2 pages"):
        MarkdownFolder(Path("saved")).parse_of("doc.pdf")


def test_markdown_is_preferred_for_text_and_json_for_boxes():
    write("saved/doc.md", "From markdown")
    assert parse_of(samples.extend()).markdown == "From markdown"
    assert MarkdownFolder(Path("saved"), for_boxes=True).parse_of("doc.pdf").pages[0].blocks


def _slots(value):
    for key in list(value if isinstance(value, dict) else range(len(value))):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _slots(value[key])


ODD = st.sampled_from(
    [
        None,
        True,
        -1,
        0,
        1,
        3,
        10**30,
        10**400,
        1e308,
        float("nan"),
        "",
        "0",
        "4",
        "\ud800",
        "#/texts/0",
        "inline",
        "list_item",
        "form_area",
    ]
)


@each_writer
@settings(max_examples=150)
@given(
    st.lists(st.tuples(st.integers(0, 10**6), st.one_of(ODD, st.lists(ODD, max_size=4), st.builds(dict))), max_size=4)
)
def test_no_damage_crashes_a_decoder(writer, changes):
    value = json.loads(json.dumps(writer()))
    slots = list(_slots(value))
    for place, replacement in changes:
        holder, key = slots[place % len(slots)]
        holder[key] = replacement
    with contextlib.suppress(UnreadableError):
        pages = decoded(value)
        assert pages
        for page in pages.values():
            page.markdown.encode()
            for block in page.blocks:
                x0, y0, x1, y1 = block.bbox
                assert block.label in CLASSES
                assert 0 <= x0 < x1 <= page.width and 0 <= y0 < y1 <= page.height


@given(
    st.lists(
        st.text(max_size=5)
        | st.sampled_from(
            ["<", "<table>", "</html>", "<math>", "<style>", "<!--", "\0", "<?xml ?>", "<p a=", '"', "[", "{"]
        )
    )
)
def test_no_text_crashes_a_decoder(pieces):
    for decode in DECODERS.values():
        with contextlib.suppress(UnreadableError):
            assert all(isinstance(page.markdown, str) for page in decode("".join(pieces)).values())


def _true_boxes():
    return [
        (label, [x0 * 1000, y0 * 1500, (x1 - x0) * 1000, (y1 - y0) * 1500])
        for label, _, _, (x0, y0, x1, y1) in FIRST_PAGE
    ]


def test_layout_scores_folders():
    write("gt.json", coco_truth([_true_boxes()] * 2, (1000, 1500)))
    for writer in WRITERS:
        write(f"{writer.__name__}/p1.json", writer(FIRST_PAGE))
    first, *others = (writer.__name__ for writer in WRITERS)
    rows = run_json("layout", "gt.json", *others, "--predictions", f"mine={first}")["parsers"]
    assert rows.keys() == {"mine", *others}
    for row in rows.values():
        assert (row["strict"]["tp"], row["strict"]["fp"], row["strict"]["fn"], row["failed_pages"]) == (5, 0, 5, 1)


def test_layout_measures_omnidocbench_in_its_images_pixels():
    found = [{"category_type": "table", "poly": [100, 600, 900, 600, 900, 900, 100, 900]}]
    write("gt.json", [{"page_info": {"image_path": "p1.png", "width": 1500, "height": 1000}, "layout_dets": found}])
    Image.new("L", (1000, 1500)).save("p1.png")
    write("saved/p1.json", samples.textract([REGIONS[3]]))
    assert api.layout("gt.json", "saved").parsers["saved"].strict.f1 == 1


def test_layout_refuses_what_has_no_boxes_or_several_pages():
    write("gt.json", coco_truth([_true_boxes()], (1000, 1500)))
    write("text/p1.md", "Claim form")
    write("long/p1.json", samples.azure())
    for folder, cause in (("text", "text but no boxes"), ("long", "has 2 pages")):
        with pytest.raises(InputError, match=cause):
            api.layout("gt.json", folder)


def test_qa_reads_native_json_and_names_every_damaged_file():
    write_suite([question(number, {"company": "Fictitious Mutual"}) for number in range(len(WRITERS))])
    for number, writer in enumerate(WRITERS):
        write(f"saved/d{number}.json", writer())
    command = ("qa", "suite", "--predictions", "mixed=saved", "--reader", "none")
    assert run_json(*command)["parsers"]["mixed"]["value_recall"]["correct"] == len(WRITERS)
    write("saved/d0.json", "{")
    write("saved/d1.json", {"a": 1})
    assert re.findall(r"d\d\.json", run(*command, status=2).stderr) == ["d0.json", "d1.json"]


def test_redline_reads_native_json_and_html():
    oracle = "\n\n".join(text for _, text, _, _ in REGIONS)
    write("suite/oracle/d.md", oracle)
    write(
        "suite/questions.jsonl",
        json.dumps({"id": "q", "question": "When?", "answer": "30", "documents": ["d"], "task_type": "numeral_strike"}),
    )
    write("json/d.json", samples.llamaparse())
    write("html/d.html", oracle.replace("~~45~~", '<span style="text-decoration: line-through">45</span>'))
    rows = run_json("redline", "suite", "--predictions=json", "--predictions=html", "--reader=none")["parsers"]
    assert [rows[name]["strike"]["f1"] for name in ("json", "html")] == [1, 1]


def test_the_manual_has_every_label_map():
    manual = (ROOT / "docs" / "saved-output.md").read_text()
    head, _, *rows = (
        line.split("|")[1:-1] for line in manual.partition("## Label maps")[2].split("\n") if line.startswith("|")
    )
    for column, name in enumerate(head[1:], start=1):
        published = {label.strip(): row[0].strip() for row in rows for label in row[column].split(",") if label.strip()}
        assert published == FORMATS[name.strip()].labels
    assert len(head) == len(FORMATS) + 1
