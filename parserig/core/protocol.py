"""The two scoring protocols."""

from enum import StrEnum

from parserig.core.errors import InputError, suggest


class Protocol(StrEnum):
    PARSERIG = "parserig"
    REALDOCBENCH = "realdocbench"

    @classmethod
    def named(cls, name: str) -> "Protocol":
        try:
            return cls(name)
        except ValueError:
            raise InputError(f"unknown protocol {name!r}; {suggest(name, map(str, cls))}") from None
