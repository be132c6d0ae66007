"""Getting a model's weights and vLLM while other work has the GPUs."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from parserig.core.errors import RigError
from parserig.core.progress import say
from parserig.core.store import Store
from parserig.serving.recipe import Serving
from parserig.serving.vllm.downloads import of_server
from parserig.serving.workers.processes import Guarded, users_environment


@contextmanager
def prefetched(serving: Serving | None, store: Store) -> Iterator[None]:
    """In a process of its own, which unlike a thread can be stopped. What it fails at is tried again when needed."""
    if not serving or all(each.is_here() or each.is_optional for each in of_server(serving, store)):
        yield
        return
    command = [sys.executable, "-P", "-m", __name__, msgspec.json.encode(_without_secrets(serving)).decode()]
    process = Guarded([*command, str(store.absolute)], users_environment(), store.absolute / "logs/prefetch.log")
    say(f"Fetching {serving.model} meanwhile. The log is {process.log}")
    try:
        yield
        if process.status() is None:
            say(f"Waiting for {serving.model} to be fetched.")
        while process.status() is None:
            time.sleep(0.2)
    finally:
        process.stop()


def _without_secrets(serving: Serving) -> Serving:
    """Anyone can read a command line, and the user's flags and variables may hold keys."""
    return msgspec.structs.replace(serving, flags=(), tuning=(), environment={})


if __name__ == "__main__":
    try:
        for download in of_server(msgspec.json.decode(sys.argv[1], type=Serving), store := Store(Path(sys.argv[2]))):
            print(f"{download.name}: {download.get(store)}", flush=True)
    except RigError as error:
        sys.exit(f"error: {error}")
