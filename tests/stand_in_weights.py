"""Models in the makers' own file formats, with fixed outputs, so that the real libraries run without real weights.

A script for a library's environment: `stand_in_weights.py paddle|docling FOLDER`. It fills FOLDER/OWNER/NAME.
"""

import json
import sys
from pathlib import Path

# As fractions of the page, in reading order.
REGIONS = {
    "header": (0.1, 0.02, 0.9, 0.07),
    "doc_title": (0.08, 0.11, 0.9, 0.18),
    "text": (0.08, 0.19, 0.9, 0.32),
    "table": (0.1, 0.4, 0.9, 0.6),
    "formula": (0.3, 0.7, 0.7, 0.75),
    "number": (0.45, 0.92, 0.55, 0.97),
}
WORD = "Fern"


def paddle_models(root):
    import numpy as np
    import paddle

    def constant(values, dtype="float32"):
        return paddle.assign(np.array(values, dtype))

    def save(name, shapes, forward, config):
        folder = root / "PaddlePaddle" / name
        folder.mkdir(parents=True)
        with paddle.static.program_guard(program := paddle.static.Program(), startup := paddle.static.Program()):
            inputs = [paddle.static.data(key, shape, "float32") for key, shape in shapes.items()]
            one = paddle.static.create_parameter([1], "float32", default_initializer=paddle.nn.initializer.Constant(1))
            first, *rest = forward(*inputs)
            outputs = [first * one.astype(first.dtype), *rest]
            (executor := paddle.static.Executor()).run(startup)
            paddle.static.save_inference_model(str(folder / "inference"), inputs, outputs, executor, program=program)
        # JSON is YAML.
        (folder / "inference.yml").write_text(json.dumps({"Global": {"model_name": name}, **config}))

    def detector(name, labels, boxes, ordered=False):
        rows = [[labels.index(label), 0.9, *box, *[order] * ordered] for order, (label, box) in enumerate(boxes)]

        def forward(size, image, scale):
            # The columns that grow with the page's width, and with its height.
            across = constant([[0, 0, 1, 0, 1, 0, *[0] * ordered]])
            down = constant([[0, 0, 0, 1, 0, 1, *[0] * ordered]])
            height, width = paddle.split(size / scale, 2, axis=1)
            factor = across * width + down * height + (1 - across - down) + 0 * image.mean()
            return constant(rows) * factor, constant([len(rows)], "int32")

        steps = [
            {"type": "Resize", "target_size": [800, 800], "keep_ratio": False, "interp": 2},
            {"type": "NormalizeImage", "mean": [0, 0, 0], "std": [1, 1, 1], "norm_type": "none"},
            {"type": "Permute"},
        ]
        shapes = {"im_shape": [-1, 2], "image": [-1, 3, 800, 800], "scale_factor": [-1, 2]}
        save(name, shapes, forward, {"Preprocess": steps, "label_list": labels})

    def on_images(name, steps, after, *outputs):
        config = {"PreProcess": {"transform_ops": [dict([step]) for step in steps]}, "PostProcess": after}
        save(name, {"x": [-1, -1, -1, -1]}, lambda x: [output(x) for output in outputs], config)

    def always(values):
        return lambda x: constant([values]) + 0 * x.mean([1, 2, 3]).reshape([-1, *[1] * np.ndim(values)])

    def ink(x):
        dark = (x.mean(1, keepdim=True) < 0).astype("float32")
        return paddle.nn.functional.max_pool2d(dark, (5, 31), 1, (2, 15))

    paddle.enable_static()
    # Paddle's settings refer to classes by number, up to these counts.
    labels = [*REGIONS, "image", "paragraph_title", *["seal"] * 17]
    detector("PP-DocLayoutV3", labels, REGIONS.items(), ordered=True)
    detector("PP-DocLayout_plus-L", labels[:20], REGIONS.items())
    detector("PP-DocBlockLayout", ["Region"], [("Region", (0.01, 0.01, 0.99, 0.99))])
    cells = [("cell", (x, y, x + 0.5, y + 0.5)) for y in (0, 0.5) for x in (0, 0.5)]
    plain = [("NormalizeImage", None), ("ToCHWImage", None)]
    tags = ["<tr>", "</tr>", "<td></td>"]
    for kind, name in (("wired", "SLANeXt_wired"), ("wireless", "SLANet_plus")):
        detector(f"RT-DETR-L_{kind}_table_cell_det", ["cell"], cells)
        steps = [("DecodeImage", None), ("TableLabelEncode", {"merge_no_span_structure": True})]
        steps += [("ResizeTableImage", None), plain[0], ("PaddingTableImage", None), plain[1]]
        corners = always([[0, 0, 0.5, 0, 0.5, 0.5, 0, 0.5]] * 9)
        on_images(name, steps, {"character_dict": tags}, corners, always(np.eye(5)[[1, 3, 3, 2, 1, 3, 3, 2, 4]]))
    for name, classes in {
        "textline_ori": ["0_degree", "180_degree"],
        "doc_ori": ["0", "90"],
        "table_cls": ["wired_table", "wireless_table"],
    }.items():
        after = {"Topk": {"topk": 1, "label_list": classes}}
        on_images(f"PP-LCNet_x1_0_{name}", [("ResizeImage", {"size": [64, 64]}), *plain], after, always([0.9, 0.1]))
    on_images("PP-OCRv5_server_det", [("DetResizeForTest", None), *plain], {"name": "DBPostProcess"}, ink)
    after = {"name": "CTCLabelDecode", "character_dict": list(WORD)}
    on_images("PP-OCRv5_server_rec", [("RecResizeImg", {"image_shape": [3, 48, 320]})], after, always(np.eye(6)[1:5]))

    vocabulary = {"<s>": 0, "<pad>": 1, "</s>": 2, "<unk>": 3, "x": 4}
    level = {"add_prefix_space": False, "trim_offsets": True, "use_regex": True, "type": "ByteLevel"}
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False) | {"special": True}
    special = {number: {"content": token, **flags} for token, number in list(vocabulary.items())[:4]}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [{"id": number, **token} for number, token in special.items()],
        "pre_tokenizer": level,
        "decoder": level,
        "model": {"type": "BPE", "vocab": vocabulary, "merges": []},
    }
    files = {"fast_tokenizer_file": tokenizer, "tokenizer_config_file": {"added_tokens_decoder": special}}
    steps = [("UniMERNetImgDecode", {"input_size": [768, 768]}), ("UniMERNetTestTransform", None)]
    config = {
        "PreProcess": {"transform_ops": [dict([step]) for step in (*steps, ("LatexImageFormat", None))]},
        "PostProcess": {"name": "UniMERNetDecode", "character_dict": files},
    }
    tokens = always([0, 4, 2])
    save("PP-FormulaNet_plus-L", {"x": [-1, -1, -1, -1]}, lambda x: [tokens(x).astype("int64")], config)


