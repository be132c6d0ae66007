"""`parserig head`."""

from contextlib import suppress
from typing import Any

import click

from parserig import api
from parserig.cli import options
from parserig.core.errors import counted


@click.command()
@click.option("--gpus", type=click.IntRange(min=0), metavar="N", help="GPUs that Ray may hand out.  [default: all]")
@click.option("--cpus", type=options.COUNT, metavar="N", help="Cores that Ray may hand out.  [default: all]")
def head(**given: Any) -> None:
    """Run a Ray head here, for `ray job submit eval/qa.py`.

    It listens on loopback only, makes no outside call, and runs until Ctrl-C.
    """
    with suppress(KeyboardInterrupt), api.head(**given) as ray:
        click.echo(
            f"Ray is ready, with {counted(ray.gpus, 'GPU')}. Dashboard: {ray.dashboard}\n"
            "In another terminal:\n"
            f"  export RAY_ADDRESS={ray.address}    # parserig's own commands then use it too\n"
            "  ray job submit eval/qa.py\n"
            "Ctrl-C stops it."
        )
        ray.wait()
