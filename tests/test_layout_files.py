import json
from pathlib import Path

import msgspec
import pytest

from parserig import api
from parserig.layout import read_predictions, read_truth, score
from tests.support import coco_boxes, coco_truth, counts, run, write, write_pdf

PAGES = [[[600, 600, 300, 300], ("table", [500, 100, 400, 200])], [[550, 700, 400, 100]]]


def row_for(found, truth=None, **options):
    write("gt.json", truth or coco_truth(PAGES))
    return api.layout("gt.json", write("p.json", found), **options).parsers["p"]


def changed(boxes, change):
    return [box | {"bbox": change(*box["bbox"])} for box in boxes]


def test_ids_match_across_spellings_and_unknown_ones_are_listed():
    truth = json.loads(json.dumps(coco_truth(PAGES)).replace('"image_id": 2', '"image_id": "scan_a"'))
    truth["images"][0]["id"], truth["images"][1]["id"] = "1", "scan_a"
    found = coco_boxes(PAGES)
    found[1]["category_id"], found[2]["image_id"] = "8", "scan_a"
    row = row_for([*found, found[0] | {"image_id": 99}], truth)
    assert (counts(row.strict), row.unknown_image_ids) == ((3, 0, 0), [99])
    with pytest.raises(api.InputError, match="knows none"):
        row_for([found[0] | {"image_id": 99}])


def test_corner_boxes_are_declared_and_never_guessed():
    corners = changed(coco_boxes(PAGES), lambda x, y, w, h: [x, y, x + w, y + h])
    with pytest.raises(api.InputError, match="--box-format xyxy"):
        row_for(corners)
    assert row_for(corners, box_format="xyxy").strict.f1 == 1
    assert row_for(corners, box_format="xywh").strict.f1 == 0


@pytest.mark.parametrize(
    ("frame", "across", "down"), [("fractions", 1e-3, 1e-3), ("500", 0.5, 0.5), ("2000x3000", 2, 3)]
)
def test_a_declared_frame_gives_the_same_score(frame, across, down):
    found = changed(coco_boxes(PAGES), lambda x, y, w, h: [x * across, y * down, w * across, h * down])
    assert row_for(found, frame=frame).strict.f1 == 1
    if frame == "fractions":
        with pytest.raises(api.InputError, match="--frame fractions"):
            row_for(found)


def test_bad_predicted_boxes_and_labels_are_counted_and_the_rest_kept():
    good = coco_boxes(PAGES)
    bad = [
        None,
        [1, 2, None, 4],
        [1, 2, float("nan"), 4],
        [1, 2, 0, 4],
        [9, 9, -5, -5],
        [1, 2, 3],
        [0, 0, 1e308, 1e308],
    ]
    good[0]["category_id"] = 77
    row = row_for([*good, *(good[1] | {"bbox": box} for box in bad)])
    assert (counts(row.strict), row.bad_boxes, row.unknown_labels) == ((3, 0, 0), len(bad), 1)


def test_no_score_is_nan_when_every_box_is_bad():
    row = row_for([box | {"bbox": [1, 2, float("nan"), 4]} for box in coco_boxes(PAGES)])
    assert (counts(row.strict), row.bad_boxes) == ((0, 0, 3), 3)
    json.dumps(msgspec.to_builtins(row), allow_nan=False)


def test_a_page_without_predictions_is_missed_and_counted():
    row = row_for(coco_boxes(PAGES[:1]))
    assert (counts(row.strict), counts(row.adjusted), row.empty_pages) == ((2, 0, 1), (2, 0, 1), 1)


