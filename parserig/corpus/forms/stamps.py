"""What is put on a page beside its fields: a rubber stamp, and the notice that all of it is invented."""

from dataclasses import dataclass
from datetime import date
from random import Random

import cv2
import numpy as np
import pymupdf
from PIL import Image

from parserig.corpus.forms.blank import ZOOM, BlankPage, Box
from parserig.corpus.forms.personas import day_ago
from parserig.corpus.forms.reading import grey_of

NOTICE = "Fictitious: every entry on this page is invented."
NOTICE_SIZE = (176, 15)
_STAMP_SIZE = (120, 58)
_WORDS = ("RECEIVED", "APPROVED", "ENTERED", "PROCESSED")
_COLOURS = ((190, 25, 35), (35, 50, 170), (110, 35, 140))
_STEP = 6


@dataclass(frozen=True)
class Stamp:
    word: str
    day: date
    box: Box

    @property
    def printed_day(self) -> str:
        return f"{self.day:%b %d %Y}".upper()


def _places(page: BlankPage, size: tuple[int, int], taken: list[Box]) -> list[tuple[int, Box]]:
    """Boxes of that size that touch nothing taken, each with the printed pixels under it. From the bottom up."""
    printed = cv2.integral((page.grey < 200).astype(np.uint8))
    closed = np.zeros(page.grey.shape, np.uint8)
    for box in [*taken, *(each.box for each in page.fields)]:
        closed[box.grown(5).pixels()] = 1
    x, y = np.meshgrid(
        np.arange(32, int(page.width) - size[0] - 12, _STEP), np.arange(int(page.height) - size[1] - 10, 8, -_STEP)
    )
    x0, y0, x1, y1 = (side.ravel() * ZOOM for side in (x, y, x + size[0], y + size[1]))
    under, touched = (
        sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0] for sums in (printed, cv2.integral(closed))
    )
    corners = (np.column_stack([x0, y0, x1, y1]) / ZOOM)[touched == 0].tolist()
    return [(count, Box(*box)) for count, box in zip(under[touched == 0].tolist(), corners, strict=True)]


def free_places(page: BlankPage) -> tuple[Box | None, list[Box]]:
    """For the notice, and for a stamp. A stamp may cover a little print, but never a field."""
    notice = next((box.grown(-3) for under, box in _places(page, NOTICE_SIZE, []) if not under), None)
    places = _places(page, _STAMP_SIZE, [notice] if notice else [])
    enough = min((under for under, _ in places), default=0) + 300
    return notice, [box for under, box in places if under <= enough]


def _die(word: str, day: str) -> Image.Image:
    with pymupdf.open() as pdf:
        page = pdf.new_page(width=108, height=42)
        page.draw_rect((2, 2, 106, 40), width=1.8, radius=0.15)
        for text, font, size, baseline in ((word, "hebo", 14, 19), (day, "cobo", 12, 33)):
            left = 54 - pymupdf.get_text_length(text, font, size) / 2
            page.insert_text((left, baseline), text, fontname=font, fontsize=size)
        return Image.fromarray(255 - grey_of(page, 4))


def put_stamp(page: pymupdf.Page, box: Box, rng: Random) -> Stamp:
    stamp = Stamp(rng.choice(_WORDS), day_ago(rng, -0.25, -0.02), box)
    die = _die(stamp.word, stamp.printed_day).rotate(rng.uniform(-8, 8), Image.Resampling.BILINEAR, expand=True)
    grain = np.random.default_rng(rng.getrandbits(64)).uniform(0.55, 0.95, (die.height // 5, die.width // 5))
    cover = (np.asarray(die) * cv2.resize(grain, die.size)).astype(np.uint8)
    ink = np.broadcast_to(np.array(rng.choice(_COLOURS), np.uint8), (*cover.shape, 3))
    page.insert_image(box, stream=cv2.imencode(".png", np.dstack([ink[..., ::-1], cover]))[1].tobytes())
    return stamp
