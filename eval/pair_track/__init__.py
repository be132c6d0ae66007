"""The pair track: a vision model ranks two parses of a page, so no labels are needed."""
