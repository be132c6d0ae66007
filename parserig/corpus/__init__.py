"""Makes suites."""
