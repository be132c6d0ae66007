"""Where a truth's page images may be."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from msgspec import Struct
from msgspec.structs import replace

from parserig.core.documents import missing_reason, stays_inside
from parserig.core.files import as_on_disk


class ImagePlaces(Struct, frozen=True):
    folders: list[str]
    # By page.
    names: list[str]
    suffixes: tuple[str, ...] = ("",)

    @classmethod
    def beside(cls, truth: Path, names: Sequence[str]) -> "ImagePlaces":
        """Images are beside the truth file or in images/. DocLayNet keeps them in ../PNG, DP-Bench in pdfs/.

        CVAT keeps them in ../images/SUBSET, and an export that is unpacked in a draft's folder finds the draft's.
        """
        folders = [".", "images", "pdfs", "../PNG", f"../images/{truth.stem.removeprefix('instances_')}", "../images"]
        if truth.parent.name == "annotations":
            folders.append("../../images")
        return cls([str(truth.absolute().parent / each) for each in folders], list(names))

    def only(self, pages: Sequence[int]) -> "ImagePlaces":
        return replace(self, names=[self.names[page] for page in pages])

    def find(self, page: int) -> Path | None:
        """The file that is there, or else the likeliest. None if the page has no name for one."""
        name = self.names[page].replace("\\", "/")
        # Labelling tools export paths of their own machine, of which only the file's name holds.
        own = PurePosixPath(name).name
        # Label Studio gives an address, or puts a hash before the name.
        unwrapped = re.sub(r"^(\?d=|[0-9a-f]{8}(__|-))+", "", PurePosixPath(unquote(name)).name)
        spelled = dict.fromkeys(each + end for each in (name, own, unwrapped) for end in self.suffixes)
        places = [(folder, each) for each in spelled if stays_inside(each) for folder in self.folders]
        present = (
            path for place in places if missing_reason(path := as_on_disk(Path(place[0]), place[1])) != "is missing"
        )
        return next(present, Path(*places[0])) if places else None
