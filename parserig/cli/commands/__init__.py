"""One module per command, holding a function of its own name that hands its options to the API."""

import pkgutil
from importlib import import_module
from typing import Any

import click

from parserig import __version__


class Commands(click.Group):
    """A package's modules as commands. Each loads only when it is called or listed."""

    def __init__(self, *args: Any, package: str, **options: Any) -> None:
        super().__init__(*args, **options)
        self._package = package

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(import_module(self._package).__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        known = self.list_commands(ctx)
        if cmd_name not in known:
            if ctx.resilient_parsing:
                return None
            raise click.NoSuchCommand(cmd_name, possibilities=known, ctx=ctx)
        command: click.Command = pkgutil.resolve_name(f"{self._package}.{cmd_name}:{cmd_name}")
        return command


@click.group(
    cls=Commands, package=__name__, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, message="parserig %(version)s")
def parserig() -> None:
    """Find out which document parser to trust. Start with `parserig demo`."""
