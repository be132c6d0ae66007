"""Compile once per version of the kernels."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from platformdirs import user_cache_path

from parserig.core.keys import digest

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba notices a change only in a function's own file, and would go on running an old copy of its callees.
_HERE = Path(__file__).parent
_SOURCES = [*sorted(_HERE.glob("*.py")), _HERE.parent / "verdicts.py"]
_CACHE = user_cache_path("parserig") / "kernels" / digest(b"".join(map(Path.read_bytes, _SOURCES)))[:16]


def helper(function: Function) -> Function:
    """A function that only compiled code calls."""
    return cast(Function, numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)(function))


def entry_point(function: Function) -> Function:
    """A function that Python calls. It is cached on disk with all its helpers, and frees the GIL."""
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_CACHE)
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
    finally:
        numba.config.CACHE_DIR = usual
