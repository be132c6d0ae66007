"""One spelling of JSON keys: a service writes `pageNumber`, and its Python SDK `page_number`."""

from functools import lru_cache
from typing import Any


@lru_cache(maxsize=4096)
def plain(key: str) -> str:
    return key.replace("_", "").lower()


def respelled(value: Any) -> Any:
    """Keys in lower case with no underscores. SDKs write null for what is absent, so nulls are dropped."""
    if isinstance(value, dict):
        return {plain(key): respelled(each) for key, each in value.items() if each is not None}
    return [respelled(each) for each in value] if isinstance(value, list) else value


def member(value: Any, *path: str | int) -> Any:
    """What lies at the path, or None."""
    for step in path:
        if isinstance(value, list) and isinstance(step, int):
            value = value[step] if step < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value
