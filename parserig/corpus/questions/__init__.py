"""Questions and gold that two vision models draft, and their review by a person."""
