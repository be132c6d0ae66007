"""A folder for a server's compiled kernels that no other running server has, and that a later one finds again."""

import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count

import platformdirs
from filelock import FileLock, Timeout

from parserig.core.errors import InstrumentError

_VARIABLES = (
    "VLLM_CACHE_ROOT",
    "TRITON_CACHE_DIR",
    "TORCHINDUCTOR_CACHE_DIR",
    "FLASHINFER_WORKSPACE_BASE",
    # Where transformers copies a model's remote code before it imports it.
    "HF_MODULES_CACHE",
)


@contextmanager
def compile_cache() -> Iterator[dict[str, str]]:
    """The variables that point vLLM at it. Each host has its own, since a lock may not reach across hosts."""
    root = platformdirs.user_cache_path("parserig") / "compiled" / platform.node()
    with ExitStack() as held:
        for slot in count():
            try:
                (root / str(slot)).mkdir(parents=True, exist_ok=True)
                held.enter_context(FileLock(root / f"{slot}.lock", blocking=False, thread_local=False))
                break
            except Timeout:
                continue
            except OSError as error:
                raise InstrumentError(f"can't write {root}: {error.strerror}; set XDG_CACHE_HOME") from error
        yield {name: str(root / str(slot) / name.lower()) for name in _VARIABLES}
