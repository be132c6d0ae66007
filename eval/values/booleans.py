"""Yes and no, in words, digits and tick boxes."""

from parserig.eval.values.markup import TICKED, UNTICKED, plain

_STATES = {
    **dict.fromkeys(("true", "yes", "y", "checked", "ticked", "selected", "1", "x", TICKED), True),
    **dict.fromkeys(("false", "no", "n", "unchecked", "unticked", "unselected", "0", UNTICKED), False),
    **dict.fromkeys(("not checked", "not ticked", "not selected"), False),
}


def read_boolean(value: object) -> bool | None:
    if isinstance(value, int | float):
        return bool(value) if value in (0, 1) else None
    return _STATES.get(plain(value).lower().strip(".: ")) if isinstance(value, str) else None
