"""Python to machine code, with Numba. Only a cache miss in `loading` imports this and the kernels."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import llvmlite.binding as llvm
import numba
from numba import types

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """It runs without Numba's runtime, so it may neither allocate nor raise."""
    options = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


def object_code(entry: Callable[..., None], name: str, machine: Any) -> bytes:
    """A self-contained object file for `void name(void **arrays, int64_t *numbers, double gate)`."""
    signature = types.void(types.CPointer(types.voidptr), types.CPointer(types.int64), types.float64)
    built = numba.cfunc(signature, error_model="numpy")(entry)
    module = llvm.parse_assembly(built.inspect_llvm())
    # Every array is a view of the caller's memory, so Numba's code for freeing one is never reached.
    module.link_in(llvm.parse_assembly("define void @NRT_MemInfo_call_dtor(ptr %owner) { ret void }"))
    module.get_function(built.native_name).name = name
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and symbol.name != name:
            symbol.linkage = "internal"
    # With all else private, LLVM can see that no error is ever raised, and drops the calls into Python.
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    builder.getModulePassManager().run(module, builder)
    outside = [each.name for each in module.functions if each.is_declaration and not each.name.startswith("llvm.")]
    assert not outside, f"a kernel allocates or raises: it calls {outside}"
    return cast(bytes, machine.emit_object(module))
