"""Docling's labels, which its JSON and its DocTags share."""

LABELS = {
    "title": "heading",
    **dict.fromkeys(("section_header", "field_heading"), "section_heading"),
    "page_header": "header",
    "page_footer": "footer",
    **dict.fromkeys(("picture", "chart"), "figure"),
    **dict.fromkeys(("table", "document_index"), "table"),
    **dict.fromkeys(("key_value_region", "key_value_area", "form", "form_area"), "key_value"),
    **dict.fromkeys(("field_region", "field_item"), "key_value"),
    **dict.fromkeys(("text", "paragraph", "inline", "list_item", "caption", "footnote", "formula", "code"), "text"),
    **dict.fromkeys(("checkbox_selected", "checkbox_unselected", "reference", "handwritten_text"), "text"),
    **dict.fromkeys(("field_key", "field_value", "field_hint", "marker", "empty_value", "grading_scale"), "text"),
}
