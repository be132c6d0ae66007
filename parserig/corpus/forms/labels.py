"""Which printed label belongs to which field. In doubt a field gets none, and is not asked about."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from rapidfuzz import fuzz

from parserig.corpus.forms.blank import BlankPage, Box, Caption, Field, Form, Phrase, gist, hull, text_of
from parserig.corpus.forms.grids import find_grids, in_rows, join_combs
from parserig.corpus.forms.printed import ITEM_NUMBER, Printed, is_wordy

NO_LABEL = "no printed label is clearly its own"
SHARED_LABEL = "its label is printed more than once"
COVERED = "it lies over print or another field"
DISPUTED = "the model and the page disagree on its label"

# A field's candidates have costs. Those that differ by less than this are equally likely.
_MARGIN = 2
_SURE, _LIKELY, _POSSIBLE = 0, 20, 40
# In words. More than that, merely near a field, is an instruction.
_LONGEST_LOOSE_LABEL = 15
_LINE_NUMBER = re.compile(r"\d{1,2}[a-z]?")

Candidates = dict[Caption, float]


def _clear_of_print(field: Field, words: Sequence[Phrase]) -> bool:
    """A field is often drawn over its own label. It shrinks to the room that is left."""
    for word in words:
        box, inner = field.box, word.box.grown(-1.5)
        if box.meets(inner) and (any(map(str.isalnum, word.text)) or word.text == "$"):
            if box.y1 - word.box.y1 >= 8:
                field.box = box._replace(y0=word.box.y1)
            elif word.box.y0 - box.y0 >= 8:
                field.box = box._replace(y1=word.box.y0)
            elif box.x1 - word.box.x1 >= 20 and not field.cells:
                field.box = box._replace(x0=word.box.x1 + 1)
            else:
                return False
    field.cells = tuple(cell._replace(y0=field.box.y0, y1=field.box.y1) for cell in field.cells)
    return True


def _mark_covered(page: BlankPage) -> None:
    words = sorted(page.words, key=lambda word: word.box.x0)
    for field in page.fields:
        inner = field.box.grown(-min(field.box.width, field.box.height) / 4)
        is_shared = any(other is not field and inner.meets(other.box) for other in page.fields)
        if is_shared or not (field.is_tick or _clear_of_print(field, words)):
            field.unasked = COVERED


def _numbered_line(field: Field, printed: Printed) -> Caption:
    """A number right before the field repeats the one that its line starts with."""
    tag = printed.left_of(field.box)
    if not (tag and _LINE_NUMBER.fullmatch(tag.text) and field.box.x0 - tag.box.x1 < 20):
        return ()
    for paragraph in printed.caption(printed.leftwards(tag.box)):
        numbers = {paragraph.number.strip("().").replace(" ", ""), paragraph.text.split()[0].strip("().")}
        if numbers & {tag.text, tag.text.lstrip("0123456789") or tag.text}:
            field.line_number = tag.text
            return (paragraph,)
    return ()


def _may_caption(line: Sequence[Phrase], box: Box, printed: Printed, end: int) -> bool:
    """It starts near the field, is its paragraph's line at that `end`, and is no tick box's label."""
    return line[0].box.x0 > box.x0 - 30 and all(
        printed.paragraph_of[each].lines[end] is each and not printed.follows_a_tick(each.box) for each in line
    )


def _text_candidates(field: Field, printed: Printed) -> Iterator[tuple[Caption, float]]:
    box = field.box
    yield _numbered_line(field, printed), _SURE - _LIKELY
    if left := printed.left_of(box):
        gap = box.x0 - left.box.x1
        # Such as the unit of the field before.
        whole = printed.paragraph_of[left].text
        trails = whole[0].islower() and any(
            0 < left.box.x0 - other.box.x1 < gap and other.box.in_row_with(box) for other in printed.fields
        )
        # The field's own frame, or its cell's, is no wall.
        is_open = not printed.is_walled(left.box, box.grown(5))
        if left.leads_on or (is_open and gap < 150 and left.text.endswith((":", "?"))):
            yield printed.caption([left]), _SURE - _LIKELY + _MARGIN
        elif is_open and gap < 15 and not trails:
            yield printed.caption([left]), _LIKELY
        elif is_open and gap < 250 and not trails and len(whole.split()) < _LONGEST_LOOSE_LABEL:
            yield printed.caption([left]), _POSSIBLE + 3 + gap / 40
    if (line := printed.over(box, 32)) and _may_caption(line, box, printed, -1):
        over = hull(each.box for each in line)
        # Across a rule, only a heading that is no wider than the field.
        slack = 4.5 if over.x1 < box.x1 + 5 else 0
        if printed.share_a_cell(over, box):
            yield printed.caption(line), _SURE if box.y0 - over.y1 < 14 else _LIKELY + _MARGIN
        elif box.y0 - over.y1 < 14 and not printed.is_ruled_off(over, box, slack):
            yield printed.caption(line), _POSSIBLE + max(0, box.y0 - over.y1)
    if (line := printed.under(box, 8)) and _may_caption(line, box, printed, 0):
        under, caption = hull(each.box for each in line), printed.caption(line)
        is_next_label = any(
            printed.share_a_cell(under, other.box) for other in printed.fields if 0 < other.box.y - under.y < 40
        )
        is_small_print = under.height < 9.5 and under.x1 < box.x1 + 30
        is_brief = len(text_of(caption).split()) < _LONGEST_LOOSE_LABEL
        if (
            is_small_print
            and is_brief
            and not (is_next_label or line[-1].text.endswith((":", "?")) or line[-1].leads_on)
        ):
            yield caption, _LIKELY if printed.share_a_cell(box, under) else _POSSIBLE + max(0, under.y0 - box.y1)


def _tick_candidates(field: Field, printed: Printed) -> Iterator[tuple[Caption, float]]:
    box = field.box
    right = printed.right_of(box)
    if right and (gap := right.box.x0 - box.x1) < 16 and not printed.is_walled(box.grown(2), right.box):
        if not is_wordy(right.text):
            return
        yield printed.caption([right]), gap + _LIKELY * right.text.endswith(":")
    if left := printed.left_of(box):
        gap = box.x0 - left.box.x1
        if left.leads_on or (gap < 150 and left.text.endswith((":", "?"))):
            yield printed.caption([left]), _LIKELY - _MARGIN
        elif gap < 150:
            yield printed.caption([left]), gap if gap < 16 else _POSSIBLE
    if line := printed.over(box, 6):
        yield printed.caption(line), _POSSIBLE - _MARGIN


def _candidates(field: Field, printed: Printed) -> Candidates:
    costs: Candidates = {}
    for caption, cost in (_tick_candidates if field.is_tick else _text_candidates)(field, printed):
        if caption:
            costs[caption] = min(cost, costs.get(caption, cost))
    return costs


def _settle(open_fields: dict[Field, Candidates]) -> None:
    """A field takes its one best label, unless another has as good a claim. That may decide its neighbours'."""
    while True:
        claims = defaultdict(list)
        for field, costs in open_fields.items():
            best = [caption for caption, cost in costs.items() if cost < min(costs.values()) + _MARGIN]
            if len(best) == 1:
                claims[best[0]].append((costs[best[0]], field))
        if not claims:
            return
        cheapest = {caption: min(cost for cost, _ in claimants) for caption, claimants in claims.items()}
        caption = min(cheapest, key=cheapest.__getitem__)
        winners = [field for cost, field in claims[caption] if cost < cheapest[caption] + _LIKELY / 2]
        for field in winners:
            field.caption = caption if len(winners) == 1 else ()
            del open_fields[field]
        for costs in open_fields.values():
            for taken in [each for each in costs if set(each) & set(caption)]:
                del costs[taken]