def docling_models(root):
    """A layout model that takes the top left quarter of any page for text, and a TableFormer that only loads."""
    import torch
    from docling_ibm_models.tableformer.models.table04_rs.tablemodel04_rs import TableModel04_rs
    from safetensors.torch import save_model
    from transformers import RTDetrImageProcessor, RTDetrResNetConfig, RTDetrV2Config, RTDetrV2ForObjectDetection

    backbone = RTDetrResNetConfig(embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_indices=[2, 3, 4])
    small = dict.fromkeys(("d_model", "encoder_hidden_dim", "encoder_ffn_dim", "decoder_ffn_dim"), 32)
    channels = {"encoder_in_channels": [8] * 3, "decoder_in_channels": [32] * 3}
    few = {"decoder_layers": 2, "num_queries": 1, "id2label": {0: "text"}}
    layout = RTDetrV2ForObjectDetection(RTDetrV2Config(backbone_config=backbone, **few, **small, **channels))
    # A box is its centre and its size, before a sigmoid.
    outputs = [(head, [9.0]) for head in layout.class_embed]
    outputs += [(head.layers[-1], [-99.0, -99.0, 99.0, 99.0]) for head in layout.bbox_embed]
    for layer, values in outputs:
        layer.weight.data.zero_()
        layer.bias.data = torch.tensor(values)
    for part in (layout, RTDetrImageProcessor()):
        part.save_pretrained(root / "docling-project/docling-layout-heron")

    folder = root / "docling-project/docling-models/model_artifacts/tableformer/accurate"
    folder.mkdir(parents=True)
    tags = ["<pad>", "<unk>", "<start>", "<end>", "ecel", "fcel", "lcel", "ucel", "xcel", "nl", "ched", "rhed", "srow"]
    words = {"word_map_tag": {tag: number for number, tag in enumerate(tags)}, "word_map_cell": {}}
    sizes = ("tag_embed_dim", "tag_decoder_dim", "tag_attention_dim", "bbox_embed_dim", "bbox_attention_dim")
    model = dict.fromkeys((*sizes, "hidden_dim"), 512) | dict.fromkeys(("enc_layers", "dec_layers", "nheads"), 1)
    model |= {"type": "TableModel04_rs", "enc_image_size": 28, "dropout": 0, "bbox_classes": 2}
    model |= {"save_dir": ".", "load_checkpoint": False}
    predict = {"max_steps": 8, "pdf_cell_iou_thres": 0.05, "bbox": True}
    config = {"model": model, "predict": predict, "train": {"bbox": True}, "dataset": {}, "dataset_wordmap": words}
    (folder / "tm_config.json").write_text(json.dumps(config))
    save_model(TableModel04_rs(config, {"word_map": words}, "cpu"), f"{folder}/tableformer_accurate.safetensors")


if __name__ == "__main__":
    {"paddle": paddle_models, "docling": docling_models}[sys.argv[1]](Path(sys.argv[2]))
