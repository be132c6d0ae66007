"""The errors that users see. Anything else that escapes is a bug."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

MOST_PROBLEMS_SHOWN = 20


class RigError(Exception):
    exit_status = 1


class InputError(RigError):
    """Bad input or usage. The message says where, what and how to fix it."""

    exit_status = 2


class InstrumentError(RigError):
    """The rig's own equipment failed. No parser is blamed, and a rerun completes the work."""


class DocumentError(RigError):
    """One document can't be read. It fails alone."""


def raise_problems(problems: Sequence[str]) -> None:
    """Report all of a file's problems at once, so that one round of edits fixes them."""
    if problems:
        hidden = len(problems) - MOST_PROBLEMS_SHOWN
        more = [f"... and {hidden} more"] if hidden > 0 else []
        raise InputError("\n".join([*problems[:MOST_PROBLEMS_SHOWN], *more]))


def suggest(name: str, known: Iterable[str]) -> str:
    choices = sorted(known)
    nearest = get_close_matches(name, choices, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"use one of: {', '.join(choices)}"


def some_of(items: Iterable[object], most: int = 5) -> str:
    names = [str(item) for item in items]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def counted(count: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith("x") else "s")
    return f"{count:,} {noun if count == 1 else plural}"