def test_an_empty_file_misses_everything_and_says_so():
    row = row_for([])
    assert (counts(row.adjusted), row.empty_pages, row.adjusted.f1) == ((0, 0, 3), 2, 0)
    assert "2 pages with no predictions" in run("layout", "gt.json", "p.json").stdout


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"bbox": [1, 2, float("nan"), 4]}, "not four finite numbers"),
        ({"bbox": None}, "not four finite numbers"),
        ({"bbox": [1, 2, None, 4]}, "not four finite numbers"),
        ({"bbox": [1, 2, 0, 4]}, "no area"),
        ({"bbox": [9, 9, -5, -5]}, "no area"),
        ({"bbox": "wide"}, "Expected"),
        ({"image_id": 9}, 'not in "images"'),
        ({"category_id": 99}, 'not in "categories"'),
        ({"category_id": 10}, "'stamp' is unknown.*--label-map"),
    ],
)
def test_bad_truth_names_file_line_and_record(change, message):
    truth = coco_truth(PAGES)
    truth["categories"].append({"id": 10, "name": "stamp"})
    first, second, _ = map(
        json.dumps, (each | change if index == 1 else each for index, each in enumerate(truth.pop("annotations")))
    )
    with pytest.raises(api.InputError, match=rf"gt.json:3: annotations\[1\]: .*{message}"):
        row_for([], f'{json.dumps(truth)[:-1]}, "annotations": [\n{first},\n{second}]}}')


@pytest.mark.parametrize(
    ("found", "message"),
    [('[\n{"image_id": 1}]', r"p.json:2: record\[0\]"), ("[\n{]", "p.json:2: not valid JSON"), ("", "p.json:1")],
)
def test_bad_predictions_name_file_and_line(found, message):
    with pytest.raises(api.InputError, match=message):
        row_for(found)


def test_files_as_windows_saves_them_score_the_same():
    found, truth = (json.dumps(each, indent=1).replace("\n", "\r\n") for each in (coco_boxes(PAGES), coco_truth(PAGES)))
    assert row_for(found.encode("utf-16"), truth.encode("utf-8-sig")).strict.f1 == 1


def test_a_users_label_map_is_applied_and_saved():
    truth = coco_truth(PAGES)
    truth["categories"] = [{"id": 1, "name": "stamp"}, {"id": 8, "name": "noise"}]
    write("gt.json", truth)
    result = api.layout(
        "gt.json", write("p.json", coco_boxes(PAGES)), label_map=write("map.json", {"stamp": "figure", "noise": "drop"})
    )
    assert {name: counts(each) for name, each in result.parsers["p"].strict.per_class.items()} == {"figure": (2, 0, 0)}
    assert result.truth.label_map == {"stamp": "figure", "noise": "drop"}
    with pytest.raises(api.InputError, match="did you mean 'figure'"):
        read_truth("gt.json", {"stamp": "figures"})


def test_publaynet_has_one_heading_class_and_no_furniture():
    truth = coco_truth([[]])
    truth["categories"] = [
        {"id": index, "name": name} for index, name in enumerate(["text", "title", "list", "table", "figure"], 1)
    ]
    boxes = [[0, 100 * row, 50, 50] for row in range(4)]
    truth["annotations"] = [
        {"image_id": 1, "category_id": index, "bbox": box} for index, box in zip((2, 3), boxes, strict=False)
    ]
    labels = "section_heading", "key_value", "header", "page_number"
    row = row_for(
        [{"image_id": 1, "category_id": label, "bbox": box} for label, box in zip(labels, boxes, strict=True)], truth
    )
    assert (counts(row.strict), row.left_out_boxes) == ((2, 0, 0), 2)


def test_missing_images_are_all_named_before_a_parser_starts():
    write("images/p1.png", "")
    with pytest.raises(api.InputError, match=r"(?s)p1.png.*0 bytes.*p2.png.*missing"):
        api.layout(write("gt.json", coco_truth(PAGES)), parsers="pymupdf")
    assert not Path("runs").exists()


def test_skipping_missing_images_is_a_choice_that_shows():
    write_pdf("p2.png", "A line of sample text")
    write("gt.json", coco_truth(PAGES))
    write("p.json", coco_boxes(PAGES))
    result = api.layout("gt.json", "p.json", "pymupdf", skip_missing=True)
    assert (result.pages, result.skipped_pages, counts(result.parsers["p"].strict)) == (1, [1], (1, 0, 0))
    assert "lack of an image: 1 page (1)" in run("layout", "gt.json", "--parser", "pymupdf", "--skip-missing").stdout


