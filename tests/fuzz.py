"""Seeded fuzzing of the readers that we wrote. Usage: python -m tests.fuzz SECONDS_EACH [TARGET...]

Text readers get soups of their own notations, and are timed on a few marks repeated. Loaders get damaged samples.
"""

import contextlib
import copy
import json
import random
import sys
import tempfile
import time
import traceback
import warnings
from functools import cache

from lxml import etree

from parserig.core.errors import DocumentError, InputError
from parserig.core.fields import FieldType
from parserig.core.parses import Page
from parserig.core.records import Attempt
from parserig.core.settings import Settings
from parserig.corpus.redline.package import Package, W
from parserig.corpus.redline.revisions import read_contract
from parserig.corpus.redline.views import VIEWS, markdown, truth_of
from parserig.corpus.spreadsheet.cells import read_grids
from parserig.corpus.spreadsheet.table import DocumentNames, find_table
from parserig.corpus.spreadsheet.values import Conventions, typed_columns
from parserig.eval.redline_track.suite import load_redline_suite
from parserig.eval.suites.loading import load_suite
from parserig.eval.values.compare import same_value
from parserig.eval.values.recall import SearchableParse
from parserig.layout import read_predictions, read_truth
from parserig.models import granite_docling
from parserig.models.decoding.drafts import UnreadableError
from parserig.models.decoding.html import html_to_markdown
from parserig.models.decoding.loops import loops, loops_in_words, without_loop
from parserig.models.decoding.regions import read_regions
from parserig.models.decoding.written import fill_from_markdown
from parserig.models.registry import find_recipe
from parserig.models.saved.formats import from_html, from_json, from_markdown
from tests import redline_support as redline
from tests import saved_samples
from tests.support import coco_boxes, coco_truth, question, without_collection, write

REFUSALS = InputError, DocumentError, UnreadableError

PLAIN = [
    *"\n\t x1,.-'\"\\|<>/=&;#*_`$()[]{}:\0é²٣İ\u0336",
    "\n\n",
    "word ",
    "12",
    "9" * 30,
    "&#0;",
    "&#xD800;",
    "&amp;",
]
HTML = [
    "<p>", "</p>", "<div>", "</div>", "<table>", "</table>", "<tr>", "<td>", '<td colspan="9">', "<th rowspan=0>",
    "<ul>", "<ol type=i start=0>", "<li>", "<b>", "</b>", "<del>", "<br>", "<math>", "</math>", "<pre>", '<a href="',
    '<img alt="', "<input ", "<input checked>", "<option>", "<textarea>", "<h1>", "<style>", "</style>", ".a",
    '<span class="a">', "text-decoration:", "<!--", "-->", '<!-- PageHeader="', "(data:a/b;base64,", "```", "<p a=",
    "<a ",
]  # fmt: skip
DOCTAGS = [
    "<text>", "</text>", "<loc_1>", "<loc_400>", "<otsl>", "</otsl>", "<fcel>", "<lcel>", "<ucel>", "<xcel>", "<nl>",
    "<key_1>", "<value_2>", "<link_1>", "<link_2>", "<picture>", "<caption>", "</caption>", "<code>", "<_c_>",
    "<inline>", "<ordered_list>", "<list_item>", "<section_header_level_9>",
]  # fmt: skip
REGIONS = ['{"bbox":', "[1,2,3,4]", '"text":"', '"category":"', '"bbox":[', '{"a":', '"}', "\\u", "\\ud800", "1e999"]
MARKS = [
    "~~", "{--", "--}", "{++", "[-", "-]", "{~~", "~>", "~~}", "\\sout{", "\\begin", "]{.deletion}", "](http://",
    "![", "[^1]", "<![CDATA[", "~~~", "|---", '{"text":"x"}', "The fee is ", "thirty days",
]  # fmt: skip
VALUES = [
    "2024",
    "03/",
    "Mar ",
    "1,234",
    "€",
    "USD",
    "%",
    "½",
    "(b)",
    "redacted",
    "█",
    "@",
    "://",
    "[x]",
    "12:30",
    "年",
]
KINDS = "string", "number", "integer", "boolean", "date", "list", "object"
CELLS = ["a.pdf", "b", "\nb.pdf;", ";", "1E+05", "1,5", "3/4/24", "Total", "#N/A", "sep=", '="', "1E-99", "9" * 400]


def _compare(text):
    for kind in KINDS:
        same_value(FieldType(kind), text, text[1:])
        same_value(FieldType(kind), "12", text)


def _recall(text):
    parse = SearchableParse(text)
    for kind, gold in ("string", "x 1"), ("number", 12), ("number", 0), ("date", "2024-03-12"), ("string", text[:20]):
        parse.find(FieldType(kind), gold)


