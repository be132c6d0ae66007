"""Fields that belong together: the parts of a comb, and the rows of a table."""

from collections.abc import Sequence
from itertools import pairwise

from parserig.corpus.forms.blank import Box, Caption, Field, Grid, hull
from parserig.corpus.forms.printed import Printed, is_wordy

_HEADING_REACH = 60
_LONGEST_COMB_PART = 7


def in_rows(fields: Sequence[Field]) -> list[list[Field]]:
    rows: list[list[Field]] = []
    for each in sorted(fields, key=lambda each: each.box.y):
        if not rows or abs(each.box.y - rows[-1][0].box.y) > min(each.box.height, rows[-1][0].box.height) / 2:
            rows.append([])
        rows[-1].append(each)
    return [sorted(row, key=lambda each: each.box.x0) for row in rows]


def _runs(fields: Sequence[Field], printed: Printed) -> list[list[Field]]:
    """Fields side by side, with no word between them."""
    runs = []
    for row in in_rows(fields):
        runs.append([row[0]])
        for left, right in pairwise(row):
            is_stray = left.is_tick and not right.is_tick and len(runs[-1]) == 1
            before = printed.leftwards(right.box)
            if is_stray or any(each.box.x > left.box.x1 and is_wordy(each.text) for each in before):
                runs.append([])
            runs[-1].append(right)
    return runs


def join_combs(printed: Printed) -> None:
    """A number such as 000-12-3456 is often three fields."""
    for run in _runs(printed.fields, printed):
        whole = None
        for each in run:
            if not 0 < len(each.cells) <= _LONGEST_COMB_PART:
                whole = None
            elif (
                whole
                and each.box.x0 - whole.box.x1 < 1.5 * each.cells[0].width
                and not _has_own_caption(each, whole, printed)
            ):
                whole.box, whole.cells = hull([whole.box, each.box]), whole.cells + each.cells
                whole.most_characters = len(whole.cells)
                printed.fields.remove(each)
            else:
                whole = each


def _has_own_caption(part: Field, whole: Field, printed: Printed) -> bool:
    return any(each.box.x0 > whole.box.x1 for each in printed.over(part.box, _HEADING_REACH / 3))


def _follows(last: Sequence[Field], run: Sequence[Field], printed: Printed) -> bool:
    if len(last) != len(run) or any(
        upper.is_tick != lower.is_tick or abs(upper.box.x1 - lower.box.x1) > 3
        for upper, lower in zip(last, run, strict=True)
    ):
        return False
    upper, lower = hull(each.box for each in last), hull(each.box for each in run)
    between = Box(lower.x0 - 4, upper.y1, lower.x1, lower.y0)
    others = [each.box for each in printed.phrases] + [each.box for each in printed.fields]
    return between.height < _HEADING_REACH and not any(map(between.holds_centre_of, others))


def _row_names(rows: Sequence[Sequence[Field]], printed: Printed) -> list[Caption]:
    """Only if each row has one of its own, as a note in the margin does not."""
    names = [printed.caption(filter(None, [printed.left_of(row[0].box)])) for row in rows]
    return names if all(names) and len(set(names)) == len(rows) else []


def _label_cells(rows: list[list[Field]], printed: Printed) -> bool:
    headings = [printed.caption(printed.over(each.box, _HEADING_REACH)) for each in rows[0]]
    names = _row_names(rows, printed)
    if not names and (lead := printed.left_of(rows[0][0].box)) and lead.text.endswith(":"):
        headings[0] = printed.caption([lead])
    headings = [each if headings.count(each) == 1 else () for each in headings]
    if sum(map(bool, headings)) < 2:
        return False
    for index, row in enumerate(rows):
        for each, heading in zip(row, headings, strict=True):
            each.caption, each.prompt = heading, names[index] if names else ()
    return True


def find_grids(printed: Printed) -> list[Grid]:
    """Each cell takes its column's heading as its caption."""
    stacks: list[list[list[Field]]] = []
    for run in _runs(printed.fields, printed):
        last_label = printed.right_of(run[-1].box)
        if len(run) < 2 or (run[-1].is_tick and last_label and last_label.box.x0 - run[-1].box.x1 < 12):
            continue
        if stack := next((each for each in stacks if _follows(each[-1], run, printed)), None):
            stack.append(run)
        else:
            stacks.append([run])
    return [Grid(rows) for rows in stacks if len(rows) > 1 and _label_cells(rows, printed)]
