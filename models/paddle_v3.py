"""`paddle-v3`: PP-StructureV3, Paddle's chain of layout, OCR, table and formula models. Values follow paddlex 3.8.0."""

from parserig.models.decoding.paddle_json import LABELS, fill_from_paddle
from parserig.models.engines import paddle
from parserig.serving.recipe import Library, LibraryRecipe

_WEIGHTS = {
    "PaddlePaddle/PP-DocLayout_plus-L": "aa52b8528c84f9b1a34ac3a88fe0e576edb9d11d",
    "PaddlePaddle/PP-DocBlockLayout": "f270657da59d956ab69ffc2c4722fe1f557bf17b",
    "PaddlePaddle/PP-OCRv5_server_det": "ca867c897ecbca8873081573a802ad70d499cb94",
    "PaddlePaddle/PP-LCNet_x1_0_textline_ori": "cd237a44b0e359d4fe38310a416203cf7403faa5",
    "PaddlePaddle/PP-OCRv5_server_rec": "b26c3587fda8da3c8ec0ce357214b4d661ff1558",
    "PaddlePaddle/PP-LCNet_x1_0_table_cls": "2fa6323e7dab88fa883081db1460995f46af2922",
    "PaddlePaddle/PP-LCNet_x1_0_doc_ori": "d3b95a6dff5fe8a94f2748e12b61cb26818a0df8",
    "PaddlePaddle/SLANeXt_wired": "763069fcda6a065f2171753205a32bf899a88d15",
    "PaddlePaddle/SLANet_plus": "bae6e5f8c3c4e7da0c0b7639fdf3228fe76184e2",
    "PaddlePaddle/RT-DETR-L_wired_table_cell_det": "e2bd53c06b3a815d86acbf5c6779dada58819cfe",
    "PaddlePaddle/RT-DETR-L_wireless_table_cell_det": "25ca86356a601c877476bb0dcc5fd09153d9d64d",
    "PaddlePaddle/PP-FormulaNet_plus-L": "0809597a77f735bfb35354edb632f2e6dff606f3",
}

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
