"""Which keys of a [recipes] table go together. One that would be ignored is refused."""

import msgspec

from parserig.core.errors import InputError
from parserig.core.settings import RecipeSettings


def allow_only(own: RecipeSettings, kind: str, *keys: str) -> None:
    if stray := [key for key in msgspec.to_builtins(own) if key not in ("license", *keys)]:
        raise InputError(f"{stray[0]} has no meaning for {kind}; remove it")
