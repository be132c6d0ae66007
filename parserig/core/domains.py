"""The domains that results are broken down by."""

import unicodedata
from collections.abc import Sequence

NO_DOMAIN = "(none)"


def group_domains(spelled: Sequence[str | None]) -> list[str]:
    """Each item's group, or no groups if none has a domain. "Tax" and " tax" are one, under the first spelling."""
    first: dict[str, str] = {"": NO_DOMAIN}
    groups = {}
    for each in dict.fromkeys(spelled):
        name = " ".join(unicodedata.normalize("NFKC", each or "").split())
        groups[each] = first.setdefault(name.casefold(), name)
    return [groups[each] for each in spelled] if len(first) > 1 else []
