"""What one persona writes in each field. It does not depend on the variant, so variants can be compared."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from random import Random

from parserig.corpus.forms.blank import Field, Form, text_of
from parserig.corpus.forms.meanings import Scene, Value, meaning_of, party_for, plain_label, value_for
from parserig.corpus.forms.personas import Persona
from parserig.corpus.forms.sums import derived

# A value must fit at this size in the widest font, Courier, whose letters are 0.6 em wide.
SMALLEST_SIZE = 6.5
PADDING = 1.5
LINE_PITCH = 1.25
MOST_ROWS_FILLED = 6

_NEVER_SKIPPED = ("name", "full name", "first", "first and initial", "last", "earnings")
_PLACEHOLDER = re.compile(r"\W*$|\W*(please )?(select|choose|pick)\b", re.IGNORECASE)
_OF_SPOUSE = re.compile(r"^(your )?spouse|^married", re.IGNORECASE)
_DATE_HINT = re.compile(r"(mm|dd|yyyy)([/.-]?)(mm|dd)\2(dd|yyyy)")


@dataclass(frozen=True)
class Entry:
    """`lines` is empty for a blank and for a box."""

    gold: str | int | float | bool | None
    type: str
    lines: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return " ".join(self.lines)

    @property
    def is_inked(self) -> bool:
        return bool(self.lines) or self.gold is True


def _spelled(value: Value, field: Field, persona: Persona) -> str:
    if isinstance(value, date):
        if hint := _DATE_HINT.search(field.label.lower()):
            return value.strftime(hint[0].replace("yyyy", "%Y").replace("mm", "%m").replace("dd", "%d"))
        return f"{value:%m/%d/%Y}" if field.most_characters else persona.date_style.format(value)
    if isinstance(value, Decimal):
        return f"{value:{',' * persona.groups_digits}.{2 * persona.writes_cents}f}"
    return str(value)


def _laid_out(text: str, field: Field) -> tuple[str, ...]:
    """Empty if it does not fit."""
    if field.cells or len(text) > field.most_characters > 0:
        text = text if len(text) == len(field.cells) else re.sub(r"\W", "", text)
    if len(text) > field.most_characters > 0 or field.box.height < SMALLEST_SIZE:
        return ()
    if field.cells:
        return (text,)
    for size in (10, 8, SMALLEST_SIZE):
        room = int((field.box.width - 2 * PADDING) / (0.6 * size))
        lines = textwrap.wrap(text, max(room, 1), break_long_words=False, break_on_hyphens=False)
        most_lines = max(1, int(field.box.height / (LINE_PITCH * size))) if field.multiline else 1
        if len(lines) <= most_lines and all(len(line) <= room for line in lines):
            return tuple(lines)
    return ()


def _entry(value: Value | None, is_written: bool, field: Field, persona: Persona) -> Entry:
    kind = {Decimal: "number", int: "integer", date: "date", str: "string"}.get(type(value), "string")
    if value is None or not is_written:
        return Entry(None, kind)
    if field.cells and isinstance(value, Decimal):
        value, kind = int(value), "integer"
    text = _spelled(value, field, persona)
    lines = _laid_out(text, field)
    written = " ".join(lines)
    # An amount without its point would be another amount.
    if not lines or (written != text and kind == "number"):
        return Entry(None, kind)
    if written != text or kind == "string" or (kind == "date" and text.isdigit()):
        return Entry(written, "string", lines)
    if isinstance(value, date):
        return Entry(value.isoformat(), kind, lines)
    return Entry(float(text.replace(",", "")) if "." in text else int(text.replace(",", "")), kind, lines)


def _ticked(ticks: Sequence[Field], persona: Persona, rng: Random) -> set[Field]:
    groups = defaultdict(list)
    for each in ticks:
        groups[each.group or each].append(each)
    ticked = set()
    for members in groups.values():
        marital = [each for each in members if _OF_SPOUSE.search(each.label) or _OF_SPOUSE.search(text_of(each.prompt))]
        fitting = (marital or members) if persona.spouse else [each for each in members if each not in marital]
        if fitting and rng.random() < (0.9 if len(members) > 1 else 0.35):
            ticked.add(rng.choice(fitting))
    return ticked


def _is_writable(option: str) -> bool:
    return option.encode("cp1252", "ignore").decode("cp1252") == option and not _PLACEHOLDER.match(option)


def fill(form: Form, rng: Random) -> dict[Field, Entry]:
    """A field without a label stays empty: it may be the rest of its neighbour's value."""
    persona = Persona(rng)
    rows: dict[Field, tuple[int, bool]] = {}
    unused: set[Field] = set()
    for grid in (grid for page in form.pages for grid in page.grids if not grid.has_named_rows):
        has_children = any(re.search("relationship|child|dependent", each.label, re.I) for each in grid.rows[0])
        most = min(len(grid.rows), MOST_ROWS_FILLED)
        unused.update(each for row in grid.rows[rng.randint((most + 1) // 2, most) :] for each in row)
        for row in grid.rows:
            rows |= dict.fromkeys(row, (len(rows), has_children))

    fields = [each for each in form.fields if each.caption and each not in unused and not each.copy_of]
    ticked = _ticked([each for each in fields if each.is_tick], persona, rng)
    entries = {each: Entry(False, "boolean") if each.is_tick else Entry(None, "string") for each in form.fields}
    values: dict[Field, Value] = {}
    for field in fields:
        if field.is_tick:
            entries[field] = Entry(field in ticked, "boolean")
            continue
        party = party_for(field, persona, rows.get(field))
        value = value_for(Scene(field, party or persona.me, persona, rng, plain_label(field.label), field in rows))
        is_needed = field in rows or meaning_of(field) in _NEVER_SKIPPED
        is_written = party is not None and (is_needed or rng.random() > persona.skips * (1 + bool(field.line_number)))
        if field.options:
            value = rng.choice([*filter(_is_writable, field.options)] or [None])
        elif isinstance(value, Decimal) and (result := derived(field, form, values)) is not None:
            value, is_written = result, result > 0
        entries[field] = _entry(value, is_written, field, persona)
        if value is not None and entries[field].lines:
            values[field] = value
    return entries | {each: entries[each.copy_of] for each in form.fields if each.copy_of}
