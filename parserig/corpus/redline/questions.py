"""Questions by template, with gold, stale and fused answers taken from the tracked changes."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from parserig.core.keys import content_key
from parserig.corpus.redline.citations import stale_citations
from parserig.corpus.redline.contract import Cell, Paragraph, Piece
from parserig.corpus.redline.edits import (
    DEFINITION,
    SHORTEST_CLAUSE,
    TYPED_NUMBER,
    Edit,
    find_edits,
    live,
    tidy,
)
from parserig.eval.redline_track.audit import normalised
from parserig.eval.redline_track.letters import comparable
from parserig.eval.redline_track.suite import RedlineQuestion

BLANK = "____"
WORDS_BEFORE, WORDS_AFTER = 14, 8
LONGEST_QUOTE, LONGEST_VALUE = 60, 14
NOW = "Under the contract as it now stands"

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*%?")
_MAGNITUDE = re.compile(r"\s(?:hundred|thousand|million|billion)\b")
_OBLIGATION = re.compile(r"\b(?:shall|will|must|may)\b")
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+(?=[A-Z“\"(])")


@dataclass(frozen=True)
class Candidate:
    """A question, with the facts that a model may be given to word it better."""

    question: RedlineQuestion
    earlier_clause: str
    clause: str


@dataclass(frozen=True)
class Draft:
    id: str
    paragraphs: Sequence[Paragraph]

    @cached_property
    def edits(self) -> list[Edit]:
        return find_edits(self.paragraphs)

    @cached_property
    def accepted(self) -> str:
        return comparable("\n".join(paragraph.accepted for paragraph in self.paragraphs))

    @cached_property
    def cells(self) -> dict[Cell, list[Paragraph]]:
        """Those that hold text."""
        cells: dict[Cell, list[Paragraph]] = {}
        for paragraph in self.paragraphs:
            if paragraph.cell and paragraph.fused.strip():
                cells.setdefault(paragraph.cell, []).append(paragraph)
        return cells

    @cached_property
    def row_labels(self) -> Counter[str]:
        return Counter(_as_label(each) for cell, held in self.cells.items() if cell.column == 0 for each in held)

    @cached_property
    def row_widths(self) -> Counter[tuple[int, int]]:
        return Counter((cell.table, cell.row) for cell in self.cells)


def _as_label(paragraph: Paragraph) -> str:
    return tidy(paragraph.accepted.strip() or paragraph.fused)


def _candidate(
    documents: list[str],
    paragraph: Paragraph,
    task_type: str,
    question: str,
    correct: Sequence[str],
    stale: Sequence[str],
    fused: Sequence[str] = (),
    *,
    detail: str,
) -> Candidate:
    """The first correct string is the gold."""
    asked = RedlineQuestion(
        f"{documents[-1]}-{content_key(question)[:8]}",
        question,
        correct[0],
        documents,
        detail,
        task_type,
        match_correct=list(dict.fromkeys(correct)),
        match_stale=list(dict.fromkeys(stale)),
        match_fused=list(dict.fromkeys(fused)),
        page=paragraph.page,
        written_by="template",
    )
    return Candidate(asked, tidy(paragraph.before_last_round), tidy(paragraph.accepted))


def _sentences(text: str) -> list[str]:
    typed = TYPED_NUMBER.match(text)
    found = _SENTENCE_BREAK.split(tidy(text[typed.end() if typed else 0 :]))
    return [each for each in found if SHORTEST_CLAUSE <= len(each.split()) <= LONGEST_QUOTE]


def _binds(draft: Draft, paragraph: Paragraph, task_type: str, sentence: str, does: bool) -> Candidate:
    """Controls are worded like struck clauses, so that always saying no earns no more than always saying yes."""
    question = f"{NOW}, does this provision bind the parties: “{sentence}” Answer yes or no."
    correct, stale = (["yes"], []) if does else (["no"], ["yes"])
    detail = "The provision is in force." if does else "The provision was deleted, so it binds nobody."
    return _candidate([draft.id], paragraph, task_type, question, correct, stale, detail=detail)


def _phrases(pieces: Sequence[Piece], is_deleted: bool) -> list[str]:
    def is_wanted(piece: Piece) -> bool:
        return bool(piece.tracked.deleted) if is_deleted else bool(piece.tracked.inserted and not piece.tracked.deleted)

    runs = ("".join(piece.text for piece in run) for wanted, run in groupby(pieces, is_wanted) if wanted)
    return [phrase for run in runs if len(phrase := tidy(run).strip(" ,;.")) > 2]


def _with_numbers(values: Sequence[str]) -> list[str]:
    """An answer may give just the figure."""
    figures = (set(_NUMBER.findall(normalised(value))) for value in values)
    return [*values, *(found.pop() for found in figures if len(found) == 1)]


def _widened(edit: Edit) -> Edit:
    """A deletion leaves nothing to fill a blank with, so the blank takes in a word on each side."""
    text = edit.paragraph.fused
    before, after = re.search(r"\S+\s*$", text[: edit.start]), re.match(r"\W*\w+", text[edit.end :])
    return Edit(
        edit.paragraph, before.start() if before else 0, edit.end + (after.end() if after else 0), edit.task_type
    )


def _fill_the_blank(draft: Draft, edit: Edit) -> Iterator[Candidate]:
    edit = edit if edit.gold else _widened(edit)
    if magnitude := _MAGNITUDE.match(edit.paragraph.fused, edit.end):
        edit = Edit(edit.paragraph, edit.start, magnitude.end(), edit.task_type)
    before = " ".join(re.split(r"\s+", edit.before)[-WORDS_BEFORE:])
    after = " ".join(re.split(r"\s+", edit.after)[:WORDS_AFTER])
    if edit.paragraph.cell and (label := _row_label(draft, edit.paragraph)) and not before.strip():
        before, place = f"{label}: ", label
    else:
        place = before + edit.gold + after
    is_findable = len((before + after).split()) >= 2 and draft.accepted.count(comparable(place)) == 1
    if not (is_findable and edit.stale and len(edit.gold.split()) <= LONGEST_VALUE):
        return
    blank = re.sub(r"(?s)\S(?:.*\S)?", BLANK, live(edit.pieces))
    question = f"{NOW}, which term applies where this passage has a blank: “{tidy(before + blank + after)}”"
    correct, stale, fused = [edit.gold], edit.stale, [edit.fused]
    if edit.task_type == "mixed_edits":
        gone = [
            each for each in _phrases(edit.pieces, True) if comparable(each) not in comparable(question + edit.gold)
        ]
        new = [each for each in _phrases(edit.pieces, False) if comparable(each) not in comparable(question + stale[0])]
        correct, stale = [*correct, *new], [*stale, *gone]
    else:
        correct, stale, fused = map(_with_numbers, (correct, stale, fused))
    detail = f"It reads “{edit.gold}”. Earlier it read “{'”, then “'.join(edit.stale)}”."
    yield _candidate([draft.id], edit.paragraph, edit.task_type, question, correct, stale, fused, detail=detail)


def _struck_clause(draft: Draft, edit: Edit) -> Iterator[Candidate]:
    """Not if the same words are in force elsewhere, as after a cut and paste."""
    gone = [each for each in _sentences(edit.stale[-1] if edit.stale else "") if comparable(each) not in draft.accepted]
    if gone:
        sentence = max(gone, key=lambda each: bool(_OBLIGATION.search(each)))
        yield _binds(draft, edit.paragraph, edit.task_type, sentence, does=False)


def _definition(draft: Draft, edit: Edit) -> Iterator[Candidate]:
    term, item = DEFINITION.findall(edit.before)[-1], re.sub(r"^(?:and|or) | (?:and|or)$", "", edit.fused.strip(" ,;."))
    if len(item) > 2 and comparable(item) not in comparable(edit.paragraph.accepted):
        question = f"{NOW}, does “{term}” expressly cover this: “{item}”? Answer yes or no."
        detail = f"“{item}” was deleted from the definition of “{term}”."
        yield _candidate([draft.id], edit.paragraph, edit.task_type, question, ["no"], ["yes"], detail=detail)


def _row_label(draft: Draft, paragraph: Paragraph) -> str | None:
    """The first cell of its row, if that names the row and no other."""
    cell = paragraph.cell
    firsts = draft.cells.get(cell._replace(column=0)) if cell and cell.column else None
    label = _as_label(firsts[0]) if firsts else ""
    is_unique = draft.row_labels[label] == 1
    return label if is_unique and len(label) > 2 and len(label.split()) <= LONGEST_VALUE else None


def _cell_question(draft: Draft, paragraph: Paragraph) -> str | None:
    cell, label = paragraph.cell, _row_label(draft, paragraph)
    if not (cell and label) or len(draft.cells.get(cell, ())) > 1:
        return None
    column = ""
    if draft.row_widths[cell.table, cell.row] > 2:
        heading = tidy(" ".join(each.accepted for each in draft.cells.get(cell._replace(row=0), ())))
        if not heading or not cell.row:
            return None
        column = f" under “{heading}”"
    return f"{NOW}, what does the table set for “{label}”{column}? Answer none if it sets nothing."


def _struck_cell(draft: Draft, edit: Edit) -> Iterator[Candidate]:
    if edit.stale and (question := _cell_question(draft, edit.paragraph)):
        detail = f"The cell's “{edit.stale[-1]}” was deleted, and nothing replaces it."
        correct, stale = ["none", "nothing", "no"], _with_numbers(edit.stale)
        yield _candidate([draft.id], edit.paragraph, edit.task_type, question, correct, stale, detail=detail)


def _stale_references(draft: Draft) -> Iterator[Candidate]:
    for stale in stale_citations(draft.paragraphs):
        words = " ".join(stale.paragraph.accepted[: stale.cited.end()].split()[-WORDS_BEFORE:])
        question = (
            f"The passage “{words}” cites a clause by number. {NOW}, what is the heading of the clause that bears "
            "that number, whichever clause was first meant?"
        )
        detail = f"{stale.cited[0]} was “{stale.meant}”. After the renumbering it is “{stale.reached}”."
        yield _candidate(
            [draft.id],
            stale.paragraph,
            "stale_cross_reference",
            question,
            [stale.reached],
            [stale.meant],
            detail=detail,
        )


def _proposed_sentences(draft: Draft) -> Iterator[tuple[Paragraph, str]]:
    for paragraph in draft.paragraphs:
        if any(piece.tracked.inserted and not piece.is_moved for piece in paragraph.words):
            original = comparable(paragraph.rejected)
            whole = comparable(" ".join(_phrases(paragraph.words, False)))
            for sentence in _sentences(paragraph.accepted):
                bare = comparable(sentence.rstrip("."))
                if bare in whole and bare not in original:
                    yield paragraph, sentence


def proposals(earlier: Draft, later: Draft) -> Iterator[Candidate]:
    """Sentences that one draft proposed, and that the next kept, changed or deleted."""
    for paragraph, sentence in _proposed_sentences(earlier):
        if _OBLIGATION.search(sentence):
            survived = comparable(sentence) in later.accepted
            question = (
                f"The earlier draft proposed: “{sentence}” Does that proposal bind the parties, unchanged, under the "
                "later draft? Answer yes or no."
            )
            correct, stale = (["yes"], []) if survived else (["no"], ["yes"])
            detail = "The later draft keeps it." if survived else "The later draft deletes or changes it."
            documents = [earlier.id, later.id]
            yield _candidate(documents, paragraph, "proposal_between_rounds", question, correct, stale, detail=detail)


def _controls(draft: Draft, asked: Sequence[Candidate]) -> Iterator[Candidate]:
    """As many questions on live text as there are whose gold an empty parse would give."""
    types = [each.question.task_type for each in asked if each.question.answer in ("no", "none")]
    untouched = [each for each in draft.paragraphs if not any(any(p.tracked) or p.kind != "text" for p in each.words)]
    inserted = [(*each, "control_inserted") for each in _proposed_sentences(draft)]
    kept = [(each, sentence, "control_kept") for each in untouched for sentence in _sentences(each.accepted)]
    wanted = len(types) - types.count("struck_table_cell")
    for pool, most in ((inserted, (wanted + 1) // 2), (kept, wanted)):
        binding = [each for each in pool if _OBLIGATION.search(each[1]) and each[0].place == "body"]
        for paragraph, sentence, task_type in sorted(binding, key=lambda each: content_key(each[1]))[
            : min(most, wanted)
        ]:
            wanted -= 1
            yield _binds(draft, paragraph, task_type, sentence, does=True)
    wanted = types.count("struck_table_cell")
    for paragraph in untouched:
        is_value = paragraph.cell and _NUMBER.search(value := tidy(paragraph.accepted)) and len(value.split()) <= 5
        if wanted and is_value and (question := _cell_question(draft, paragraph)):
            wanted -= 1
            detail = "The cell is in force."
            yield _candidate([draft.id], paragraph, "control_kept", question, _with_numbers([value]), [], detail=detail)


_TEMPLATES = {
    **dict.fromkeys(("numeral_strike", "word_internal_strike", "side_by_side", "mixed_edits"), _fill_the_blank),
    **dict.fromkeys(("struck_clause", "proposal_between_rounds"), _struck_clause),
    "struck_definition_term": _definition,
    "struck_table_cell": _struck_cell,
}


def candidates(draft: Draft) -> list[Candidate]:
    asked = [
        each for edit in draft.edits if edit.task_type in _TEMPLATES for each in _TEMPLATES[edit.task_type](draft, edit)
    ]
    return [*asked, *_stale_references(draft), *_controls(draft, asked)]
