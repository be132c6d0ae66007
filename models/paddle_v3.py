"""`paddle-v3`: PP-StructureV3, Paddle's chain of layout, OCR, table and formula models. Values follow paddlex 3.8.0."""

from parserig.models.decoding.paddle_json import LABELS, fill_from_paddle
from parserig.models.engines import paddle
from parserig.serving.recipe import Library, LibraryRecipe

_WEIGHTS = paddle.hub_ids(
    *("PP-DocLayout_plus-L", "PP-DocBlockLayout"),
    *("PP-OCRv5_server_det", "PP-LCNet_x1_0_textline_ori", "PP-OCRv5_server_rec"),
    *("PP-LCNet_x1_0_table_cls", "PP-LCNet_x1_0_doc_ori", "SLANeXt_wired", "SLANet_plus"),
    *("RT-DETR-L_wired_table_cell_det", "RT-DETR-L_wireless_table_cell_det"),
    "PP-FormulaNet_plus-L",
)

RECIPE = LibraryRecipe(
    name="paddle-v3",
    model="PP-StructureV3",
    license="Apache-2.0",
    packages=(),
    settings={
        "dpi": 144,
        # With either of the first two on, the boxes would describe a transformed picture.
        "options": {"use_doc_orientation_classify": False, "use_doc_unwarping": False, "markdown_ignore_labels": []},
    },
    start=paddle.start_structure,
    decode=fill_from_paddle,
    labels=LABELS,
    # Its models are made for a GPU. That we run them on one core must not fail a page.
    library=Library(paddle.ENVIRONMENT, _WEIGHTS, paddle.VARIABLES, memory=8 << 30, page_seconds=1800),
)
