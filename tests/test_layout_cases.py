import json

import pytest

from tests.support import VECTORS, counts, run_json, score_pages

G = [0, 0, 100, 100]


def test_the_released_protocol_reproduces_the_vectors():
    expected = json.loads((VECTORS / "layout_expected.json").read_text())
    arguments = VECTORS / "layout_gt.json", VECTORS / "layout_pred.json", "--protocol", "realdocbench", "--details"
    row = run_json("layout", *arguments)["parsers"]["layout_pred"]
    assert [{key: page[key] for key in expected["pages"][0]} for page in row["details"]] == expected["pages"]
    for stage in ("strict", "adjusted"):
        per_class = expected[stage].pop("per_class")
        assert {key: row[stage][key] for key in expected[stage]} == pytest.approx(expected[stage], abs=1e-9)
        assert {
            name: {key: each[key] for key in ("tp", "fp", "fn")} for name, each in row[stage]["per_class"].items()
        } == per_class
        assert row[stage]["ci"][0] < row[stage]["f1"] < row[stage]["ci"][1]


@pytest.mark.parametrize(
    ("found", "strict", "adjusted"),
    [
        ([[0, 0, 100, 50]], (1, 0, 0), (1, 0, 0)),
        ([[0, 0, 100, 40], [0, 59, 100, 41]], (0, 2, 1), (1, 0, 0)),
        ([[0, 0, 100, 40], [0, 60, 100, 40]], (0, 2, 1), (0, 2, 1)),
        ([[0, 0, 50, 50], [50, 55, 50, 45]], (0, 2, 1), (1, 0, 0)),
        ([[0, 0, 50, 50], [51, 55, 49, 45]], (0, 2, 1), (0, 2, 1)),
        ([[0, 0, 100, 45], ("table", [0, 50, 100, 45])], (0, 2, 1), (0, 2, 1)),
        ([[10, 10, 0, 50]], (0, 1, 1), (0, 1, 1)),
        ([[0.9, 0.9, 100.9, 49.9]], (0, 1, 1), (0, 1, 1)),
    ],
)
def test_released_edge_cases(found, strict, adjusted):
    result = score_pages([[G]], [found], "realdocbench")
    assert (counts(result.strict), counts(result.adjusted)) == (strict, adjusted)


@pytest.mark.parametrize(("last", "adjusted"), [([0, 50, 100, 10], (0, 3, 1)), ([0, 50, 100, 30], (1, 1, 0))])
def test_released_hull_must_beat_every_single_candidate(last, adjusted):
    found = [("table", [0, 0, 100, 70]), [0, 0, 100, 48], last]
    result = score_pages([[G]], [found], "realdocbench")
    assert (counts(result.strict), counts(result.adjusted)) == ((0, 3, 1), adjusted)


L3_TRUTH = [[0, 0, 100, 90], [0, 90, 100, 90]]
L3_FOUND = [[0, 0, 100, 30], [0, 30, 100, 30], [0, 60, 100, 35], [0, 95, 100, 25], [0, 120, 100, 20]]
THIRDS = [[0, 0, 100, 30], [0, 30, 100, 30], [0, 60, 100, 30]]
LINES = [[0, 20 * line, 100, 18] for line in range(10)]
BELOW = [0, 200, 100, 100]


@pytest.mark.parametrize(
    ("truths", "found", "stage", "released", "ours"),
    [
        pytest.param(
            [G, ("table", BELOW)],
            [("figure", G), ("figure", BELOW)],
            "adjusted",
            (2, 0, 0),
            (0, 2, 2),
            id="class counts",
        ),
        pytest.param(
            [G, [0, 100, 100, 60]],
            [[0, 20, 100, 120], [0, 0, 100, 45]],
            "strict",
            (0, 2, 2),
            (1, 1, 1),
            id="gate first",
        ),
        pytest.param(L3_TRUTH, L3_FOUND, "adjusted", (2, 0, 0), (2, 0, 0), id="one order"),
        pytest.param(L3_TRUTH[::-1], L3_FOUND, "adjusted", (1, 2, 1), (2, 0, 0), id="the other order"),
        pytest.param([G], [[0, 0, 100, 60], [0, 60, 100, 40]], "adjusted", (1, 1, 0), (1, 0, 0), id="exact tiling"),
        pytest.param([G], [[0, 0, 100, 1], [0, 0, 1, 100]], "adjusted", (1, 0, 0), (0, 2, 1), id="slivers"),
        pytest.param([G], THIRDS[:2] * 10, "adjusted", (1, 0, 0), (1, 18, 0), id="duplicates"),
        pytest.param(
            [*LINES, ("table", [500, 0, 100, 100])], [[0, 0, 100, 198]], "adjusted", (1, 0, 1), (10, 0, 1), id="merge"
        ),
        pytest.param([G], [*THIRDS, [0, 95, 100, 300]], "adjusted", (0, 4, 1), (1, 1, 0), id="stray neighbour"),
    ],
)
def test_faults_of_the_released_scorer(truths, found, stage, released, ours):
    assert counts(getattr(score_pages([truths], [found], "realdocbench"), stage)) == released
    assert counts(getattr(score_pages([truths], [found]), stage)) == ours


def test_blank_paper_changes_only_the_released_verdict():
    found = [[[0, 0, 100, 35], [0, 65, 100, 35]]]
    sizes = (1000, 1000), (1000, 2000)
    assert [counts(score_pages([[G]], found, "realdocbench", size).adjusted) for size in sizes] == [
        (0, 2, 1),
        (1, 0, 0),
    ]
    assert [counts(score_pages([[G]], found, "parserig", size).adjusted) for size in sizes] == [(1, 0, 0)] * 2


def test_strays_of_a_class_that_the_truth_lacks_get_a_row():
    found = [[G, *(("table", [200, 150 * row, 100, 100]) for row in range(5))]]
    assert score_pages([[G]], found, "realdocbench").strict.macro_f1 == 1
    ours = score_pages([[G]], found).strict
    assert (ours.macro_f1, counts(ours.per_class["table"])) == (0.5, (0, 5, 0))


def test_most_pairs_come_before_least_cost():
    truths = [[0, 0, 100, 100], [0, 30, 100, 100]]
    assert counts(score_pages([truths], [[[0, 0, 100, 100], [0, 0, 100, 60]]]).strict) == (2, 0, 0)


def test_a_tie_goes_to_the_same_class():
    found = [("table", [0, 0, 100, 75]), [0, 50, 100, 50]]
    assert counts(score_pages([[G]], [found]).strict) == (1, 1, 0)


def test_pieces_recover_a_box_that_another_class_also_claims():
    assert counts(score_pages([[G]], [[*THIRDS, ("table", G)]]).adjusted) == (1, 1, 0)
