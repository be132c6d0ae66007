"""`parserig build forms` with a vision model and an image-editing endpoint."""

import base64
import email
import io
import json
from pathlib import Path

import numpy as np
import pymupdf
import pytest
from PIL import Image

from parserig.api.build_forms_command import build_forms
from parserig.core.errors import InputError
from parserig.core.settings import load_settings
from parserig.core.store import Store
from parserig.corpus.forms.copies import colour_of
from parserig.corpus.forms.labels import DISPUTED
from parserig.corpus.forms.retouching import ALTERED, DRAWN, MISREAD
from parserig.corpus.forms.vision import FIDELITY, Vision
from parserig.serving.chat.client import open_backend
from tests import stand_in
from tests.forms_support import Blank, application, labels_left
from tests.stand_in import StandIn, completion
from tests.support import downloaded, write
from tests.test_build_forms import assert_gold_is_in_its_box, files_of, lines_of

SMALL_VLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
SOUND = dict.fromkeys(FIDELITY, True)


def asked_for(body):
    return next(iter(body["response_format"]["json_schema"]["schema"]["properties"]))


def scripted(server, **replies):
    """By the first key of the reply that is asked for."""

    def reply(body):
        if "response_format" not in body:
            return completion("green")
        answer = ({"form_intact": SOUND} | replies)[asked_for(body)]
        return completion(json.dumps(answer() if callable(answer) else answer))

    server.reply = reply


@pytest.fixture
def vlm():
    with StandIn() as server:
        yield server


def proposal(label, kind, *box):
    return {
        "label": label,
        "type": kind,
        "box": [round(1000 * side / (612, 792)[at % 2]) for at, side in enumerate(box)],
    }


def flat_form():
    blank = Blank()
    for index, label in enumerate(["Full name:", "Occupation:", "Email:"]):
        blank.say(f"{label} {'_' * 40}", 50, 100 + 30 * index, 12)
    blank.page.draw_rect((50, 190, 61, 201))
    blank.say("Member", 66, 200, 12)
    return blank


PROPOSALS = [
    proposal("Full name", "text", 112, 86, 370, 103),
    proposal("Date of birth", "date", 122, 116, 370, 133),
    proposal("Member", "checkbox", 53, 186, 65, 198),
    proposal("Nothing", "checkbox", 400, 400, 412, 412),
    proposal("Backwards", "text", 300, 300, 200, 320),
    "a field",
]


@pytest.mark.parametrize("is_scan", [False, True])
def test_a_flat_form_takes_only_the_fields_that_the_page_bears_out(vlm, is_scan):
    blank = flat_form()
    if is_scan:
        picture, blank = blank.page.get_pixmap(dpi=200), Blank()
        blank.page.insert_image(blank.page.rect, pixmap=picture)
    write("flat.pdf", blank.data())
    scripted(vlm, fields={"fields": PROPOSALS})
    result = build_forms("flat.pdf", "suite", count=2, variants="typed", model=vlm.reader)
    assert (result.forms["flat"].fields, result.forms["flat"].unasked) == (3, {DISPUTED: 1})
    assert "3 were unusable" in result.notes[0]
    assert {key for line in lines_of("suite") for key in line["gold"]} == {"full_name", "member"}
    box = json.loads(Path("suite/forms.json").read_text())["fields"]["flat"][-1]["bbox"]
    assert box == pytest.approx([50, 190, 61, 201], abs=1.1)
    assert_gold_is_in_its_box("suite")


