"""What every truth format reduces to, and the checks that they share."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from parserig.core.errors import MOST_PROBLEMS_SHOWN, InputError, counted, raise_problems, some_of
from parserig.core.keys import content_key
from parserig.core.parses import CLASSES
from parserig.layout.boxes import Boxes, Id, Truth, Units, has_area, is_numeric
from parserig.layout.formats.columns import lookup, spellings
from parserig.layout.formats.frames import Declared
from parserig.layout.image_places import ImagePlaces
from parserig.layout.labels import LABEL_MAP, UNKNOWN, Taxonomy, class_of, plain_label


@dataclass
class TruthFile:
    """A truth as its file has it. The box columns have a row per record, in file order."""

    source: Path
    data_hash: str
    ids: list[Id]
    sizes: NDArray[np.float64]
    file_names: list[str]
    domains: list[str | None]
    images: ImagePlaces
    # Each page's label names by category id. Pages may share one mapping.
    categories: list[Mapping[Id, str]]
    pages: NDArray[np.int64]
    xywh: NDArray[np.float64]
    # Indexes into `label_names`, or -1 for a record that is not truth.
    labels: NDArray[np.int64]
    label_names: list[str]
    roles: NDArray[np.int8]
    # `file:line: record` for some rows. It may read the file again, so it is only for errors.
    places: Callable[[Sequence[int]], list[str]]
    # The format's own meaning of its label names.
    label_map: Mapping[str, str] = field(default_factory=dict)
    has_all_classes: bool = False
    # Further ids by which predictions may name the pages.
    other_ids: list[Id] = field(default_factory=list)
    # Pages that the file lists and that are not scored.
    skipped_ids: list[Id] = field(default_factory=list)
    units: Units = "pixels"

    def problems(self, wrong: NDArray[np.bool_], describe: Callable[[int], str]) -> list[str]:
        rows = np.flatnonzero(wrong).tolist()
        shown = rows[:MOST_PROBLEMS_SHOWN]
        # Problems past the first few are only counted.
        hidden = [""] * (len(rows) - len(shown))
        return [f"{place}: {describe(row)}" for row, place in zip(shown, self.places(shown), strict=True)] + hidden


def _page_lookup(file: TruthFile) -> dict[Id, int]:
    page_of = lookup((page_id, page) for page, page_id in enumerate(file.ids))
    if len(set(page_of.values())) < len(file.ids):
        repeated = [page_id for page, page_id in enumerate(file.ids) if page_of[page_id] != page]
        raise InputError(f"{file.source}: more than one page has the id {some_of(repeated)}; give each its own")
    skipped = lookup((page_id, len(file.ids)) for page_id in file.skipped_ids)
    stems = [PurePosixPath(name).stem for name in file.file_names] if file.ids == file.file_names else []
    for aliases in (file.other_ids, stems, file.file_names):
        uses = Counter(aliases)
        for page, alias in enumerate(aliases):
            for spelling in spellings(alias) if uses[alias] == 1 else ():
                page_of.setdefault(spelling, page)
    return skipped | page_of


def _class_lookups(file: TruthFile, label_map: Mapping[str, str]) -> list[dict[Id, int]]:
    """A prediction may give a class's name in place of an id."""
    by_name = {name: class_of(name, label_map) for name in (*LABEL_MAP, *label_map, *file.label_names)}
    shared = {
        id(names): lookup([*by_name.items(), *((key, class_of(name, label_map)) for key, name in names.items())])
        for names in {id(names): names for names in file.categories}.values()
    }
    return [shared[id(names)] for names in file.categories]


def _label_map(file: TruthFile, user_map: Mapping[str, str]) -> dict[str, str]:
    """A name in the user's map that misses its label by a letter would leave that label as it was, unseen."""
    wanted = {plain_label(name): label for name, label in user_map.items() if name not in file.label_names}
    respelled = {name: wanted[plain_label(name)] for name in file.label_names if plain_label(name) in wanted}
    label_map = {**file.label_map, **respelled, **user_map}
    unmapped = {plain_label(name): name for name in file.label_names if name not in respelled and name not in user_map}
    raise_problems(
        [
            f"label map: {file.source} has no label {name!r}; did you mean {unmapped[nearest]!r}? If not, map that too"
            for name in sorted(wanted.keys() - map(plain_label, respelled) - LABEL_MAP.keys())
            for nearest in get_close_matches(name, unmapped, n=1, cutoff=0.8)
            if class_of(unmapped[nearest], label_map) != class_of(name, wanted)
        ]
    )
    return label_map


def assemble(file: TruthFile, user_map: Mapping[str, str], declared: Declared) -> Truth:
    if not file.ids:
        raise InputError(f"{file.source}:1: no pages; list at least one image")
    label_map = _label_map(file, user_map)
    labels = np.array([*(class_of(name, label_map) for name in file.label_names), -1], np.int8)[file.labels]
    first_of_its_name = np.zeros(len(labels), bool)
    if (labels == UNKNOWN).any():
        first_of_its_name[np.unique(file.labels, return_index=True)[1]] = True
    numeric = is_numeric(file.xywh)
    sizeless = [file.ids[page] for page in np.flatnonzero(~((file.sizes > 0) & np.isfinite(file.sizes)).all(axis=1))]
    raise_problems(
        [f"{file.source}: image {page_id!r} has no size; give its width and height" for page_id in sizeless]
        + file.problems(
            (labels == UNKNOWN) & first_of_its_name,
            lambda row: (
                f"the label {file.label_names[file.labels[row]]!r} is unknown "
                f"({counted(int((file.labels == file.labels[row]).sum()), 'box')}); rename it, or use --label-map "
                f"to map it to one of {', '.join(CLASSES)} or drop"
            ),
        )
        + file.problems(~numeric & (labels >= 0), lambda _: "the box is not four finite numbers; correct or remove it")
    )
    scored = labels >= 0
    xywh = file.xywh
    xywh[scored] = declared.in_page_frame(xywh[scored], file.sizes[file.pages[scored]], file.source)
    empty = file.problems(
        ~has_area(xywh) & (labels >= 0),
        lambda row: f"the box {xywh[row].tolist()} has no area (x, y, width, height); correct or remove it",
    )
    return Truth(
        source=file.source,
        data_hash=content_key(file.data_hash, declared.box_format, declared.frame),
        ids=file.ids,
        sizes=file.sizes,
        boxes=Boxes.by_page(len(file.ids), file.pages, xywh, labels, file.roles, source=file.source),
        taxonomy=Taxonomy.of(file.label_names, label_map, file.has_all_classes),
        images=file.images,
        domains=file.domains,
        page_of=_page_lookup(file),
        categories=_class_lookups(file, label_map),
        empty_boxes=empty,
        units=file.units,
    )
