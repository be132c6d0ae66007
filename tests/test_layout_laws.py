"""The laws of the `parserig` protocol."""

from itertools import accumulate

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.support import counts, score_pages

LABELS = st.sampled_from(["text", "table", "figure"])
# A coarse grid makes exact ties and exact thresholds common.
BOXES = st.tuples(LABELS, st.tuples(st.integers(0, 8), st.integers(0, 8), st.integers(1, 6), st.integers(1, 6)))
PAGE = st.lists(BOXES, max_size=12)
PAGE_PAIRS = st.lists(st.tuples(PAGE, PAGE), min_size=1, max_size=3)


@st.composite
def strips(draw):
    """A box, and strips that it is cut into, touching or with line gaps."""
    length = draw(st.integers(100, 600))
    gap = draw(st.sampled_from([0, 0, 2, 4]))
    shares = st.sampled_from([[60, 40], [40, 60], [90, 10], [10, 90]])
    even = st.tuples(st.integers(5, 40), st.integers(2, 30)).map(lambda cut: [cut[0]] * cut[1])
    sizes = draw(shares | even | st.lists(st.integers(5, 90), min_size=2, max_size=10))
    starts = list(accumulate((size + gap for size in sizes), initial=50))
    boxes = [
        [30, 50, length, starts[-1] - gap - 50],
        *([30, top, length, size] for top, size in zip(starts, sizes, strict=False)),
    ]
    if draw(st.booleans()):
        boxes = [[y, x, height, width] for x, y, width, height in boxes]
    return boxes[0], boxes[1:]


def scored(pairs, **options):
    return score_pages([truths for truths, _ in pairs], [found for _, found in pairs], **options)


@given(PAGE_PAIRS, st.randoms(use_true_random=False), st.sampled_from([0.1, 1 / 3, 7, 123.456]))
def test_order_and_scale_change_nothing(pairs, random, scale):
    def moved(boxes):
        return [(label, [value * scale for value in box]) for label, box in random.sample(boxes, len(boxes))]

    before = scored(pairs)
    after = scored([(moved(truths), moved(found)) for truths, found in pairs[::-1]], size=(1000 * scale,) * 2)
    assert np.array_equal(before.class_counts, after.class_counts[::-1])


@given(st.lists(BOXES, min_size=1, max_size=12))
def test_perfect_scores_one_and_the_wrong_class_zero(boxes):
    perfect = scored([(boxes, boxes)])
    wrong = scored([(boxes, [("header", box) for _, box in boxes])])
    assert (perfect.strict.f1, perfect.adjusted.f1, wrong.strict.f1, wrong.adjusted.f1) == (1, 1, 0, 0)


@given(PAGE_PAIRS)
def test_adjusted_is_never_below_strict_and_recall_counts_true_boxes(pairs):
    result = scored(pairs)
    assert result.adjusted.f1 >= result.strict.f1
    for f1 in (result.strict, result.adjusted):
        assert f1.tp + f1.fn == sum(len(truths) for truths, _ in pairs)
    assert np.array_equal(result.class_counts.sum(axis=2), result.page_counts)


@given(strips())
def test_splits_and_merges_score_one(cut):
    whole, pieces = cut
    assert counts(score_pages([[whole]], [pieces]).adjusted) == (1, 0, 0)
    assert counts(score_pages([pieces], [[whole]]).adjusted) == (len(pieces), 0, 0)


@given(strips(), st.integers(0, 100))
def test_a_duplicate_is_a_false_positive(cut, choice):
    whole, pieces = cut
    assert counts(score_pages([[whole]], [[whole, whole]]).adjusted) == (1, 1, 0)
    assert counts(score_pages([[whole]], [[*pieces, pieces[choice % len(pieces)]]]).adjusted) == (1, 1, 0)
    assert counts(score_pages([[whole]], [[whole, *pieces]]).adjusted) == (1, len(pieces), 0)
    assert counts(score_pages([pieces], [[whole, *pieces]]).adjusted) == (len(pieces), 1, 0)
    if sorted(piece[2] * piece[3] for piece in pieces)[-2] * 2 < whole[2] * whole[3]:
        assert counts(score_pages([pieces], [[whole, whole]]).adjusted) == (len(pieces), 1, 0)


@given(st.integers(100, 900), st.integers(100, 900), st.integers(1, 8))
def test_slivers_around_a_box_earn_nothing(width, height, thin):
    frame = [
        [0, 0, width, thin],
        [0, height - thin, width, thin],
        [0, 0, thin, height],
        [width - thin, 0, thin, height],
    ]
    assert counts(score_pages([[[0, 0, width, height]]], [frame]).adjusted) == (0, 4, 1)


@given(st.integers(10, 100), st.integers(10, 300), st.floats(1.1, 5))
def test_boxes_far_apart_are_not_joined(height, width, distance):
    pieces = [[0, 0, width, height], [0, height * (1 + distance), width, height]]
    whole = [0, 0, width, height * (2 + distance)]
    assert counts(score_pages([[whole]], [pieces]).adjusted) == (0, 2, 1)
    assert counts(score_pages([pieces], [[whole]]).adjusted) == (0, 1, 2)


@given(st.integers(30, 100), st.integers(2, 10))
def test_classes_are_not_joined_and_a_merge_swallows_no_other(height, between):
    top, bottom = [0, 0, 400, height], [0, height + between, 400, height]
    whole = [0, 0, 400, 2 * height + between]
    assert counts(score_pages([[whole]], [[top, ("table", bottom)]]).adjusted) == (0, 2, 1)
    assert counts(score_pages([[top, bottom]], [[whole]]).adjusted) == (2, 0, 0)
    assert counts(score_pages([[top, ("figure", [0, height, 400, between]), bottom]], [[whole]]).adjusted) == (0, 1, 3)


@given(PAGE, PAGE)
def test_a_page_without_predictions_is_all_missed(first, second):
    result = scored([(first, first), (second, [])])
    assert counts(result.strict) == counts(result.adjusted) == (len(first), 0, len(second))
