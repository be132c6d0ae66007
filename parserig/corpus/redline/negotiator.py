"""Two fictitious parties take turns at a plain contract, until it has tracked changes of all nine types.

Rejecting every change gives the contract back. A type that the contract gives no handle for is played out in a
rider, which the first round inserts and the second edits.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise
from pathlib import Path
from random import Random

from parserig.core.errors import DocumentError
from parserig.corpus.redline import moves
from parserig.corpus.redline.citations import CITATION, title_of
from parserig.corpus.redline.contract import Change, Paragraph
from parserig.corpus.redline.edits import DEFINITION, TYPED_NUMBER
from parserig.corpus.redline.filters import objection
from parserig.corpus.redline.package import Element, Package, W
from parserig.corpus.redline.questions import Draft, candidates
from parserig.corpus.redline.revisions import read_contract
from parserig.corpus.redline.tracking import Tracker, live_text

MOST_ROUNDS = 9
# Each round makes one edit of each type for this much text: about three pages.
CHARACTERS_PER_EDIT = 10_000
NOTICE = "Altered copy: all tracked changes in this document are fictitious, and were made to test parsers."
AUTHORS = ("Counsel A (fictitious)", "Counsel B (fictitious)")

_MOVES: dict[str, moves.Move] = {
    "struck_definition_term": moves.narrow_a_definition,
    "word_internal_strike": moves.strike_a_prefix,
    "numeral_strike": moves.change_a_figure,
    "mixed_edits": moves.rework_a_list,
    "side_by_side": moves.swap_a_word,
    "struck_clause": moves.strike_a_sentence,
}
_RIDER_CLAUSES = {
    "struck_definition_term": "“Rider Goods” means pumps, hoses and valves. The Rider Goods carry a warranty.",
    "word_internal_strike": "Any deposit paid under this rider is non-refundable once work begins.",
    "numeral_strike": "Invoices under this rider fall due within 45 days of their receipt.",
    "mixed_edits": "The seller under this rider bears freight, duty and insurance until delivery.",
    "side_by_side": "Disputes about this rider go to the courts of Ohio and no other forum.",
    "struck_clause": "The plant stays open to visitors. The buyer may inspect the plant once in each year.",
}
_RIDER_FEES = [("Rider charge", "Amount"), ("Onboarding visit", "$900"), ("Spare parts kit", "$240")]
_RIDER_SECTIONS = (
    "Samples. The seller shall send samples of each batch on request.",
    "Surcharges. Fuel surcharges are billed at cost.",
    "Couriers. Papers travel by tracked courier.",
)
_PROPOSALS = [
    f" {party} shall {duty}."
    for party in ("Each party", "The performing party", "The paying party")
    for duty in (
        "insure all goods in transit at its own cost",
        "keep a duplicate of every delivery record",
        "name a deputy for each of its contacts",
        "attend a review meeting in every quarter",
        "report any change of its ownership",
        "bear the cost of an outside audit",
    )
]
_PLAIN_CHILDREN = {f"{W}{name}" for name in ("pPr", "r", "bookmarkStart", "bookmarkEnd", "proofErr")}
_PLAIN_RUN_CHILDREN = {f"{W}{name}" for name in ("rPr", "t", "tab", "lastRenderedPageBreak")}


def _is_editable(paragraph: Paragraph) -> bool:
    """Text only: no field, link, picture or note that an edit could break."""
    element = paragraph.element
    return (
        paragraph.place in ("body", "table")
        and bool(paragraph.accepted.strip())
        and live_text(element) == paragraph.accepted
        and all(child.tag in _PLAIN_CHILDREN for child in element)
        and all(part.tag in _PLAIN_RUN_CHILDREN for part in element.iterfind(f"{W}r/*"))
        and element.find(f"{W}pPr/{W}sectPr") is None
        and not paragraph.container()[2]
    )


class _Negotiation:
    def __init__(self, package: Package, seed: int) -> None:
        self._package, self._tracker = package, Tracker(package)
        self._paragraphs = read_contract(package)
        if any(any(piece.tracked) for paragraph in self._paragraphs for piece in paragraph.pieces):
            raise DocumentError("it has tracked changes already; give it to `parserig build redline` as it is")
        text = "\n".join(paragraph.accepted for paragraph in self._paragraphs)
        if not text.strip():
            raise DocumentError("it holds no text")
        self._random = Random(f"{seed}\n{text}")
        self._quota = 1 + len(text) // CHARACTERS_PER_EDIT
        self._untouched = [paragraph for paragraph in self._paragraphs if _is_editable(paragraph)]
        self._random.shuffle(self._untouched)
        self._unproposed = self._random.sample(_PROPOSALS, len(_PROPOSALS))
        self._proposed: list[tuple[Element, str]] = []
        self._figures: list[Element] = []
        self._rider: list[tuple[Element, moves.Move]] = []
        self._rider_sections: list[Element] = []
        self._change = Change("", "")

    def _apply(self, element: Element, move: moves.Move) -> bool:
        if options := list(move(live_text(element), self._random)):
            for start, end, text in reversed(self._random.choice(options)):
                self._tracker.replace(element, start, end, text, self._change)
        return bool(options)

    def _edit_untouched(self, move: moves.Move, only_cells: bool = False) -> Iterator[Element]:
        made = 0
        for paragraph in list(self._untouched):
            is_suitable = not only_cells or (paragraph.cell and paragraph.cell.column and paragraph.cell.row)
            if made < self._quota and is_suitable and self._apply(paragraph.element, move):
                made += 1
                self._untouched.remove(paragraph)
                yield paragraph.element

    def _renumber(self) -> None:
        """Delete a numbered clause that comes before a cited one, and leave the citation."""
        cited = {found[1] for paragraph in self._paragraphs for found in CITATION.finditer(paragraph.accepted)}
        siblings: dict[tuple[str, str], list[Paragraph]] = defaultdict(list)
        for paragraph in self._paragraphs:
            if paragraph.item and re.fullmatch(r"\d+(?:\.\d+)*\.?", paragraph.new_label):
                siblings[paragraph.item.definition, paragraph.new_label.rstrip(".").rpartition(".")[0]].append(
                    paragraph
                )
        listed = [paragraph for paragraph in self._paragraphs if paragraph.item]
        parents = {a for a, b in pairwise(listed) if a.item and b.item and b.item.depth > a.item.depth}
        for paragraph in (each for each in self._untouched if not DEFINITION.search(each.accepted)):
            for group in siblings.values():
                later = group[group.index(paragraph) + 1 : -1] if paragraph in group else []
                if paragraph not in parents and any(
                    each.new_label.rstrip(".") in cited and title_of(each.accepted) for each in later
                ):
                    self._tracker.delete_paragraph(paragraph.element, self._change)
                    self._untouched.remove(paragraph)
                    return

    def _append(self, element: Element) -> Element:
        body = self._package.body
        body.insert(len(body) - (body[-1].tag == f"{W}sectPr"), element)
        return element

    def _append_paragraph(self, text: str) -> Element:
        return self._append(self._tracker.new_paragraph(text, self._change))

    def _insert_rider(self) -> None:
        draft = Draft("", read_contract(self._package))
        have = {each.question.task_type for each in candidates(draft) if not objection(each)}
        if have >= {*_MOVES, "struck_table_cell", "stale_cross_reference"}:
            return
        self._append_paragraph("Rider")
        for task_type, clause in _RIDER_CLAUSES.items():
            if task_type not in have:
                self._rider.append((self._append_paragraph(clause), _MOVES[task_type]))
        if "struck_table_cell" not in have:
            table = self._append(self._tracker.new_table(_RIDER_FEES, self._change))
            self._rider.append((list(table.iter(f"{W}p"))[3], moves.clear_a_cell))
        if "stale_cross_reference" not in have:
            labels = (each.new_label or (TYPED_NUMBER.match(each.accepted) or [""])[0] for each in self._paragraphs)
            section = 1 + max((int(found[0]) for label in labels if (found := re.search(r"\d+", label))), default=0)
            self._rider_sections = [
                self._append_paragraph(f"{section}.{number} {clause}")
                for number, clause in enumerate(_RIDER_SECTIONS, start=1)
            ]
            self._append_paragraph(f"Late deliveries under this rider are governed by Section {section}.2.")
        self._append_paragraph("End of rider")

    def _edit_rider(self) -> None:
        for element, move in self._rider:
            self._apply(element, move)
        for number, element in enumerate(self._rider_sections):
            if number:
                label = live_text(element).split()[0]
                self._tracker.replace(element, 0, len(label), f"{label[:-1]}{number}", self._change)
            else:
                self._tracker.delete_paragraph(element, self._change)

    def _propose(self) -> None:
        hosts = [each for each in self._untouched if each.place == "body" and re.search(r"\w{3}\.$", each.accepted)]
        hosts = [each for each in hosts if len(each.accepted) > 60]
        for _ in range(min(3, len(self._unproposed))):
            sentence = self._unproposed.pop()
            if hosts:
                self._untouched.remove(host := hosts.pop())
                self._tracker.replace(host.element, len(host.accepted), len(host.accepted), sentence, self._change)
                self._proposed.append((host.element, sentence))
            else:
                self._proposed.append((self._append_paragraph(sentence.strip()), sentence.strip()))

    def _answer_proposals(self) -> None:
        """One is struck, one is weakened and one stands."""
        for number, (element, sentence) in enumerate(self._proposed[:2]):
            struck, new = ("shall", "may") if number else (sentence, "")
            start = live_text(element).rindex(struck)
            self._tracker.replace(element, start, start + len(struck), new, self._change)
        self._proposed = []

    def play(self, turn: int, is_last: bool) -> None:
        self._change = Change(f"2030-01-{turn:02}T09:00:00Z", AUTHORS[(turn - 1) % 2])
        if turn == 1:
            self._package.body.insert(0, self._tracker.new_paragraph(NOTICE, self._change))
            self._renumber()
        elif turn == 2:
            self._edit_rider()
        self._answer_proposals()
        # A counter-offer gives a term several stale values.
        for element in self._figures[:1]:
            self._apply(element, moves.change_a_figure)
        list(self._edit_untouched(moves.clear_a_cell, only_cells=True))
        for task_type, move in _MOVES.items():
            edited = list(self._edit_untouched(move))
            if task_type == "numeral_strike":
                self._figures = edited
        if not is_last:
            self._propose()
        if turn == 1:
            self._insert_rider()


def negotiate(package: Package, rounds: int, seed: int) -> Iterator[tuple[bytes, int]]:
    """Each round's draft, with its number of changed spans. The seed and the text decide everything."""
    negotiation = _Negotiation(package, seed)
    for turn in range(1, rounds + 1):
        negotiation.play(turn, is_last=turn == rounds)
        states = [state for each in read_contract(package) for state, _ in groupby(p.state for p in each.pieces)]
        yield package.to_bytes(), states.count("deleted") + states.count("inserted")


def is_negotiated(path: Path) -> bool:
    """Whether the file is a draft of ours, in which nobody else has tracked a change."""
    try:
        package = Package.open(path)
    except DocumentError:
        return False
    authors = {change.get(f"{W}author") for change in package.body.iter(f"{W}ins", f"{W}del")}
    return bool(authors) and authors <= set(AUTHORS)