def _sheet(text):
    path = write("gold.csv", f"file;v\na.pdf;{text}")
    table = find_table(path, read_grids(path, None, None), DocumentNames(["a.pdf", "b.pdf"]), None)
    typed_columns(table, [column for column in table.columns if column.cells], {}, Conventions(None, None))


_CONTRACT = redline.truth(
    "The fee is [-thirty-]{+sixty+} days", ("header", "Word [-12-] word"), ("note", "word [-x1-]")
)


def _served(recipe):
    return lambda text: recipe.decode([Attempt(text, "stop", 0.0, image_size=(280, 280))], Page(280, 280))


REPLIES = [
    '<div data-bbox="', '1 2 30 40"', ' data-label="Table">', "---\n", "rotation_correction: ", "is_table: True\n",
    "<think>", "</think>", "<img>", "</img>", "<watermark>", "<page_number>", "</page_number>", "<signature>", "![",
]  # fmt: skip
TEXT_READERS = {
    **{
        name: (_served(find_recipe(name, Settings())), REPLIES * 3 + HTML + REGIONS * 2)
        for name in ("chandra-2", "olmocr-2", "dots-ocr", "dots-ocr-2stage", "nanonets-ocr-s", "nemotron-nano-v2-vl")
    },
    "html": (html_to_markdown, HTML),
    "written": (lambda text: fill_from_markdown(text, Page(1, 1)), HTML),
    "web page": (from_html, HTML),
    "saved markdown": (from_markdown, HTML),
    "doctags": (lambda text: granite_docling.fill(text, Page(1, 1)), DOCTAGS),
    "regions": (read_regions, REGIONS),
    "loops": (lambda text: (loops(text), loops_in_words(text), without_loop(text)), HTML),
    "strikes": (lambda text: redline.strikes(_CONTRACT, text), MARKS * 2 + HTML),
    "values": (_compare, VALUES),
    "recall": (_recall, VALUES),
    "sheet": (_sheet, CELLS),
}

ODD = [None, True, -1, 0, 2, 1.5, 10**30, 10**400, 1e308, 1e-320, float("nan"), float("inf"), "", " ", "0", "x" * 300]
ODD += ["\ud800", "a\0b", "..", ".", "/", "²", "9" * 5000, "#/texts/0", "#/body", "list_item", [], {}, [[]], [None] * 4]


