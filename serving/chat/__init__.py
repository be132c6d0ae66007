"""Calling a model: requests, the cached client, HTTP and the transformers back end."""
