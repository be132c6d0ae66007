"""From blank forms to the files of a suite."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pymupdf

from parserig.core.errors import DocumentError
from parserig.core.files import write_atomically
from parserig.core.progress import progress_bar
from parserig.corpus.forms.blank import Form, quotable
from parserig.corpus.forms.copies import Copy, Template, as_file, draw, traits_of
from parserig.corpus.forms.labels import find_labels
from parserig.corpus.forms.questions import questions_about
from parserig.corpus.forms.reading import read_form
from parserig.corpus.forms.retouching import Retoucher
from parserig.corpus.forms.true_text import true_text
from parserig.corpus.forms.vision import Vision
from parserig.eval.suites.native import QuestionLine

ATTEMPTS = 3
# A copy that fails on these is drawn again. Its other faults don't touch the gold, and are only counted.
_MUST_HOLD = ("form_intact", "ticks_right")
NO_VERDICT = "no usable verdict"

_PDF_FAULTS = (DocumentError, pymupdf.FileDataError, pymupdf.mupdf.FzErrorBase)


class Order(NamedTuple):
    template: Template
    name: str
    variant: str
    seed: str


@dataclass
class Made:
    order: Order
    questions: list[QuestionLine]
    # Asked-about fields that the pixel check could not confirm.
    unclear: int
    # For each page with fields: its blank, its picture, and the labels of its ticked boxes.
    to_screen: list[tuple[Path, Path, Sequence[str]]] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


def files_of(name: str) -> tuple[str, str]:
    return f"docs/{name}.pdf", f"text/{name}.md"


def write_copy(copy: Copy, data: bytes, folder: Path) -> None:
    document, text = files_of(copy.name)
    write_atomically(folder / document, data)
    write_atomically(folder / text, true_text(copy).encode())


@dataclass
class Builder:
    questions_per_copy: int
    vision: Vision | None = None
    retoucher: Retoucher | None = None
    # By form or copy, why it is not in the suite.
    failed: dict[str, str] = field(default_factory=dict)
    unusable_proposals: int = 0
    redrawn: int = 0
    _blank_pictures: dict[tuple[str, int], Path] = field(default_factory=dict)

    def templates(self, sources: Mapping[str, Callable[[], bytes]]) -> list[Template]:
        forms = []
        for name, load in sources.items():
            try:
                forms.append(read_form(name, load(), with_flat_pages=bool(self.vision)))
            except _PDF_FAULTS as error:
                self.failed[name] = str(error)
        if self.vision:
            self.unusable_proposals = self.vision.find_fields(forms)
        for form in forms:
            find_labels(form)
            if reason := self._objection(form):
                self.failed[form.name] = reason
        return [Template(form) for form in forms if form.name not in self.failed]

    def _objection(self, form: Form) -> str | None:
        if not form.fields and self.vision:
            return "it has no form fields, and the model found none; try a larger vision model"
        if not form.fields:
            return "it has no form fields; name a vision model with --model to find them"
        if all(each.unasked for each in form.fields):
            reason, _ = Counter(each.unasked for each in form.fields).most_common(1)[0]
            return f"no field can be asked about; most often, {reason}"
        return None

    def _drawn(self, orders: Sequence[Order], attempt: int) -> Iterator[tuple[Order, Copy, pymupdf.Document]]:
        for order in orders:
            try:
                yield order, *draw(*order, attempt)
            except _PDF_FAULTS as error:
                self.failed[order.name] = str(error)

    def _for_screening(self, copy: Copy, data: bytes, vision: Vision) -> Iterator[tuple[Path, Path, Sequence[str]]]:
        for index, page in enumerate(copy.form.pages):
            if page.fields:
                if (key := (copy.form.name, index)) not in self._blank_pictures:
                    self._blank_pictures[key] = vision.picture(copy.form.pdf, index)
                ticked = [quotable(each.label) for each in page.fields if copy.entries[each].gold is True]
                yield self._blank_pictures[key], vision.picture(data, index), ticked

    def _round(self, orders: Sequence[Order], attempt: int, folder: Path) -> list[Made]:
        again = f" ({attempt + 1})" * bool(attempt)
        if self.retoucher:
            by_hand = [order for order in orders if "handwritten" in traits_of(order.variant)]
            self.retoucher.prepare(f"read back{again}", (each[1:] for each in self._drawn(by_hand, attempt)))
        made = []
        with progress_bar(f"filling{again}", len(orders), "document") as bar:
            for order, copy, pdf in self._drawn(orders, attempt):
                data = as_file(copy, pdf, self.retoucher if "handwritten" in copy.traits else None)
                write_copy(copy, data, folder)
                unclear = sum(not each.unasked for each in copy.unclear)
                made.append(Made(order, questions_about(copy, self.questions_per_copy), unclear))
                if self.vision:
                    made[-1].to_screen += self._for_screening(copy, data, self.vision)
                bar.update()
        if self.vision:
            verdicts = iter(self.vision.screen(f"screen{again}", [page for each in made for page in each.to_screen]))
            for each in made:
                for _ in each.to_screen:
                    each.doubts += [NO_VERDICT] if (verdict := next(verdicts)) is None else verdict
        return made

    def build(self, orders: Sequence[Order], folder: Path) -> list[Made]:
        """Writes each copy's files below `folder`, also those that are then rejected."""
        kept, pending = {}, orders
        for attempt in range(ATTEMPTS):
            made, pending = self._round(pending, attempt, folder) if pending else [], []
            for each in made:
                if faults := [point for point in _MUST_HOLD if point in each.doubts]:
                    if attempt + 1 < ATTEMPTS:
                        pending.append(each.order)
                    else:
                        self.failed[each.order.name] = f"the model rejected it {ATTEMPTS} times ({', '.join(faults)})"
                elif each.questions:
                    kept[each.order.name] = each
                else:
                    self.failed[each.order.name] = "nothing that was written on it can be asked about"
            self.redrawn += len(pending)
        return [kept[order.name] for order in orders if order.name in kept]
