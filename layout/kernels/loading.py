"""The matcher as machine code, compiled once for each version of it and each kind of processor.

Numba's own cache needs Numba, whose start takes a second: a hundred times what 1,500 pages take to score.
"""

import ctypes
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
from platformdirs import user_cache_path

from parserig.core.errors import InstrumentError
from parserig.core.files import write_atomically
from parserig.core.keys import content_key, digest

_NAME = "score_pages"
_HERE = Path(__file__).parent


def _machine() -> Any:
    features = llvm.get_host_cpu_features().flatten()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(llvm.get_host_cpu_name(), features, opt=3, jit=True)


def _object_code() -> bytes:
    sources = [digest(path.read_bytes()) for path in (*sorted(_HERE.glob("*.py")), _HERE.parent / "verdicts.py")]
    # The nodes of a cluster share a home folder, but not a processor.
    host = llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    path = user_cache_path("parserig") / f"matcher-{content_key(sources, host, llvmlite.__version__)[:32]}"
    with suppress(OSError):
        checksum, _, code = path.read_bytes().partition(b"\n")
        if checksum == digest(code).encode():
            return code

    from parserig.layout.kernels.compiling import object_code
    from parserig.layout.kernels.pages import score_pages

    code = object_code(score_pages, _NAME, _machine())
    with suppress(InstrumentError):  # with no cache to write to, it is compiled again next time
        write_atomically(path, digest(code).encode() + b"\n" + code)
    return code


@cache
def matcher() -> Callable[..., None]:
    """`pages.score_pages`. It frees the GIL while it runs."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(_object_code()))
    engine.finalize_object()
    shape = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_double)
    function: Any = shape(engine.get_function_address(_NAME))
    function.engine = engine  # which owns the code
    return function  # type: ignore[no-any-return]
