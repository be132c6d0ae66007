"""Amounts that a form's own words derive from others."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal

from parserig.corpus.forms.blank import Field, Form
from parserig.corpus.forms.meanings import Value, plain_label

_LINE = r"\d{1,2}[a-z]?\b"


def _numbers(fields: Sequence[Field], values: Mapping[Field, Value]) -> list[Decimal]:
    return [Decimal(value) for each in fields if isinstance(value := values.get(each), Decimal | int)]


def _named_lines(text: str, lines: Mapping[str, Field]) -> list[Field]:
    order, named = list(lines), []
    for first, last in re.findall(f"({_LINE})(?: through ({_LINE}))?", text):
        if first in lines and (last or first) in lines:
            named += [lines[each] for each in order[order.index(first) : order.index(last or first) + 1]]
    return named


def _column_above(field: Field, form: Form) -> list[Field]:
    """The last column of the nearest table above."""
    above = [grid for grid in form.pages[field.page].grids if grid.rows[-1][-1].box.y < field.box.y]
    return [row[-1] for row in max(above, key=lambda grid: grid.rows[0][0].box.y).rows] if above else []


def derived(field: Field, form: Form, values: Mapping[Field, Value]) -> Decimal | None:
    """None if the label gives no rule. `values` has the fields that come before it."""
    label = plain_label(field.label)
    if not re.search("add |subtract |total|amount", label):
        return None
    lines = {each.line_number: each for each in form.fields if each.line_number}
    if taken := re.search(f"subtract line ({_LINE}) from line ({_LINE})", label):
        less, more = (sum(_numbers(_named_lines(each, lines), values), Decimal()) for each in taken.groups())
        return max(more - less, Decimal())
    if added := re.match(r"add lines ([^.]*)", label):
        return sum(_numbers(_named_lines(added[1], lines), values), Decimal())
    page = form.pages[field.page]
    for row in (row for grid in page.grids for row in grid.rows if field is row[-1]):
        factors = _numbers([each for each in row if re.search("quantity|qty|price", each.label, re.I)], values)
        return factors[0] * factors[1] if len(factors) == 2 else None
    if re.match("add the amounts|sub-?total|total( due| amount)?$", label):
        before = page.fields[: page.fields.index(field)]
        subtotals = [at for at, each in enumerate(before) if re.match("sub-?total", each.label, re.I)]
        parts = before[subtotals[-1] :] if subtotals and label.startswith("total") else _column_above(field, form)
        return sum(_numbers(parts, values), Decimal()) if parts else None
    return None
