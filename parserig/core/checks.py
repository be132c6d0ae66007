"""A list of things that were tried, each with its outcome."""

from msgspec import Struct


class Check(Struct, frozen=True):
    name: str
    # None when it was not reached.
    passed: bool | None
    detail: str
