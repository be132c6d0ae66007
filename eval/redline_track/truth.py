"""What a redline prints, character by character, and in which state."""

from typing import Literal

from msgspec import Struct

State = Literal["kept", "inserted", "deleted", "neutral", "neutral_deleted"]
"""Neutral text counts neither for nor against a parser: hand-struck text, list numbers and note marks."""
Place = Literal["body", "table", "note", "header"]

TASK_TYPES = (
    "numeral_strike",
    "word_internal_strike",
    "struck_clause",
    "side_by_side",
    "struck_definition_term",
    "struck_table_cell",
    "mixed_edits",
    "proposal_between_rounds",
    "stale_cross_reference",
)
OTHER_EDIT = "other"


class Span(Struct, frozen=True, omit_defaults=True):
    """A maximal run of one state within a paragraph."""

    text: str
    state: State = "kept"
    task_type: str = OTHER_EDIT


class TrueParagraph(Struct, frozen=True, omit_defaults=True):
    spans: list[Span]
    # Footers count as headers.
    place: Place = "body"
    page: int | None = None


class Truth(Struct, frozen=True):
    paragraphs: list[TrueParagraph]
