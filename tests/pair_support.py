"""Stand-in judges, and fictitious pages whose parses state their own quality."""

import json
import random
import re
from functools import cache
from pathlib import Path

from parserig.eval.pair_track.known_pages import EDITS, known_page
from tests.stand_in import completion
from tests.support import write, write_pdf

_SECTION = re.compile(r"^parse_([ab]):\n(`{3,})\n(.*?)\n\2$", re.DOTALL | re.MULTILINE)


def prompt_of(body):
    return body["messages"][-1]["content"][-1]["text"]


def shown(body):
    return [text for _, _, text in _SECTION.findall(prompt_of(body))]


def is_self_test(body):
    return "sample notice from" in prompt_of(body).lower()


def ranking(first, second):
    evaluations = [
        {"label": label, "errors": [f"{label} slips"] * rank, "reasoning": "As seen.", "rank": rank}
        for label, rank in (("parse_a", first), ("parse_b", second))
    ]
    return json.dumps({"evaluations": evaluations})


@cache
def _harmless_texts():
    edits = [edit for kind, edit in EDITS.values() if kind == "harmless"]
    return {edit(known_page(seed), random.Random()) for seed in range(20) for edit in edits}


def knows_the_truth(body):
    first, second = (
        float(stated[1]) if (stated := re.search(r"quality (\S+)", text)) else text in _harmless_texts()
        for text in shown(body)
    )
    return completion(ranking(int(first < second), int(second < first)))


def prefers_the_first(_):
    return completion(ranking(0, 1))


def planted(qualities, folder=Path()):
    """`qualities` has a list for each parser, with None for a failed parse. Gives the documents and predictions."""
    for name, pages in qualities.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        for number, quality in enumerate(pages):
            write_pdf(folder / f"docs/d{number:04}.pdf", f"Page {number}")
            if quality is not None:
                style = "#" * (1 + list(qualities).index(name))
                write(folder / f"{name}/d{number:04}.md", f"{style} Page {number}, quality {quality}")
    return folder / "docs", {name: folder / name for name in qualities}