def test_the_truths_boxes_are_declared_too():
    truth = coco_truth(PAGES)
    corners = truth | {"annotations": changed(coco_boxes(PAGES), lambda x, y, w, h: [x, y, x + w, y + h])}
    fractions = truth | {"annotations": changed(coco_boxes(PAGES), lambda *box: [value / 1000 for value in box])}
    for odd, flag, option in (
        (corners, "--truth-box-format xyxy", {"truth_box_format": "xyxy"}),
        (fractions, "--truth-frame fractions", {"truth_frame": "fractions"}),
    ):
        with pytest.raises(api.InputError, match=flag):
            row_for(coco_boxes(PAGES), odd)
        assert row_for(coco_boxes(PAGES), odd, **option).strict.f1 == 1


def test_boxes_off_the_page_are_counted_and_a_file_of_them_refused():
    lines = [[0, 100 * row, 100, 90] for row in range(40)]
    assert row_for(coco_boxes([lines[:12]])).off_page_boxes == 2
    with pytest.raises(api.InputError, match="larger image"):
        row_for(coco_boxes([lines]))
    assert row_for(coco_boxes([lines]), coco_truth([[[0, 0, 100, 4000]]])).adjusted.f1 == 1


def test_a_page_that_the_parser_fails_on_stays_in_the_total():
    write_pdf("p1.png", "A line of sample text")
    write("images/p2.png", "not an image")
    # The truth's frame is twice the page's.
    truth = coco_truth([[[144, 172, 256, 36]], [[0, 0, 50, 50]]], size=(1190, 1684))
    row = api.layout(write("gt.json", truth), parsers="pymupdf").parsers["pymupdf"]
    assert (row.boxes_only, row.failed_pages, row.strict.tp + row.strict.fn) == (pytest.approx(2 / 3), 1, 2)


def test_realdocbench_layout_as_released():
    box = {"bbox": [10.9, 10.9, 100.9, 50.9]}
    write("set/manifest.csv", '\ufeffsplit,pageId,domain,sourceUrl\r\nx,aa,billing,"a,b"\r\nx,"bb",tax,\r\n,,,\r\n')
    new = {"image": {"id": 7, "width": 500, "height": 500}, "categories": [{"id": 1, "name": "key_value"}]}
    write("set/annotations/aa.json", new | {"annotations": [box | {"category_id": 1}, box | {"category_id": 5}]})
    names = [{"id": 1, "name": "Subheading"}, {"id": 2, "name": "Watermark"}]
    old = {"page_info": {"page_no": 1, "width": 500, "height": 500}, "categories": names}
    write("set/annotations/bb.json", old | {"layout_dets": [box | {"category_id": 1}, box | {"category_id": 2}]})
    truth = read_truth("set")
    found = read_predictions(write("p.json", [box | {"image_id": page, "category_id": 1} for page in (7, "bb")]), truth)
    per_class = score(truth, found, "realdocbench").strict.per_class
    assert {name: counts(each) for name, each in per_class.items()} == {
        "section_heading": (1, 0, 0),
        "key_value": (1, 0, 0),
    }
    image = write("set/images/bb.jpg", "x").absolute()
    assert (truth.domains, truth.images.find(1)) == (["billing", "tax"], image)
    Path("set/annotations/bb.json").unlink()
    with pytest.raises(api.InputError, match=r"manifest.csv:3: no annotations/bb.json"):
        read_truth("set")


def test_rows_have_class_blind_f1_confusion_shares_and_paired_verdicts():
    whole, halves = [0, 0, 100, 100], [[0, 0, 100, 45], [0, 55, 100, 45]]
    write("gt.json", coco_truth([[whole]] * 10))
    for name, page in {"split": halves, "exact": [whole], "mislabelled": [("table", whole)]}.items():
        write(f"{name}.json", coco_boxes([page] * 10))
    result = api.layout("gt.json", ["split.json", "exact.json", "mislabelled.json"])
    split, _, mislabelled = result.parsers.values()
    assert (split.strict.f1, split.adjusted.f1, split.from_splits, split.from_merges) == (0, 1, 1, 0)
    assert (mislabelled.adjusted.f1, mislabelled.boxes_only, mislabelled.confusion) == (0, 1, {"text": {"table": 10}})
    verdicts = {(each.measure, *sorted([each.a, each.b])): each.better for each in result.differences}
    assert (verdicts["strict", "exact", "split"], verdicts["adjusted", "exact", "split"]) == ("exact", None)
    assert api.layout("gt.json", "exact.json", limit=4).parsers["exact"].strict.tp == 4
