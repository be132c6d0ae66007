"""Endpoints as users name them."""

import re
from urllib.parse import urlsplit

from parserig.core.errors import InputError

AT_URL = re.compile(r"(?P<model>.+?)@(?P<url>https?://.+)", re.IGNORECASE)
# Hosted services limit the rate, so an unknown server gets few requests at once.
ENDPOINT_CONCURRENCY = 8


def checked_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_plain = parts.hostname and parts.port != 0 and not (parts.username or parts.password or parts.query)
    except ValueError:
        is_plain = False
    if not is_plain or parts.scheme not in ("http", "https") or not url.isprintable():
        raise InputError(
            "an endpoint's URL must look like https://HOST[:PORT]/v1, with no key in it; "
            "name the key's variable with key_env in parserig.toml"
        )
    return url.rstrip("/")
