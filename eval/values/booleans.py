"""Yes and no, in words, digits and tick boxes."""

import re

from parserig.eval.markup import TICKED, UNTICKED
from parserig.eval.values.text import folded

_STATES = {
    **dict.fromkeys(("true", "yes", "y", "checked", "ticked", "selected", "1", "x", "(x)"), True),
    **dict.fromkeys(("false", "no", "n", "unchecked", "unticked", "unselected", "0"), False),
    **dict.fromkeys(("not checked", "not ticked", "not selected"), False),
}
_BOX = re.compile(f"([{TICKED}{UNTICKED}])")
# A filled shape is a bullet, unless an empty one stands beside it.
_SHAPES = (("●◉⦿", "○"), ("■", UNTICKED))
_PUNCTUATION = " .,:;/|*-"


def labelled_boxes(value: str) -> list[tuple[str, bool]]:
    """Each box's folded label, and whether it is ticked. Labels follow their boxes, unless the last box has none."""
    # (x) may number a clause, unless an empty pair stands beside it.
    if "( )" in (text := folded(value)):
        text = text.replace("( )", UNTICKED).replace("(x)", TICKED)
    if text.isascii():
        return []
    for chosen, empty in _SHAPES:
        if empty in text:
            text = re.sub(f"[{chosen}]", TICKED, text).replace(empty, UNTICKED)
    parts = [part.strip(_PUNCTUATION) for part in _BOX.split(text)]
    labels = parts[2::2] if parts[-1] else parts[:-1:2]
    return [(label, box == TICKED) for label, box in zip(labels, parts[1::2], strict=True)]


def chosen_label(value: str) -> str | None:
    """The label of the only box that is ticked."""
    ticked = [label for label, is_ticked in labelled_boxes(value) if is_ticked]
    return ticked[0] if len(ticked) == 1 else None


def read_boolean(value: object) -> bool | None:
    if isinstance(value, int | float):
        return bool(value) if value in (0, 1) else None
    if not isinstance(value, str):
        return None
    match labelled_boxes(value):
        case []:
            return _STATES.get(folded(value).strip(".: "))
        case [(label, is_ticked)]:
            # An empty box beside "No" does not say yes.
            is_no = _STATES.get(label) is False and not label.isdigit()
            return (False if is_ticked or label != "no" else None) if is_no else is_ticked
    return _STATES.get(chosen_label(value) or "")
