"""A maker's prompt from a package whose dependencies can't be installed beside the rig's."""

import sys

from parserig.serving.recipe import Imported
from parserig.serving.workers.environments import Environment


class Fetched(Imported, frozen=True):
    """On first use the package alone goes into an environment of its own."""

    @property
    def environment(self) -> Environment:
        return Environment("prompt", ("--no-deps", self.package))

    def text(self) -> str:
        packages = str(next(self.environment.make().parent.glob("lib/*/site-packages")))
        sys.path.insert(0, packages)
        try:
            return super().text()
        finally:
            sys.path.remove(packages)
