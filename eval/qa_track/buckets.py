"""Capability buckets. A question is in each bucket with which it shares a tag."""

from collections.abc import Iterable

# RealDocBench's tags, and the plain words that people use for them.
_TAGS_BY_BUCKET = {
    "Checkboxes": "checkbox_state handdrawn_check form_checkbox_grid checkbox",
    "Tables": "table_structure table_row_binding table_column_alignment table_parsing row_binding "
    "multi_column_grid parallel_columns merged_cells total_row repeated_records table",
    "Forms / Key-Value": "field_value_pairing form_key_value form_region scanned_form form key_value acroform",
    "Multi-column layouts": "parallel_columns multi_column_grid column_alignment reading_order multi_column",
    "Charts & figures": "chart_title chart_axis chart_legend chart_value figure_content chart figure",
    "Handwriting": "handdrawn_check handwriting",
    "Blank-field detection": "blank_field empty_field",
    "Small text": "small_text",
}
BUCKETS = {bucket: frozenset(tags.split()) for bucket, tags in _TAGS_BY_BUCKET.items()}


def buckets_of(tags: Iterable[str]) -> list[str]:
    given = {tag.strip().lower() for tag in tags}
    return [bucket for bucket, members in BUCKETS.items() if members & given]
