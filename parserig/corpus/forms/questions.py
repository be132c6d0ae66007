"""Questions about a filled copy. Each finds its fields by what is printed beside them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from random import Random

from parserig.core.suite import AnswerBox
from parserig.corpus.forms.blank import Field, Grid, gist, hull, quotable, text_of
from parserig.corpus.forms.copies import Copy
from parserig.corpus.forms.meanings import plain_label
from parserig.eval.suites.native import QuestionLine

FIELDS_PER_QUESTION = 3
_WORDS_PER_KEY = 6
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")
# Letters lower than this, in points, are small text.
_SMALL = 8


@dataclass
class _Answer:
    # How the question names it, and what its key is made of.
    phrase: str
    name: str
    gold: object
    type: str
    box: AnswerBox
    is_small: bool = False


@dataclass
class _Ask:
    # With {} for the answers' phrases.
    wording: tuple[str, str]
    answers: list[_Answer]
    tags: list[str]


def _quoted(text: str) -> str:
    return f"“{quotable(text)}”"


def _listed(phrases: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))


def _answer(copy: Copy, field: Field, with_context: bool = True) -> _Answer:
    phrase, name = _quoted(field.label), plain_label(field.label)
    if field.line_number:
        phrase, name = f"line {field.line_number} {phrase}", f"line {field.line_number}"
    if field.prompt and with_context:
        phrase += f" after {_quoted(text_of(field.prompt))}"
    if field.beside:
        phrase += f" beside {_quoted(field.beside)}"
    entry, box = copy.entries[field], copy.box_of(field)
    is_small = bool(entry.lines) and copy.marks[field][0].height < _SMALL
    return _Answer(phrase, name, entry.gold, entry.type, copy.answer_box(field.page, box), is_small)


def _in_chunks(fields: Sequence[Field]) -> Iterator[Sequence[Field]]:
    return (fields[at : at + FIELDS_PER_QUESTION] for at in range(0, len(fields), FIELDS_PER_QUESTION))


def _about_text(copy: Copy, fields: Sequence[Field], rng: Random) -> Iterator[_Ask]:
    """A reader with no document is right about every blank, so blanks are few and never alone."""
    written = [each for each in fields if copy.entries[each].lines]
    blanks = [each for each in fields if not copy.entries[each].lines]
    rng.shuffle(blanks)
    for chunk in _in_chunks(written):
        asked = [*chunk, *([blanks.pop()] if blanks and rng.random() < 0.4 else [])]
        answers = [_answer(copy, each) for each in sorted(asked, key=fields.index)]
        yield _Ask(("What is entered for ", "?"), answers, ["field_value_pairing"])


def _about_ticks(copy: Copy, fields: Sequence[Field]) -> Iterator[_Ask]:
    groups = defaultdict(list)
    for each in copy.form.fields:
        groups[each.group].append(each)
    loose = []
    for field in fields:
        members = groups[field.group] if field.group else []
        options = [quotable(each.label) for each in members]
        ticked = [each for each in members if copy.entries[each].gold]
        is_choice = ticked and set(members) <= set(fields) and len(set(map(gist, options))) == len(options)
        if not is_choice or any("|" in each or gist(each) in ("null", "true") for each in options):
            loose.append(field)
        elif field is members[0]:
            prompts = {each.prompt for each in members}
            is_shared = len(prompts) == 1 and bool(field.prompt)
            named = _listed([_answer(copy, each, not is_shared).phrase for each in members])
            box = copy.answer_box(field.page, hull(each.box for each in members))
            answer = _Answer(named, "ticked", quotable(ticked[0].label), f"one of: {' | '.join(options)}", box)
            lead = f"For {_quoted(text_of(field.prompt))}, which" if is_shared else "Which"
            yield _Ask((f"{lead} of the boxes ", " is ticked?"), [answer], ["checkbox_state"])
    for chunk in _in_chunks(loose):
        wording = ("Are the boxes ", " ticked? Answer for each.") if chunk[1:] else ("Is the box ", " ticked?")
        yield _Ask(wording, [_answer(copy, each) for each in chunk], ["checkbox_state"])


def _has_lookalike(grid: Grid, grids: Sequence[Grid]) -> bool:
    """Another table whose headings start with the same words."""
    return any(
        all(
            any(gist(theirs.label).startswith(gist(ours.label)) for theirs in other.rows[0])
            for ours in grid.rows[0][:4]
        )
        for other in grids
        if other is not grid and not other.rows[0][0].copy_of
    )


def _about_rows(copy: Copy, grid: Grid, clear: set[Field], times: Counter[str]) -> Iterator[_Ask]:
    headings = _listed([_quoted(each.label) for each in grid.rows[0] if each.caption][:4])
    by_place = not _has_lookalike(grid, [each for page in copy.form.pages for each in page.grids])
    for index, row in enumerate(grid.rows):
        cells = [each for each in row if each in clear]
        if not any(copy.entries[each].is_inked for each in cells):
            continue
        key = copy.entries[cells[0]]
        if grid.has_named_rows:
            which = f"the row {_quoted(text_of(row[0].prompt))}"
        elif (
            (index or not by_place) and cells[1:] and key.lines and key.type == "string" and times[gist(key.text)] == 1
        ):
            which = f"the row for “{key.text}”"
            cells = cells[1:]
        elif by_place and index < len(_ORDINALS):
            which = f"the {_ORDINALS[index]} row"
        else:
            continue
        tags = ["table_row_binding", "repeated_records", *["form_checkbox_grid"] * any(each.is_tick for each in cells)]
        answers = [_answer(copy, each, with_context=False) for each in cells]
        yield _Ask((f"In the table headed {headings}, what does {which} have under ", "?"), answers, tags)


def _about_stamp(copy: Copy) -> Iterator[_Ask]:
    if stamp := copy.stamp:
        box = copy.answer_box(0, stamp.box)
        answer = _Answer(f"“{stamp.word}”", "stamp date", stamp.day.isoformat(), "date", box)
        yield _Ask(("What is the date in the rubber stamp ", "?"), [answer], ["stamp"])


def _line(copy: Copy, number: int, ask: _Ask) -> QuestionLine:
    by_key: dict[str, _Answer] = {}
    for answer in ask.answers:
        key = "_".join(re.findall(r"[^\W_]+", re.sub("['’]", "", answer.name))[:_WORDS_PER_KEY]) or "answer"
        while key in by_key:
            key += f"_{len(by_key) + 1}"
        by_key[key] = answer
    tags = [
        *ask.tags,
        *["blank_field"] * any(each.gold is None for each in ask.answers),
        *["small_text"] * any(each.is_small for each in ask.answers),
        *["handwriting"] * ("handwritten" in copy.traits and "stamp" not in ask.tags),
        *["handdrawn_check"] * ("handwritten" in copy.traits and "checkbox_state" in ask.tags),
        *["scanned_form"] * ("scanned" in copy.traits),
    ]
    return QuestionLine(
        id=f"{copy.name}-q{number}",
        doc=f"{copy.name}.pdf",
        question=_listed([each.phrase for each in ask.answers]).join(ask.wording),
        gold={key: each.gold for key, each in by_key.items()},
        types={key: each.type for key, each in by_key.items()},
        domain=copy.variant,
        tags=tags,
        boxes={key: each.box for key, each in by_key.items()},
    )


def questions_about(copy: Copy, most: int) -> list[QuestionLine]:
    """Kinds of question take turns, text twice as often as the others. A stamp's question comes on top."""
    form, rng = copy.form, Random(f"{copy.seed} questions")
    fields = [each for each in form.fields if not (each.unasked or each.copy_of or each in copy.unclear)]
    grids = [grid for page in form.pages for grid in page.grids if not all(each.is_tick for each in grid.rows[0])]
    cells = {each for grid in grids for row in grid.rows for each in row}
    loose, clear = [each for each in fields if each not in cells], set(fields)
    times = Counter(gist(copy.entries[each].text) for each in cells if not each.copy_of)
    text = list(_about_text(copy, [each for each in loose if not each.is_tick], rng))
    ticks = list(_about_ticks(copy, [each for each in loose if each.is_tick]))
    rows = [ask for grid in grids for ask in _about_rows(copy, grid, clear, times)]
    for kind in (text, rows, ticks):
        rng.shuffle(kind)
    asks = [each for each in chain(*zip_longest(text[::2], rows, ticks, text[1::2])) if each][:most]
    return [_line(copy, number, ask) for number, ask in enumerate([*asks, *_about_stamp(copy)], start=1)]
