"""The demo's suite on disk: documents, questions, true text and true boxes."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from parserig.core.files import write_atomically
from parserig.core.parses import CLASSES
from parserig.corpus.forms.blank import Box, hull
from parserig.corpus.forms.builder import write_copy
from parserig.corpus.forms.copies import Copy, Template, as_file, draw
from parserig.corpus.forms.labels import find_labels
from parserig.corpus.forms.questions import questions_about
from parserig.corpus.forms.reading import read_form
from parserig.corpus.sample_documents import DOCUMENTS
from parserig.corpus.sheet import HEIGHT, WIDTH, Sheet
from parserig.eval.suites.native import write_questions

LAYOUT_TRUTH = "layout.json"
_QUESTIONS_PER_DOCUMENT = 3


def _true_blocks(sheet: Sheet, copy: Copy) -> Iterator[tuple[str, Box]]:
    written = [copy.box_of(each) for each in copy.marks]
    for label, printed in [*sheet.blocks, ("footer", copy.notices[0])]:
        yield label, copy.shown(0, hull([printed, *(each for each in written if each.in_row_with(printed))]))


def write_sample(folder: Path) -> None:
    questions = []
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for image_id, (name, domain, variant, draw_blank) in enumerate(DOCUMENTS, start=1):
        draw_blank(sheet := Sheet("parserig sample document"))
        find_labels(form := read_form(name, sheet.as_pdf()))
        copy, pdf = draw(Template(form), name, variant, seed=name)
        write_copy(copy, as_file(copy, pdf), folder)
        questions += [replace(each, domain=domain) for each in questions_about(copy, _QUESTIONS_PER_DOCUMENT)]
        file_name = f"docs/{name}.pdf"
        images.append({"id": image_id, "file_name": file_name, "width": WIDTH, "height": HEIGHT, "domain": domain})
        for label, box in _true_blocks(sheet, copy):
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": CLASSES.index(label) + 1,
                    "bbox": [round(value, 1) for value in (box.x0, box.y0, box.width, box.height)],
                }
            )
    categories = [{"id": number, "name": name} for number, name in enumerate(CLASSES, start=1)]
    truth = {"images": images, "categories": categories, "annotations": annotations}
    write_atomically(folder / LAYOUT_TRUTH, json.dumps(truth, indent=1).encode())
    write_questions(folder, questions)
