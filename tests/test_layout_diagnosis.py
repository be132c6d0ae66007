import json
import os
from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from parserig import api
from parserig.layout import read_predictions, read_truth, score, scoring
from tests.support import VECTORS, coco_boxes, coco_truth, run, run_json, write

FILES = VECTORS / "layout_gt.json", VECTORS / "layout_pred.json"


def test_each_box_has_a_verdict_and_each_kind_of_error_a_count():
    truths = [[0, 0, 90, 90], [100, 0, 90, 90], [200, 0, 90, 30], [200, 35, 90, 55], [300, 0, 90, 90], [400, 0, 90, 90]]
    found = [
        [0, 0, 90, 90],
        [1, 1, 90, 90],
        [100, 0, 90, 30],
        [100, 30, 90, 60],
        [200, 0, 90, 90],
        ("table", [300, 0, 90, 90]),
        [600, 0, 90, 90],
    ]
    write("gt.json", coco_truth([[truths[0]], truths]))
    write("p.json", coco_boxes([[truths[0]], found]))
    row = run_json("layout", "gt.json", "p.json", "--details")["parsers"]["p"]
    page = row["details"][1]
    assert [(each["verdict"], each["strict_match"], each["matches"]) for each in page["truth"]] == [
        ("matched", 0, [0]),
        ("split", 3, [2, 3]),
        ("merged", None, [4]),
        ("merged", 4, [4]),
        ("wrong_class", 5, [5]),
        ("missed", None, []),
    ]
    assert [(each["verdict"], each["matches"]) for each in page["predictions"]] == [
        ("matched", [0]),
        ("duplicate", [0]),
        ("split", [1]),
        ("split", [1]),
        ("merged", [2, 3]),
        ("wrong_class", [4]),
        ("stray", []),
    ]
    assert row["errors"] == dict.fromkeys(("splits", "merges", "misses", "strays", "duplicates", "wrong_classes"), 1)
    assert row["worst_pages"] == [{"image_id": 2, "strict": [3, 4, 3], "adjusted": [4, 3, 2]}]
    shown = run("layout", "gt.json", "p.json", "--diagnose").stdout
    assert all(title in shown for title in ("Errors", "Confusion of p", "Worst pages", "F1 by IoU gate"))
    assert "mAP" not in shown


def test_the_sweep_moves_the_gate():
    write("gt.json", coco_truth([[[0, 0, 100, 100]]]))
    row = api.layout("gt.json", write("p.json", coco_boxes([[[0, 0, 100, 70]]])), diagnose=True).parsers["p"]
    assert {each.gate: each.strict for each in row.gate_sweep} == {
        0.3: 1,
        0.4: 1,
        0.5: 1,
        0.6: 1,
        0.7: 1,
        0.8: 0,
        0.9: 0,
    }


def test_map_agrees_with_pycocotools():
    truth = json.loads(FILES[0].read_text())
    for index, each in enumerate(truth["annotations"]):
        each |= {"area": each["bbox"][2] * each["bbox"][3], "iscrowd": int(index % 50 == 0)}
    reference = COCO(write("gt.json", truth | {"info": {}}))
    evaluation = COCOeval(reference, reference.loadRes(str(FILES[1])), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    ours = api.layout("gt.json", FILES[1], diagnose=True).parsers["layout_pred"].average_precision
    assert [ours.map, ours.map_50, ours.map_75] == pytest.approx(evaluation.stats[:3], abs=1e-9)


def test_domains_are_scored_apart():
    box = [0, 0, 50, 50]
    truth = coco_truth([[box]] * 9)
    for index, image in enumerate(truth["images"][:8]):
        image["domain"] = "clean" if index < 4 else "mixed"
    row = api.layout(write("gt.json", truth), write("p.json", coco_boxes([[box]] * 6))).parsers["p"]
    assert {name: (each.pages, each.adjusted) for name, each in row.by_domain.items()} == {
        "(none)": (1, 0),
        "clean": (4, 1),
        "mixed": (4, pytest.approx(2 / 3)),
    }
    assert row.by_domain["clean"].adjusted_ci == (0.025 ** (1 / 4), 1)
    assert row.by_domain["mixed"].adjusted_ci[0] < 0.5


@pytest.mark.parametrize("protocol", ["parserig", "realdocbench"])
def test_threads_change_nothing(monkeypatch, protocol):
    truth = read_truth(FILES[0])
    found = read_predictions(FILES[1], truth)
    alone = score(truth, found, protocol)
    monkeypatch.setattr(scoring, "BOXES_PER_THREAD", 1)
    monkeypatch.setattr(scoring, "usable_cores", lambda: 7)
    together = score(truth, found, protocol)
    assert np.array_equal(alone.class_counts, together.class_counts)
    assert np.array_equal(alone.truth.links, together.truth.links)


@pytest.mark.slow
def test_a_damaged_matcher_is_compiled_again():
    environment = os.environ | {"XDG_CACHE_HOME": str(Path("cache").absolute())}
    first = run("layout", *FILES, env=environment).stdout
    (matcher,) = Path("cache/parserig").iterdir()
    whole = matcher.stat().st_size
    matcher.write_bytes(matcher.read_bytes()[: whole // 2])
    assert run("layout", *FILES, env=environment).stdout == first
    assert matcher.stat().st_size > whole // 2
