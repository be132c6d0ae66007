"""The tracks: what is asked of a parse, and how the answers are scored."""
