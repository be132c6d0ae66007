"""References to clauses that were renumbered under them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from parserig.corpus.redline.contract import Paragraph, earlier_values
from parserig.corpus.redline.edits import TYPED_NUMBER, tidy

LONGEST_TITLE = 8

CITATION = re.compile(
    r"\b(?:Section|Clause|Article|Paragraph)\s(\d+(?:\.\d+)*)(?!\.?\d|\s+of\b(?! this))", re.IGNORECASE
)


@dataclass(frozen=True)
class StaleCitation:
    paragraph: Paragraph
    cited: re.Match[str]
    # The headings of the clause that bore the number, and of the one that bears it now.
    meant: str
    reached: str


def title_of(text: str) -> str | None:
    """A heading, or the words that open a clause as one: "Fees. The Buyer ..."."""
    typed = TYPED_NUMBER.match(text)
    title = tidy(re.split(r"[.:](?:\s|$)", text[typed.end() if typed else 0 :], maxsplit=1)[0])
    return title if title[:1].isupper() and len(title.split()) <= LONGEST_TITLE else None


def _number(label: str, text: str) -> str | None:
    found = re.search(r"\d+(?:\.\d+)*", label) if label else TYPED_NUMBER.match(text)
    return found[0].strip().rstrip(".") if found else None


def stale_citations(paragraphs: Sequence[Paragraph]) -> Iterator[StaleCitation]:
    """Only where each number has one bearer, so that the answer is beyond doubt."""
    old: dict[str | None, list[Paragraph]] = defaultdict(list)
    new: dict[str | None, list[Paragraph]] = defaultdict(list)
    for paragraph in paragraphs:
        first_text = next(filter(None, earlier_values(paragraph.words)), paragraph.accepted)
        old[_number(paragraph.old_label, first_text)].append(paragraph)
        new[_number(paragraph.new_label, paragraph.accepted)].append(paragraph)
    for paragraph in paragraphs:
        for cited in CITATION.finditer(paragraph.accepted):
            meant, reached = old[cited[1]], new[cited[1]]
            if (
                len(meant) != 1
                or len(reached) != 1
                or meant == reached
                or not _was_left_alone(paragraph, cited[0], meant[0])
            ):
                continue
            titles = title_of(meant[0].accepted.strip() or meant[0].fused), title_of(reached[0].accepted)
            if titles[0] and titles[1]:
                yield StaleCitation(paragraph, cited, titles[0], titles[1])


def _was_left_alone(paragraph: Paragraph, citation: str, meant: Paragraph) -> bool:
    """It stood before the changes, or was inserted before the last round that renumbered a clause by hand."""
    if citation in paragraph.rejected:
        return citation in paragraph.fused
    origins = {piece.tracked.inserted for piece in paragraph.words if citation in piece.text}
    return meant.mark.inserted is not None and meant.mark.inserted in origins
