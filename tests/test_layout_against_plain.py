import random

import pytest

from parserig.core.parses import CLASSES
from tests.plain_scorer import our_page, released_page
from tests.support import score_pages

LABELS = ("text", "table", "figure")


def random_page(rng, grid):
    """True boxes, often stacked or overlapping, and predictions that jitter, cut, join and relabel them."""

    def box():
        return tuple(rng.randint(low, grid // 2) for low in (0, 0, 1, 1))

    truths, found = [], []
    for _ in range(rng.randint(0, 7)):
        label, (x, y, width, height) = rng.choice(LABELS), box()
        strips, top = [], y
        while top < y + height:
            size = rng.randint(1, max(1, height * 2 // 3))
            strips.append((label, (x + rng.randint(0, width // 8), top, width, size)))
            top += size + rng.randint(0, height // 8)
        whole = [(label, (x, y, width, height))]
        moved = [(rng.choice(LABELS), (x + rng.randint(0, width // 3), y, width, height + rng.randint(0, height)))]
        true_part, found_part = rng.choice([(whole, strips), (strips, whole), (whole, moved), (whole, moved + strips)])
        truths += true_part
        found += found_part + [(rng.choice(LABELS), box())] * rng.randint(0, 1)
    return rng.sample(truths, len(truths)), rng.sample(found, len(found))


def as_tuples(page_counts):
    return tuple(map(tuple, page_counts.tolist()))


@pytest.mark.parametrize("grid", [12, 60, 1000])
def test_released_protocol_agrees_even_on_ties(grid):
    rng = random.Random(grid)
    pages = [random_page(rng, grid) for _ in range(150)]
    result = score_pages(*zip(*pages, strict=True), "realdocbench", (grid * 4, grid))
    assert result.adjusted.tp > result.strict.tp > 0
    for index, page in enumerate(pages):
        assert as_tuples(result.page_counts[index]) == released_page(*page, (grid * 4, grid))
        for label in LABELS:
            alone = [[box for box in boxes if box[0] == label] for boxes in page]
            assert as_tuples(result.class_counts[index, :, CLASSES.index(label)]) == released_page(
                *alone, (grid * 4, grid)
            )


def test_our_protocol_agrees():
    rng = random.Random(0)
    pages = [random_page(rng, 1_000_000) for _ in range(400)]
    result = score_pages(*zip(*pages, strict=True))
    assert result.adjusted.tp > result.strict.tp > 0
    assert list(map(as_tuples, result.page_counts)) == [our_page(*page) for page in pages]
