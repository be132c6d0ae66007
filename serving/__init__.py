"""Processes and models at work: library workers, the parse pipeline and the chat client."""
