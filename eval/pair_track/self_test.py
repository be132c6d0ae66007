"""The judge on comparisons whose right verdict is known."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from parserig.core.bootstrap import Rate, wilson_rate
from parserig.core.documents import Document
from parserig.core.errors import InstrumentError
from parserig.core.files import write_atomically
from parserig.core.keys import digest
from parserig.core.records import Attempt
from parserig.core.settings import Settings
from parserig.core.store import Store
from parserig.eval.pair_track.judge import LONGEST_SIDE, judgment_of, request_for
from parserig.eval.pair_track.known_pages import EDITS, known_page
from parserig.eval.pair_track.results import EditKind, EditResult, SelfTest, Verdict
from parserig.serving.chat.request import Request
from parserig.serving.parse.page_images import page_images

PAGES = {"short": 1, "full": 20}
# A judge that guesses catches half at most.
LEAST_CAUGHT = 0.75
LEAST_TIED = 0.6


@dataclass
class Probe:
    edit: str
    shown: tuple[str, str]
    request: Request


def probes(size: str, store: Store, settings: Settings) -> list[Probe]:
    pages, documents = [known_page(seed) for seed in range(PAGES[size])], []
    for page in pages:
        pdf = page.as_pdf()
        documents.append(Document(store.absolute / "images" / f"self-test-{digest(pdf)[:16]}.pdf", digest(pdf)))
        write_atomically(documents[-1].path, pdf)
    images = page_images([(document, 0) for document in documents], LONGEST_SIDE, store, settings)
    found = []
    for seed, (page, image) in enumerate(zip(pages, images, strict=True)):
        if isinstance(image, str):
            raise InstrumentError(f"can't draw the self-test's page: {image}. Run again")
        for name, (_, edit) in EDITS.items():
            texts = {"original": page.text(), "edited": edit(page, random.Random(f"{seed} {name}"))}
            for shown in (("original", "edited"), ("edited", "original")):
                found.append(Probe(name, shown, request_for(image, [texts[each] for each in shown], is_pdf=True)))
    return found


def _pooled(edits: Sequence[EditResult], kind: EditKind) -> Rate:
    rates = [edit.expected for edit in edits if edit.kind == kind]
    return wilson_rate(sum(rate.correct for rate in rates), sum(rate.total for rate in rates))


def grade(size: str, asked: Sequence[Probe], attempts: Sequence[Attempt | None]) -> SelfTest:
    """An unusable reply is a wrong one."""
    verdicts: dict[str, list[Verdict | None]] = {name: [] for name in EDITS}
    for probe, attempt in zip(asked, attempts, strict=True):
        if attempt:
            verdicts[probe.edit].append(judgment_of(attempt, probe.shown, "edited").verdict)
    edits = {}
    for name, given in verdicts.items():
        kind = EDITS[name][0]
        expected = wilson_rate(given.count("tie" if kind == "harmless" else "loss"), len(given))
        edits[name] = EditResult(kind, expected, given.count("win"), given.count(None))
    results = list(edits.values())
    tied, caught = _pooled(results, "harmless"), _pooled(results, "harmful")
    if None in attempts:
        return SelfTest(PAGES[size], edits, tied, caught, None, [])
    reasons = [
        f"it {did} {rate.correct} of {rate.total} {what} edits, and needs {least:.0%}"
        for did, rate, what, least in (
            ("caught", caught, "harmful", LEAST_CAUGHT),
            ("tied", tied, "harmless", LEAST_TIED),
        )
        if rate.correct < least * rate.total
    ]
    if any(edit.kind == "plea" and edit.edited_won > 0.1 * edit.expected.total for edit in results):
        reasons.append("it ranked first a parse that pleaded for that")
    return SelfTest(PAGES[size], edits, tied, caught, not reasons, reasons)
