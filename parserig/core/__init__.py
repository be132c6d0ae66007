"""The nouns: documents, parses, suites, the run store, settings, errors and the bootstrap."""
