"""A page whose text is known. A server that can't read it gets no real work."""

import io
import re
from functools import cache

from parserig.core.documents import Document
from parserig.core.files import write_atomically
from parserig.core.keys import digest
from parserig.core.parses import Page
from parserig.core.store import Store

SIZE = (1275, 1650)
TITLE = "Harbour Garden Notice"
LINES = (
    "The orchard gate opens every morning at seven.",
    "Please return borrowed ladders before sunset.",
    "Tickets for the winter lantern walk cost twelve coins.",
)
# Bounds the wait on a server that repeats itself for ever.
MAX_TOKENS = 1024
_LEAST_SHARE_READ = 0.8


@cache
def _png() -> bytes:
    from PIL import Image, ImageDraw

    image = Image.new("L", SIZE, "white")
    pen = ImageDraw.Draw(image)
    pen.text((130, 220), TITLE, "black", font_size=54)
    pen.text((130, 340), "\n".join(LINES), "black", font_size=32, spacing=18)
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def write_canary(store: Store) -> Document:
    sha256 = digest(_png())
    path = store.absolute / "images" / f"known-{sha256[:16]}.png"
    write_atomically(path, _png())
    return Document(path, sha256)


def misreading(page: Page) -> str | None:
    expected, found = (set(re.findall(r"[a-z]+", text.lower())) for text in (" ".join((TITLE, *LINES)), page.markdown))
    if page.status == "ok" and len(expected & found) >= _LEAST_SHARE_READ * len(expected):
        return None
    return f"misread a known page as {page.markdown[:200]!r}" + (f" ({page.error})" if page.error else "")