def _find_prompts(ticks: Sequence[Field], printed: Printed) -> None:
    """The question that a row of boxes answers stands before the first of them."""
    labels = {paragraph for each in ticks for paragraph in each.caption}
    for field in ticks:
        before = [each for each in printed.caption(printed.leftwards(field.box)) if each not in labels]
        if field.caption and before and ("?" in before[0].text or before[0].text.endswith(":")):
            others = [each.box for each in printed.fields if not each.is_tick and each.box.in_row_with(field.box)]
            if not any(before[0].lines[-1].box.x1 <= other.x <= field.box.x for other in others):
                field.prompt = (before[0],)


def _label_page(page: BlankPage) -> None:
    _mark_covered(page)
    printed = Printed(page)
    join_combs(printed)
    page.fields[:] = [each for row in in_rows(page.fields) for each in row]
    page.grids = find_grids(printed)
    cells = {each for grid in page.grids for row in grid.rows for each in row}
    loose = [each for each in page.fields if each not in cells]
    for is_tick in (False, True):
        _settle({each: _candidates(each, printed) for each in loose if each.is_tick == is_tick})
    _find_prompts([each for each in loose if each.is_tick], printed)
    answers: dict[object, list[Field]] = defaultdict(list)
    for each in page.fields:
        if each.proposed_label and fuzz.partial_ratio(gist(each.proposed_label), gist(each.label)) < 85:
            each.unasked = each.unasked or DISPUTED
        if each.unasked or not each.caption:
            each.caption, each.unasked = (), each.unasked or NO_LABEL
        elif each.is_tick and not each.group and gist(each.label) in ("yes", "no"):
            answers[each.prompt, round(each.box.y / 6)].append(each)
    for pair in answers.values():
        for each in pair if len(pair) == 2 else ():
            each.group = f"{each.page} {pair[0].box}"
    used = {paragraph.number for paragraph in page.paragraphs} | {each.line_number for each in page.fields}
    page.paragraphs = [each for each in page.paragraphs if not (ITEM_NUMBER.fullmatch(each.text) and each.text in used)]


