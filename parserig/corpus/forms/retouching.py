"""Handwriting from an image-editing endpoint. A value is taken from it only if it reads back as the gold."""

import io
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pymupdf
from PIL import Image, ImageOps

from parserig.core.errors import InputError, InstrumentError
from parserig.core.files import read_bytes, write_atomically
from parserig.core.keys import content_key
from parserig.core.progress import progress_bar
from parserig.core.render import Pixels
from parserig.core.settings import Settings
from parserig.corpus.forms.blank import Field, hull
from parserig.corpus.forms.copies import CLEAN_DPI, Copy, colour_of
from parserig.corpus.forms.vision import Vision
from parserig.serving.chat.connection import ImageConnection
from parserig.serving.chat.request import as_data
from parserig.serving.chat.urls import AT_URL, ENDPOINT_CONCURRENCY, checked_url
from parserig.serving.cluster.jobs import TransientError

DRAWN, MISREAD, ALTERED = "drawn by the image model", "not read back as written", "on a page that came back altered"
_SECONDS = 600
# The share of the print outside the mask that must still be there, in place.
_LEAST_PRINT_KEPT = 0.9
_PROMPT = """\
Redraw each entry in the masked areas of this form as natural ballpoint handwriting by one person. Keep every letter, \
digit and sign of each entry, and keep it in its place. Change nothing else. The entries are:
"""

Place = tuple[slice, slice]


@dataclass
class _Edit:
    image: Path
    mask: Path
    prompt: str
    # The page within the image, which is padded to a size that such endpoints take.
    page_size: tuple[int, int]
    size: tuple[int, int]
    reply: Path
    blank: Pixels
    entries: dict[Field, tuple[Place, str]]
    confirmed: list[Place] = field(default_factory=list)

    def returned(self) -> Pixels | None:
        try:
            image = Image.open(self.reply, formats=["PNG", "JPEG", "WEBP"]).convert("RGB").resize(self.size)
        except OSError:
            return None
        height, width, _ = self.blank.shape
        return np.asarray(image.crop((0, 0, *self.page_size)).resize((width, height), Image.Resampling.BICUBIC))


def _png(image: Image.Image) -> bytes:
    image.save(buffer := io.BytesIO(), "PNG", compress_level=1)
    return buffer.getvalue()


def _keeps_the_print(edit: _Edit, returned: Pixels) -> bool:
    printed = edit.blank.min(axis=2) < 100
    for place, _ in edit.entries.values():
        printed[place] = False
    return bool((returned.min(axis=2)[printed] < 200).sum() >= _LEAST_PRINT_KEPT * printed.sum())


class Retoucher:
    def __init__(self, name: str, vision: Vision, settings: Settings) -> None:
        if not (named := AT_URL.fullmatch(name)):
            raise InputError("name the image model as MODEL@http(s)://HOST/v1")
        self._model, self._url, self._vision = named["model"], checked_url(named["url"]), vision
        self._endpoint = settings.for_endpoint(self._url)
        self._concurrency = settings.concurrency or ENDPOINT_CONCURRENCY
        self._connection = ImageConnection(self._url, self._endpoint, self._concurrency, _SECONDS)
        self._edits: dict[tuple[str, int], _Edit] = {}
        self._blanks: dict[tuple[str, int], Pixels] = {}
        self.outcomes: dict[str, Counter[str]] = {}

    def _plan(self, copy: Copy, index: int, pixels: Pixels) -> _Edit:
        if (copy.form.name, index) not in self._blanks:
            self._blanks[copy.form.name, index] = colour_of(pymupdf.open(stream=copy.form.pdf)[index])
        entries = {
            each: (hull([each.box, copy.box_of(each)]).pixels(CLEAN_DPI / 72), copy.entries[each].text)
            for each in copy.form.pages[index].fields
            if copy.entries[each].lines
        }
        opaque = np.full(pixels.shape[:2], 255, np.uint8)
        for place, _ in entries.values():
            opaque[place] = 0
        size = (1024, 1536) if pixels.shape[0] >= pixels.shape[1] else (1536, 1024)
        page = ImageOps.contain(Image.fromarray(pixels), size, Image.Resampling.LANCZOS)
        image, mask = Image.new("RGB", size, "white"), Image.new("RGBA", size, "black")
        image.paste(page)
        mask.putalpha(ImageOps.pad(Image.fromarray(opaque), size, Image.Resampling.NEAREST, 255, (0, 0)))
        files = self._vision.kept(_png(image)), self._vision.kept(_png(mask))
        prompt = _PROMPT + as_data("\n".join(text for _, text in entries.values()))
        asked = self._endpoint.revision, self._endpoint.body, self._endpoint.omit, prompt, [each.name for each in files]
        reply = self._vision.store.image_path(content_key(self._model, self._url, *asked))
        return _Edit(*files, prompt, page.size, size, reply, self._blanks[copy.form.name, index], entries)

    def _send(self, edit: _Edit) -> None:
        returned = self._connection.edit(read_bytes(edit.image), read_bytes(edit.mask), edit.prompt, edit.size)
        write_atomically(edit.reply, returned)

    def _fetch(self, edits: list[_Edit]) -> None:
        with ThreadPoolExecutor(self._concurrency) as pool, progress_bar("handwriting", len(edits), "page") as bar:
            try:
                self._connection.choose_model(self._model)
                for _ in pool.map(self._send, edits):
                    bar.update()
            except BaseException as error:
                self._connection.close()
                if isinstance(error, TransientError):
                    raise InstrumentError(str(error)) from error
                raise

    def prepare(self, step: str, copies: Iterable[tuple[Copy, pymupdf.Document]]) -> None:
        """Replies are kept in the store, so a second run pays for none again."""
        self._edits = {}
        for copy, pdf in copies:
            self.outcomes[copy.name] = Counter()
            for index, page in enumerate(copy.form.pages):
                if any(copy.entries[each].lines for each in page.fields):
                    self._edits[copy.name, index] = self._plan(copy, index, colour_of(pdf[index]))
        if missing := [edit for edit in self._edits.values() if not edit.reply.exists()]:
            self._fetch(missing)
        crops = []
        for (name, _), edit in self._edits.items():
            returned = edit.returned()
            if returned is None or not _keeps_the_print(edit, returned):
                self.outcomes[name][ALTERED] += len(edit.entries)
                continue
            for place, text in edit.entries.values():
                crops.append((name, edit, place, text, self._vision.kept_pixels(returned[place])))
        readings = self._vision.read_back(step, [crop for *_, crop in crops])
        for (name, edit, place, text, _), reading in zip(crops, readings, strict=True):
            is_right = isinstance(reading, str) and "".join(reading.split()) == "".join(text.split())
            edit.confirmed += [place] * is_right
            self.outcomes[name][DRAWN if is_right else MISREAD] += 1

    def __call__(self, copy: Copy, index: int, pixels: Pixels) -> Pixels:
        """Only confirmed values are taken, and the blank's own print is laid over them."""
        edit = self._edits.get((copy.name, index))
        if not (edit and edit.confirmed) or (returned := edit.returned()) is None:
            return pixels
        pixels = pixels.copy()
        for each, (place, _) in edit.entries.items():
            if place in edit.confirmed:
                pixels[place] = np.minimum(returned[place], edit.blank[place])
                copy.marks[each] = [*copy.marks[each], each.box]
        return pixels
