"""The demo's suite on disk: documents, questions, true text and true boxes."""

import json
from pathlib import Path
from typing import Any

from parserig.core.fields import type_of
from parserig.core.files import write_atomically
from parserig.core.parses import CLASSES
from parserig.corpus.sample_documents import DOCUMENTS
from parserig.corpus.sheet import HEIGHT, WIDTH, Sheet
from parserig.eval.suites.native import QUESTIONS_FILE

LAYOUT_TRUTH = "layout.json"


def write_sample(folder: Path) -> None:
    questions: list[dict[str, Any]] = []
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for image_id, (name, domain, draw) in enumerate(DOCUMENTS, start=1):
        stem = Path(name).stem
        sheet = Sheet("parserig sample document")
        asks = draw(sheet)
        sheet.footer("Fictitious: every name and figure on this page is invented.")
        write_atomically(folder / "docs" / name, sheet.as_scan() if name.endswith(".jpg") else sheet.as_pdf())
        write_atomically(folder / "text" / f"{stem}.md", sheet.markdown.encode())
        questions += [
            {
                "id": f"{stem}-{number}",
                "doc": name,
                "question": ask.question,
                "gold": ask.gold,
                "types": {key: type_of(gold).kind for key, gold in ask.gold.items()},
                "domain": domain,
                "tags": ask.tags.split(),
            }
            for number, ask in enumerate(asks, start=1)
        ]
        images.append({"id": image_id, "file_name": f"docs/{name}", "width": WIDTH, "height": HEIGHT, "domain": domain})
        for block in sheet.blocks:
            left, top, right, bottom = block.bbox
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": CLASSES.index(block.label) + 1,
                    "bbox": [round(value, 1) for value in (left, top, right - left, bottom - top)],
                }
            )
    categories = [{"id": number, "name": name} for number, name in enumerate(CLASSES, start=1)]
    truth = {"images": images, "categories": categories, "annotations": annotations}
    write_atomically(folder / LAYOUT_TRUTH, json.dumps(truth, indent=1).encode())
    write_atomically(folder / QUESTIONS_FILE, "".join(f"{json.dumps(each)}\n" for each in questions).encode())