def _mark_copies(form: Form) -> None:
    """Some forms print one page several times, for several recipients. Each copy gets the same values."""
    first: dict[object, BlankPage] = {}
    for page in form.pages:
        original = first.setdefault(
            tuple((each.label, round(each.box.x), round(each.box.y)) for each in page.fields), page
        )
        if original is not page:
            for copy, each in zip(page.fields, original.fields, strict=True):
                copy.copy_of = each


def _require_unique(form: Form) -> None:
    """A question must point at one field. A label that is printed twice needs a neighbour that is not."""
    pages = [page for page in form.pages if not any(each.copy_of for each in page.fields)]
    times = Counter(gist(each.text) for page in pages for each in page.paragraphs)
    lines = Counter((each.line_number, gist(each.label)) for page in pages for each in page.fields)

    def is_unique(caption: Caption) -> bool:
        return any(times[gist(each.text)] == 1 for each in caption)

    for page in pages:
        cells = {each for grid in page.grids for row in grid.rows for each in row}
        for grid in page.grids:
            for row in grid.rows:
                is_found = is_unique(row[0].prompt) or any(is_unique(each.caption) for each in row)
                headings = Counter(gist(each.label) for each in row)
                for each in row:
                    is_clear = is_found and headings[gist(each.label)] == 1
                    twins = sum(gist(text_of(other[0].prompt)) == gist(text_of(each.prompt)) for other in grid.rows)
                    if not is_clear or (each.prompt and twins > 1):
                        each.unasked = each.unasked or SHARED_LABEL
        loose = [each for each in page.fields if each.caption and each not in cells]
        for field in loose:
            if is_unique(field.caption) or (field.line_number and lines[field.line_number, gist(field.label)] == 1):
                continue
            row = [each for each in loose if each is not field and each.box.in_row_with(field.box)]
            twins = sum(gist(each.label) == gist(field.label) and each.prompt == field.prompt for each in row)
            anchors = [each for each in row if is_unique(each.caption)]
            if twins or not (is_unique(field.prompt) or anchors):
                field.unasked = SHARED_LABEL
            elif not is_unique(field.prompt):
                if any(gist(each.label) == gist(field.label) for each in row):
                    field.unasked = SHARED_LABEL
                field.beside = min(
                    anchors, key=lambda each: (each.box.x > field.box.x, abs(each.box.x - field.box.x))
                ).label


def find_labels(form: Form) -> None:
    for page in form.pages:
        _label_page(page)
    _mark_copies(form)
    _require_unique(form)