def _slots(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _slots(value[key])


def damaged(sample, pick):
    value = json.loads(json.dumps(sample))
    slots = list(_slots(value))
    for holder, key in pick.choices(slots, k=pick.randint(1, 3)):
        other, its_key = pick.choice(slots)
        holder[key] = copy.deepcopy(other[its_key] if pick.random() < 0.3 else pick.choice(ODD))
    return value


def _suite(pick):
    gold = {"a": 1, "b": "2024-03-15", "c": ["x"], "d": {"e": "f"}, "g": "x"}
    types, box = {"a": "integer", "b": "date", "g": "one of: x | y"}, {"page": 1, "bbox": [0, 0, 1, 1]}
    lines = damaged([question(1, gold, types=types, tags=["t"], boxes={"a": box})], pick)
    write("suite/questions.jsonl", "\n".join(map(json.dumps, lines)))
    suite = load_suite("suite")
    suite.data_hash(), suite.missing_documents()


def _bank(pick):
    item = {"question_id": 1, "source_file": "a", "question": "?", "gold_dict": {"a": "1", "b": ["x"]}}
    items = [item | {"response_format": "a=<number>"}, item | {"question_id": 2, "template": '"a": <date>'}]
    suite = load_suite(str(write("bank/qa_bank.json", damaged({"items": items}, pick))))
    suite.data_hash(), suite.missing_documents()


def _released_redlines(pick):
    row = {"id": "q", "question": "?", "answer": "a", "documents": ["m"], "pdf": ["m.pdf"], "pdf_scanned": ["s.pdf"]}
    write("ob/views/m.oracle.md", "a ~~b~~")
    write("ob/data/eval.jsonl", "\n".join(map(json.dumps, damaged([row], pick))))
    suite = load_redline_suite("ob")
    suite.clusters(), suite.require_pdfs("tagged")


_PAGES = [[[10, 10, 300, 300], ("table", [500, 100, 400, 200])], [[550, 700, 400, 100]]]


def _truth(pick):
    coco = coco_truth(_PAGES)
    coco["categories"][1:7] = []
    coco["annotations"][0] |= {"iscrowd": 0, "precedence": 0, "attributes": {"rotation": 30}}
    outline, size = {"category_type": "title", "poly": [1, 1, 9, 9]}, {"width": 99, "height": 99, "image_path": "a.png"}
    element = {"category": "Table", "coordinates": [{"x": 0.1, "y": 0.1}, {"x": 0.5, "y": 0.5}]}
    samples = coco, coco, [{"layout_dets": [outline], "page_info": size}], {"a.pdf": {"elements": [element]}}
    truth = read_truth(write("gt.json", damaged(pick.choice(samples), pick)))
    truth.images.find(0)
    read_predictions(write("p.json", coco_boxes(_PAGES)), truth)


def _predictions(pick):
    found = damaged([box | {"score": 0.5} for box in coco_boxes(_PAGES)], pick)
    truth = read_truth(write("gt.json", coco_truth(_PAGES)))
    read_predictions(write("p.json", found), truth, pick.choice([None, "xyxy"]), pick.choice([None, "fractions"]))


def _saved_json(pick):
    writer = getattr(saved_samples, pick.choice(["reducto", "extend", "llamaparse", "azure", "textract", "docling"]))
    from_json(json.dumps(damaged(writer(), pick)))


@cache
def _contract():
    blocks = (
        "Pay [-30-]{+60+} days",
        redline.paragraph("{+[-gone-]+}", "ListNumber", "del"),
        redline.table(["a", "[-b-]"]),
    )
    return Package.open(redline.saved(redline.document(*blocks)))


WORD_TAGS = (
    "p r t ins del moveTo tbl tr tc fldChar instrText footnoteReference txbxContent sectPr headerReference numPr numId "
    "ilvl pPr rPr pStyle outlineLvl vMerge vanish fldSimple sdt"
)


def _revisions(pick):
    sample = _contract()
    package = Package(dict(sample.parts))
    package._trees |= {name: tree for name, tree in sample._trees.items() if name != sample.main}
    for _ in range(pick.randint(1, 12)):
        parent, other = pick.choices(list(package.body.iter()), k=2)
        made = copy.deepcopy(other) if pick.random() < 0.4 else etree.Element(W + pick.choice(WORD_TAGS.split()))
        for name in ("val", "id", "fldCharType"):
            made.set(W + name, pick.choice(["", "0", "1", "-1", "²", "999999", "begin", "separate", "end", "Heading1"]))
        parent.insert(0, made)
    paragraphs = read_contract(package)
    for view in VIEWS:
        redline.strikes(truth_of(paragraphs, {}), markdown(paragraphs, view))


LOADERS = {
    "suite": _suite,
    "bank": _bank,
    "released redlines": _released_redlines,
    "truth": _truth,
    "predictions": _predictions,
    "saved json": _saved_json,
    "revisions": _revisions,
}
TARGETS = [*TEXT_READERS, *LOADERS]


def _soup(target, pick, most):
    return "".join(pick.choice(pick.choice([PLAIN, TEXT_READERS[target][1]])) for _ in range(pick.randint(1, most)))


def attempt(target, seed):
    """Raises whatever a user would see as a traceback or a warning."""
    pick = random.Random(seed)
    with contextlib.suppress(*REFUSALS), warnings.catch_warnings(action="error", category=RuntimeWarning):
        LOADERS[target](pick) if target in LOADERS else TEXT_READERS[target][0](_soup(target, pick, 25))


def is_linear(read, make, size):
    """Ten times the input takes well under a hundred times as long."""

    @without_collection()
    def seconds(repeats):
        given, started = make(repeats), time.process_time()
        with contextlib.suppress(*REFUSALS):
            read(given)
        return time.process_time() - started

    return any(seconds(size) < 30 * seconds(size // 10) + 0.03 for _ in range(2))


def _slow_input(target, seed):
    pick = random.Random(seed)
    head, unit, tail = (_soup(target, pick, most) for most in (2, pick.choice([1, 1, 3]), 1))
    linear = is_linear(TEXT_READERS[target][0], lambda size: head + unit * (size // len(unit)) + tail, 12_000)
    return None if linear else f"not linear: {head!r} + {unit!r} * n + {tail!r}"


def fuzz(target, seconds):
    seen, seed, end = set(), 0, time.monotonic() + seconds
    while time.monotonic() < end:
        try:
            attempt(target, seed := seed + 1)
            if target in TEXT_READERS and seed % 5 == 0 and (finding := _slow_input(target, seed)):
                print(f"{target}, seed {seed}: {finding}", flush=True)
        except Exception as error:
            ours = [each for each in traceback.extract_tb(error.__traceback__) if "site-packages" not in each.filename]
            if (place := f"{ours[-1].filename}:{ours[-1].lineno}") not in seen:
                seen.add(place)
                print(f"{target}, seed {seed}: {error!r:.120} at {place}", flush=True)
    print(f"{target}: {seed:,} inputs", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in sys.argv[2:] or TARGETS:
            fuzz(name, float(sys.argv[1]))
