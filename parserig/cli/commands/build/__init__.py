"""`parserig build`: one module per kind of suite."""

import click

from parserig.cli.commands import Commands


@click.group(cls=Commands, package=__name__)
def build() -> None:
    """Make a suite from your own documents."""
