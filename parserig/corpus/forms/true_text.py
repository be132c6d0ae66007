"""A filled copy as a perfect parser would give it: all its print, with each value at its label."""

from collections.abc import Iterator

from parserig.corpus.forms.blank import BlankPage, Box, Field, Grid, text_of
from parserig.corpus.forms.copies import Copy
from parserig.corpus.forms.stamps import NOTICE


def _value(copy: Copy, field: Field) -> str:
    entry = copy.entries[field]
    return ("[x]" if entry.gold else "[ ]") if field.is_tick else entry.text


def _labelled(copy: Copy, field: Field) -> str:
    label = f"{field.line_number or field.caption[0].number} {field.label.rstrip(':')}".strip()
    if field.is_tick:
        return f"{text_of(field.prompt)} {_value(copy, field)} {label}".strip()
    return f"{label}: {_value(copy, field)}".strip()


def _table(copy: Copy, grid: Grid) -> str:
    named = grid.has_named_rows
    used = [row for row in grid.rows if named or any(copy.entries[each].is_inked for each in row)]
    headings = [""] * named + [each.label for each in grid.rows[0]]
    rows = [[text_of(row[0].prompt)] * named + [_value(copy, each) for each in row] for row in used]
    lines = ([cell.replace("|", "\\|") for cell in row] for row in (headings, ["---"] * len(headings), *rows))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _blocks(copy: Copy, index: int, page: BlankPage) -> Iterator[tuple[Box, str]]:
    cells = {each for grid in page.grids for row in grid.rows for each in row}
    labels = {paragraph for each in page.fields for paragraph in (*each.caption, *each.prompt)}
    yield from ((each.box, f"{each.number} {each.text}".strip()) for each in page.paragraphs if each not in labels)
    yield from ((grid.rows[0][0].box, _table(copy, grid)) for grid in page.grids)
    for each in page.fields:
        if each.caption and each not in cells:
            yield each.box._replace(y1=min(each.box.y1, each.box.y0 + 14)), _labelled(copy, each)
    if index == 0 and copy.stamp:
        yield copy.stamp.box, f"Stamp: {copy.stamp.word} {copy.stamp.printed_day}"
    if index in copy.notices:
        yield copy.notices[index], NOTICE


def true_text(copy: Copy) -> str:
    texts = []
    for index, page in enumerate(copy.form.pages):
        row, in_order = 0.0, []
        for box, text in sorted(_blocks(copy, index, page), key=lambda block: block[0].y):
            row = row if box.y - row < 5 else box.y
            in_order.append((row, box.x0, text))
        texts += [text for *_, text in sorted(in_order)]
    return "\n\n".join(texts) + "\n"