def test_screening_redraws_rejects_and_counts(vlm):
    write("form.pdf", application().data())
    altered, odd = SOUND | {"form_intact": False}, SOUND | {"values_believable": False}
    verdicts = iter([altered, altered, odd, "no idea", SOUND, altered, altered])
    scripted(vlm, form_intact=lambda: next(verdicts))
    result = build_forms("form.pdf", "suite", count=4, variants="handwritten", model=vlm.reader, concurrency=1)
    assert len(result.failed) == 1 and "rejected it 3 times" in next(iter(result.failed.values()))
    assert (result.redrawn, result.doubted_pages) == (3, {"values_believable": 1, "no usable verdict": 1})
    assert {line["doc"] for line in lines_of("suite")} == {path.name for path in Path("suite/docs").iterdir()}
    assert sum(part["type"] == "image_url" for part in vlm.bodies[-1]["messages"][-1]["content"]) == 2

    before, sent = files_of("suite"), len(vlm.bodies)
    build_forms("form.pdf", "suite", count=4, variants="handwritten", model=vlm.reader)
    assert (files_of("suite"), len(vlm.bodies)) == (before, sent)
    vlm.reply = lambda _: (404, {}, {})
    assert not build_forms("form.pdf", "suite", count=4, seed=1, model=vlm.reader).complete
    assert files_of("suite") == before


class Editor(stand_in._Handler):
    """Turns what is under the mask red, or gives back an empty page."""

    def do_POST(self):
        head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
        form = email.message_from_bytes(head + self.rfile.read(int(self.headers["Content-Length"])))
        parts = {
            each.get_param("name", header="content-disposition"): each.get_payload(decode=True) for each in form.walk()
        }
        self.server.bodies.append((self.path, parts))
        image, mask = (np.array(Image.open(io.BytesIO(parts[name]))) for name in ("image", "mask"))
        image[(mask[..., 3] == 0) | self.server.wipes, : 3 if self.server.wipes else 1] = 255
        Image.fromarray(image).save(png := io.BytesIO(), "PNG")
        self._send(200, {"data": [{"b64_json": base64.b64encode(png.getvalue()).decode()}]}, {})


@pytest.mark.parametrize("wipes", [False, True])
def test_only_handwriting_that_reads_back_is_taken_from_the_image_model(vlm, wipes):
    labels_left(blank := Blank())
    write("form.pdf", blank.data())
    options = {"count": 1, "variants": "handwritten", "seed": 1}
    build_forms("form.pdf", "plain", **options)
    (line,) = lines_of("plain")
    written = [key for key, gold in line["gold"].items() if gold]
    assert written[0] == "full_name" and written[1:]
    scripted(vlm, text={"text": line["gold"]["full_name"]})
    with StandIn() as editor:
        editor.RequestHandlerClass, editor.wipes = Editor, wipes
        with pytest.raises(InputError, match="--model"):
            build_forms("form.pdf", "suite", image_model=editor.reader, **options)
        for _ in range(2):
            result = build_forms("form.pdf", "suite", model=vlm.reader, image_model=editor.reader, **options)
    ((path, parts),) = editor.bodies
    assert (path, parts["model"], parts["size"]) == ("/v1/images/edits", b"m", b"1024x1536")
    assert result.retouched == ({ALTERED: len(written)} if wipes else {DRAWN: 1, MISREAD: len(written) - 1})
    (line,) = lines_of("suite")
    page = pymupdf.open("suite/docs/form-0001.pdf")[0]
    for key in written:
        clip = pymupdf.Rect(line["boxes"][key]["bbox"]) * pymupdf.Matrix(612, 792) + (0, 2, 0, -2)
        pixels = np.array(page.get_pixmap(dpi=200, clip=clip).pil_image(), int)
        assert np.any(pixels[..., 0] > pixels[..., 1] + 60) == (key == "full_name" and not wipes)


@pytest.mark.slow
def test_a_real_small_model_screens_a_page():
    downloaded(SMALL_VLM)
    labels_left(blank := Blank())
    write("form.pdf", blank.data())
    build_forms("form.pdf", "suite", count=1)
    vision = Vision(open_backend(SMALL_VLM, load_settings()), Store(Path("runs")))
    pictures = [
        vision.kept_pixels(colour_of(pymupdf.open(path)[0])[::4, ::4])
        for path in ("form.pdf", "suite/docs/form-0001.pdf")
    ]
    (verdict,) = vision.screen("screen", [(*pictures, [])])
    assert verdict is not None and vision.usage["screen"].input_tokens > 200
