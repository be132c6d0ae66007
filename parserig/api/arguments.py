"""Checks that the commands share."""

import os
from collections import Counter
from collections.abc import Iterable
from typing import TypeVar

from parserig.core.errors import InputError, some_of
from parserig.core.settings import Settings
from parserig.models.registry import find_recipe
from parserig.serving.recipe import Recipe

T = TypeVar("T", bound=str | os.PathLike[str])
DEFAULT_SUITE = "realdocbench"
BASELINES = ("pymupdf", "rapidocr")


def as_list(given: T | Iterable[T] | None) -> list[T]:
    """One name or path stands for a list of one."""
    if isinstance(given, str | os.PathLike):
        return [given]
    return list(given or ())


def chosen_recipes(parsers: str | Iterable[str] | None, others: Iterable[str], settings: Settings) -> list[Recipe]:
    """The parsers of parserig.toml run when no row is named. `others` are the names of the other rows."""
    names, others = list(dict.fromkeys(as_list(parsers))), list(others)
    if repeated := [name for name, count in Counter(names + others).items() if count > 1]:
        raise InputError(f"more than one row is named {some_of(repeated)}; give each its own NAME=")
    return [find_recipe(name, settings) for name in (names if names or others else dict.fromkeys(settings.parsers))]


def check_limit(limit: int | None) -> None:
    if limit is not None and limit < 1:
        raise InputError(f"the limit is {limit}; give 1 or more")


def configured_suites(settings: Settings) -> tuple[str | None, str | None]:
    """The QA suite and the layout truth. With neither named, both are RealDocBench's."""
    if settings.suite or settings.layout_truth:
        return settings.suite, settings.layout_truth
    return DEFAULT_SUITE, DEFAULT_SUITE
