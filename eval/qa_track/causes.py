"""Why a field was missed."""

from parserig.core.parses import Block, Page, Parse
from parserig.core.suite import AnswerBox
from parserig.eval.qa_track.results import Cause, Outcome

# Of the smaller of the two: a field's box may be far wider than its value, and a block may hold many fields.
LEAST_OVERLAP = 0.3


def _covers(block: Block, box: AnswerBox, page: Page) -> bool:
    answer = [value * side for value, side in zip(box.bbox, (page.width, page.height) * 2, strict=True)]
    across, down = (
        min(block.bbox[axis + 2], answer[axis + 2]) - max(block.bbox[axis], answer[axis]) for axis in (0, 1)
    )
    smaller = min((x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in (block.bbox, answer))
    # A picture with no text is a region that the parser did not read.
    is_read = block.label != "figure" or bool(block.text.strip())
    return is_read and min(across, down) > 0 and across * down >= LEAST_OVERLAP * smaller


def cause_of(
    outcome: Outcome, found: bool | None, parse: Parse | None, box: AnswerBox | None, gives_boxes: bool
) -> Cause:
    """`found` is None where a search of the parse can't tell, as for a checkbox or a blank."""
    if parse is None:
        return "unknown"
    if outcome in ("parse_failed", "too_long"):
        return "parse_failed" if outcome == "parse_failed" else "too_long"
    if found:
        return "reader_missed"
    if box and box.page <= len(parse.pages):
        page = parse.pages[box.page - 1]
        if page.status == "failed":
            return "parse_failed"
        if gives_boxes and not any(_covers(block, box, page) for block in page.blocks):
            return "layout_lost"
    return "unknown" if found is None else "not_in_parse"
