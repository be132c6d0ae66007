"""Faults that users of similar tools have met with replies, documents and runs. All sample text is fictitious."""

import base64
import io
import json
import subprocess
from pathlib import Path

import pymupdf
import pytest
from PIL import Image

from parserig import api
from parserig.api.pair_command import pair
from parserig.core.documents import Document
from parserig.core.render import open_pages
from parserig.core.settings import Settings
from parserig.core.store import Store
from parserig.models.registry import find_recipe, parser_names
from parserig.serving.parse.page_images import page_images
from parserig.serving.recipe import ServedRecipe
from parserig.serving.workers.processes import Guarded
from tests.pair_support import knows_the_truth, planted, prompt_of
from tests.served import is_running, wait_until
from tests.stand_in import completion
from tests.support import write, write_pdf
from tests.test_render import ink_box


def test_json_that_loops_to_the_token_limit_is_retried_salvaged_and_kept(stand_in):
    whole = {"bbox": [100, 100, 900, 200], "category": "Text", "text": "Total due 4471"}
    cut = f'[{json.dumps(whole)}, {{"bbox": [100, 300, 900, 400], "category": "Text", "text": "' + "and so on " * 900
    stand_in.serves(find_recipe("dots-ocr-2stage", Settings()))
    stand_in.reply = lambda _: completion(cut, "length")
    (parse,) = api.parse(write_pdf("a.pdf", "Total due 4471"), "dots-ocr-2stage", endpoint=stand_in.url).documents
    assert (parse.status, parse.pages[0].blocks[0].text, len(stand_in.bodies)) == ("partial", "Total due 4471", 3)
    stored = json.loads(next(Path("runs").rglob("r0-p1.json")).read_text())
    assert [(each["raw"], each["finish_reason"]) for each in stored["attempts"]] == [(cut, "length")] * 3


@pytest.mark.parametrize("status", [400, 500])
def test_a_judges_http_error_on_one_page_is_counted_and_the_others_are_judged(stand_in, status):
    write("parserig.toml", f'[endpoints."{stand_in.url}"]\nattempts = 1')
    stand_in.reply = lambda body: (status, {}, {}) if "Page 0," in prompt_of(body) else knows_the_truth(body)
    docs, predictions = planted({"base": [0] * 3, "new": [1] * 3})
    new = pair(docs, "base", predictions=predictions, judge=stand_in.reader).parsers["new"]
    assert (new.judge_failures, new.ties, new.wins) == (2, 0, 4)


def turned_form(rotation):
    """Its only ink is the value of a field, in the top left corner of the page before it is turned."""
    with pymupdf.open() as pdf:
        page, widget = pdf.new_page(width=400, height=600), pymupdf.Widget()
        widget.field_type, widget.field_name, widget.field_value = pymupdf.PDF_WIDGET_TYPE_TEXT, "name", "Sample"
        widget.rect, widget.text_fontsize = pymupdf.Rect(20, 20, 150, 60), 24
        page.add_widget(widget)
        page.set_rotation(rotation)
        return write(f"{rotation}.pdf", pdf.tobytes())


def test_every_served_parser_and_the_judge_see_a_field_on_a_turned_page():
    corners = {90: (1, 0), 180: (1, 1), 270: (0, 1)}
    paths = {rotation: turned_form(rotation) for rotation in corners}
    recipes = [find_recipe(name, Settings()) for name in parser_names(Settings())]
    served = [recipe for recipe in recipes if isinstance(recipe, ServedRecipe)]
    assert len(served) >= 8
    judged = page_images([(Document.at(path), 0) for path in paths.values()], 600, Store(Path("runs")), Settings())
    for (rotation, path), judges in zip(paths.items(), judged, strict=True):
        urls = [recipe.prepare(open_pages(path), 0, recipe.settings).url for recipe in served]
        for file in [judges, *(io.BytesIO(base64.b64decode(url.partition(",")[2])) for url in urls)]:
            with Image.open(file) as image:
                assert (image.width > image.height) == (rotation != 180)
                assert [round(side) for side in ink_box(image)] == [*corners[rotation]] * 2


def test_a_rerun_redoes_a_changed_model_revision_prompt_or_document_and_reuses_the_rest(stand_in):
    stand_in.reply = lambda _: completion("Text")

    def pages_asked(model="m", revision="1", prompt="Read."):
        table = f"[recipes.mine]\nmodel = '{model}@{stand_in.url}'\nprompt = '{prompt}'"
        write("parserig.toml", f"{table}\n[endpoints.'{stand_in.url}']\nrevision = '{revision}'")
        stand_in.bodies.clear()
        assert api.parse("docs", "mine").complete
        return len(stand_in.bodies)

    write_pdf("docs/a.pdf", "One")
    write_pdf("docs/b.pdf", "Two")
    changes = ({}, {"model": "other"}, {"revision": "2"}, {"prompt": "Copy."}, {})
    assert [pages_asked(**change) for change in changes] == [2, 2, 2, 2, 0]
    write_pdf("docs/b.pdf", "Three")
    assert pages_asked() == 1


def test_a_dead_servers_children_are_ended_and_nothing_else():
    with subprocess.Popen(["sleep", "120"]) as bystander:
        try:
            script = "sleep 120 & echo $! > child; echo out of memory; exit 3"
            server = Guarded(["sh", "-c", script], {"PATH": "/usr/bin:/bin"}, Path("log"))
            assert wait_until(server.status) == 3
            server.stop()
            assert not is_running(Path("child").read_text())
            assert (server.log_end(), bystander.poll()) == ("out of memory", None)
        finally:
            bystander.kill()
