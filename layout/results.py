"""The layout track's result. It is stored, so add fields with defaults and change none."""

from msgspec import UNSET, Struct, UnsetType

from parserig.core.bootstrap import Difference, Interval
from parserig.core.origin import Origin
from parserig.core.protocol import Protocol
from parserig.core.records import ParserIdentity
from parserig.core.trail import Trail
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


class BoxVerdict(Struct, gc=False):
    label: str
    # x, y, width, height, as scored.
    bbox: list[float]
    verdict: str
    # Places in the page's other list of boxes: its partner in the strict pass, and all that it ends up with.
    strict_match: int | None
    matches: list[int]


class PageDetail(Struct, gc=False):
    image_id: Id
    # tp, fp, fn
    strict: list[int]
    adjusted: list[int]
    truth: list[BoxVerdict] | UnsetType = UNSET
    predictions: list[BoxVerdict] | UnsetType = UNSET


class DomainF1(Struct):
    pages: int
    strict: float
    strict_ci: Interval
    adjusted: float
    adjusted_ci: Interval


class Errors(Struct):
    """Splits and misses count true boxes. The others count predicted boxes."""

    splits: int
    merges: int
    misses: int
    strays: int
    duplicates: int
    wrong_classes: int


class GateF1(Struct):
    gate: float
    strict: float
    adjusted: float


class AveragePrecision(Struct):
    map: float
    map_50: float
    map_75: float


class Source(Struct, omit_defaults=True):
    data_hash: str
    parser: ParserIdentity | None = None
    path: str | None = None


class Row(Struct, kw_only=True):
    source: Source
    strict: F1
    adjusted: F1
    # Strict F1 with class left aside.
    boxes_only: float = 0.0
    boxes_only_ci: Interval = (0.0, 1.0)
    # The shares of adjusted matches that needed a join.
    from_splits: float
    from_merges: float
    # Pages with no predicted box, whether or not the parser failed on them.
    empty_pages: int
    failed_pages: int
    page_errors: dict[str, str]
    bad_boxes: int
    unknown_labels: int
    off_page_boxes: int
    left_out_boxes: int
    unknown_image_ids: list[Id]
    # Strict pairs, as {true class: {predicted class: count}}.
    confusion: dict[str, dict[str, int]]
    errors: Errors
    worst_pages: list[PageDetail]
    by_domain: dict[str, DomainF1] = {}
    # Only when a diagnosis is asked for.
    gate_sweep: list[GateF1] = []
    average_precision: AveragePrecision | None = None
    details: list[PageDetail] | UnsetType = UNSET
    # Only in the store.
    trail: Trail | UnsetType = UNSET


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
    # Pages left out, at the user's wish, for lack of an image.
    skipped_pages: list[Id] = []
    # If false, the parsers that could not finish have no row, and the last note says why.
    complete: bool = True
    notes: list[str] = []
    # The rows that were asked for, and that the run did not finish.
    unfinished: list[str] = []
    # Of the ids of the pages that were scored.
    pages_hash: str = ""
