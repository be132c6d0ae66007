"""Loading and checking suites, saved parses and saved answers."""
