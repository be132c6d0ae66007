"""Decoders for output that was saved from hosted parsers."""
