"""The layout track's result. It is stored, so add fields with defaults and change none."""

from msgspec import UNSET, Struct, UnsetType

from parserig.core.bootstrap import Difference, Interval
from parserig.core.origin import Origin
from parserig.core.protocol import Protocol
from parserig.core.records import ParserIdentity
from parserig.layout.boxes import Id


class ClassF1(Struct):
    tp: int
    fp: int
    fn: int
    f1: float
    ci: Interval | None = None


class F1(Struct):
    tp: int
    fp: int
    fn: int
    precision: float
    recall: float
    f1: float
    macro_f1: float
    per_class: dict[str, ClassF1]
    # Commands fill these in; `score` does not resample.
    ci: Interval | None = None
    macro_ci: Interval | None = None


class PageDetail(Struct, gc=False):
    image_id: Id
    # tp, fp, fn
    strict: list[int]
    adjusted: list[int]


class Source(Struct, omit_defaults=True):
    data_hash: str
    parser: ParserIdentity | None = None
    path: str | None = None


class Row(Struct):
    source: Source
    strict: F1
    adjusted: F1
    # Strict F1 with class left aside.
    boxes_only: float
    boxes_only_ci: Interval
    # The shares of adjusted matches that needed a join.
    from_splits: float
    from_merges: float
    # Pages with no predicted box, whether or not the parser failed on them.
    empty_pages: int
    failed_pages: int
    page_errors: dict[str, str]
    bad_boxes: int
    unknown_labels: int
    left_out_boxes: int
    unknown_image_ids: list[Id]
    # Strict pairs, as {true class: {predicted class: count}}.
    confusion: dict[str, dict[str, int]]
    details: list[PageDetail] | UnsetType = UNSET


class TruthFacts(Struct):
    path: str
    data_hash: str
    boxes: int
    # The truth's labels to classes, and the nine classes to those it has. None is left out.
    label_map: dict[str, str]
    class_map: dict[str, str | None]


class LayoutResult(Struct):
    protocol: Protocol
    pages: int
    truth: TruthFacts
    origin: Origin
    parsers: dict[str, Row]
    differences: list[Difference] = []
    notes: list[str] = []
