"""What parsing took, as measured. It is stored, so add fields with defaults and change none."""

from collections.abc import Iterable

from msgspec import Struct

from parserig.core.parses import Parse


class Effort(Struct, frozen=True):
    """Of one pass over a row's documents."""

    pages: int


def effort_of(parses: Iterable[Parse]) -> Effort:
    return Effort(sum(len(parse.pages) for parse in parses))
