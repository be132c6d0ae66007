"""Public layout sets in their own formats, and regions that are not scored."""

import json

import pytest

from parserig import api
from parserig.core.render import open_pages
from parserig.layout import read_predictions, read_truth, score
from tests.support import coco_boxes, coco_truth, counts, shared_data, write, write_pdf


def per_class(f1):
    return {name: counts(each) for name, each in f1.per_class.items()}


def test_doclaynet_sample():
    path = shared_data("formats") / "doclaynet-coco.sample.json"
    result = api.layout(path, write("p.json", json.loads(path.read_text())["annotations"]))
    row = result.parsers["p"]
    assert (counts(row.strict), list(row.by_domain)) == ((8, 0, 0), ["financial_reports"])
    assert "drop" not in result.truth.label_map.values()
    assert (len(result.truth.label_map), result.truth.class_map["key_value"]) == (11, "text")


def test_a_page_labelled_twice_is_scored_once():
    truth = coco_truth([[[0, 0, 50, 50], [1, 1, 50, 50]], [[2, 2, 50, 50]]])
    truth["annotations"][1]["precedence"] = truth["annotations"][2]["precedence"] = 1
    truth["images"][1] |= {"file_name": "p1.png", "precedence": 1}
    result = api.layout(write("gt.json", truth), write("p.json", coco_boxes([[[0, 0, 50, 50]]] * 2)))
    assert (result.pages, counts(result.parsers["p"].strict), result.parsers["p"].unknown_image_ids) == (
        1,
        (1, 0, 0),
        [],
    )


def test_a_page_number_is_a_header_or_footer_where_the_truth_has_no_such_class():
    boxes = [0, 10, 50, 20], [0, 970, 50, 20]
    truth = coco_truth([list(zip(("header", "footer"), boxes, strict=True))])
    truth["categories"] = [{"id": 4, "name": "Page-header"}, {"id": 5, "name": "Page-footer"}]
    found = [{"image_id": 1, "category_id": "page_number", "bbox": box} for box in boxes]
    assert api.layout(write("gt.json", truth), write("p.json", found)).parsers["p"].strict.f1 == 1


def test_dp_bench_sample():
    path = shared_data("formats") / "dp-bench-reference.sample.json"
    found = []
    for name, document in json.loads(path.read_text()).items():
        for each in document["elements"]:
            first, _, last, _ = (list(point.values()) for point in each["coordinates"])
            box = [1000 * value for value in first + last]
            found.append({"image_id": name.removesuffix(".pdf"), "category_id": each["category"], "bbox": box})
    row = api.layout(path, write("p.json", found), box_format="xyxy", frame="1000").parsers["p"]
    assert counts(row.strict) == (len(found), 0, 0)
    assert set(row.strict.per_class) == {"text", "section_heading", "header", "footer", "figure", "table"}
    with pytest.raises(api.InputError, match="--frame"):
        api.layout(path, "p.json", box_format="xyxy")
    with pytest.raises(api.InputError, match="no pixel sizes"):
        api.layout(path, "p.json", protocol="realdocbench")
    with pytest.raises(api.InputError, match="as a name"):
        api.layout(path, write("p.json", [found[0] | {"category_id": 1}]))


def detection(label, left, top, right, bottom, **more):
    return {"category_type": label, "poly": [left, top, right, top, right, bottom, left, bottom]} | more


def omni_page(*detections, **info):
    return {"layout_dets": detections, "page_info": {"image_path": "a.png", "width": 600, "height": 800} | info}


def test_omnidocbench():
    page = omni_page(
        detection("title", 10, 10, 210, 40),
        detection("equation_isolated", 10, 50, 210, 90),
        detection("abandon", 10, 100, 210, 140),
        detection("table", 10, 200, 210, 240, ignore=True),
        page_attribute={"data_source": "book"},
    )
    tops = {"section_heading": 10, "text": 50, "figure": 100, "footer": 200}
    found = [{"image_id": "a", "category_id": label, "bbox": [10, top, 200, 35]} for label, top in tops.items()]
    row = api.layout(write("gt.json", [page]), write("p.json", found)).parsers["p"]
    assert (per_class(row.strict), list(row.by_domain)) == ({"text": (1, 0, 0), "heading": (1, 0, 0)}, ["book"])
    with pytest.raises(api.InputError, match=r"gt.json:2: record\[0\]: a.png, element 0: the label 'doodle'"):
        read_truth(write("gt.json", [omni_page(detection("doodle", 1, 1, 9, 9))]))


def test_swapped_page_sizes_are_mended_in_omnidocbench_and_refused_in_coco():
    image = open_pages(write_pdf("a.pdf", "A line of sample text")).render(0, 72)
    image.save("p1.png")
    swapped = {"width": image.height, "height": image.width}
    truth = write("omni.json", [omni_page(detection("text_block", 72, 88, 200, 104), image_path="p1.png", **swapped)])
    assert api.layout(truth, parsers="rapidocr").parsers["rapidocr"].strict.f1 == 1
    low = write("low.json", [omni_page(detection("text_block", 72, 700, 200, 800), **swapped)])
    assert read_truth(low).sizes.tolist() == [list(image.size)]
    with pytest.raises(api.InputError, match="displays turned"):
        api.layout(write("coco.json", coco_truth([[]], image.size[::-1])), parsers="rapidocr")


@pytest.mark.parametrize(("flag", "ours"), [("iscrowd", (1, 2, 0)), ("ignore", (1, 1, 0))])
def test_regions_are_never_missed_and_excuse_what_lies_in_them(flag, ours):
    coco = coco_truth([[[0, 0, 500, 500], [10, 10, 50, 50]]])
    coco["annotations"][0][flag] = 1
    boxes = [[10, 10, 50, 50], [100, 100, 50, 50], ("table", [200, 200, 50, 50]), [490, 490, 50, 50]]
    truth = read_truth(write("gt.json", coco))
    found = read_predictions(write("p.json", coco_boxes([boxes])), truth)
    result = score(truth, found)
    assert counts(result.strict) == counts(result.adjusted) == ours
    assert [[each.verdict for each in side[:2]] for side in result.boxes(0)] == [
        ["ignored", "matched"],
        ["matched", "ignored"],
    ]
    assert counts(score(truth, found, "realdocbench").strict) == (1, 3, 1)


def test_a_bad_record_far_into_a_long_file_is_named():
    found = coco_boxes([[[0, 0, 5, 5]] * 5000])
    del found[4500]["bbox"]
    write("p.json", "[" + ",\n".join(map(json.dumps, found)) + "]")
    with pytest.raises(api.InputError, match=r"p.json:4501: record\[4500\]: .*bbox"):
        api.layout(write("gt.json", coco_truth([[]])), "p.json")


def test_a_page_past_the_box_limit_is_refused():
    with pytest.raises(api.InputError, match="past the limit"):
        api.layout(
            write("gt.json", coco_truth([[]])), write("p.json", json.dumps(coco_boxes([[[0, 0, 5, 5]] * 20_001])))
        )
