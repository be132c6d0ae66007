"""Figures that others published, as they printed them. They never enter a table, a plot or a test of ours."""

from collections.abc import Sequence

from parserig.report.table import Table

_QA_OPEN = (
    ("Chandra-2", "86.2 ± 2.4", "78.1 ± 2.7"),
    ("olmOCR-2", "79.5 ± 2.6", "67.9 ± 3.0"),
    ("Nanonets-OCR-s", "77.4 ± 3.6", "68.2 ± 3.2"),
    ("Docling", "71.2 ± 2.9", "54.7 ± 3.2"),
    ("dots.ocr (layout, then formatting)", "70.6 ± 3.6", "61.4 ± 3.5"),
    ("dots.ocr (one pass)", "65.4 ± 4.0", "57.2 ± 3.6"),
    ("PaddleOCR-VL", "59.6 ± 4.0", "48.5 ± 3.6"),
    ("Paddle v3", "59.2 ± 3.2", "43.1 ± 3.2"),
    ("Nemotron Nano V2 VL", "41.6 ± 3.4", "29.3 ± 3.0"),
)
# The paper's prices are for one page.
_QA_HOSTED = (
    ("Extend Performance v2", "96.0 ± 0.8", "90.9 ± 1.6", "40.00", "13.7"),
    ("Claude Opus 4.8 (non-thinking)", "93.0 ± 1.4", "87.1 ± 2.1", "-", "-"),
    ("LlamaParse (Agentic)", "92.2 ± 1.5", "84.5 ± 2.2", "12.50", "23.7"),
    ("Reducto (Agentic)", "91.4 ± 1.7", "83.8 ± 2.3", "60.00", "23.0"),
    ("Extend v1", "90.8 ± 1.7", "82.5 ± 2.4", "10.00", "11.7"),
    ("Gemini 3.5 Flash", "89.3 ± 1.8", "82.2 ± 2.3", "11.30", "18.9"),
    ("LlamaParse", "89.2 ± 2.0", "80.8 ± 2.5", "3.75", "24.1"),
    ("Azure DI", "89.1 ± 1.7", "79.6 ± 2.5", "10.00", "6.5"),
    ("Reducto", "88.7 ± 2.0", "80.5 ± 2.5", "30.00", "37.2"),
    ("AWS Textract", "70.7 ± 2.7", "54.0 ± 2.9", "15.00", "4.7"),
)
_LAYOUT = (
    ("Extend v2", "0.781", "0.835", "0.678", "0.818", "0.748"),
    ("AWS Textract", "0.643", "0.726", "0.478", "0.628", "0.657"),
    ("PaddleOCR-VL 1.5", "0.585", "0.680", "0.403", "0.661", "0.524"),
    ("Azure DI", "0.522", "0.637", "0.458", "0.431", "0.662"),
    ("dots.ocr", "0.238", "0.317", "0.144", "0.225", "0.253"),
)
_REDLINE_TEXT_LAYER = (
    ("oracle", "94.6 ± 0.0", "100", "-", "-", "-", "-"),
    ("Extend", "93.1 ± 0.3", "97.9", "17", "26", "20.00", "32.73"),
    ("Claude Fable 5.1", "91.4 ± 0.3", "95.4", "336", "470", "109.67", "182.99"),
    ("Reducto r-1", "84.8 ± 0.3", "85.9", "5", "12", "10.00", "17.97"),
    ("LlamaParse agentic plus", "84.7 ± 0.3", "85.8", "82", "138", "56.25", "101.17"),
    ("LlamaParse agentic", "83.8 ± 0.6", "84.5", "16", "71", "12.50", "22.71"),
    ("Datalab track changes", "80.7 ± 0.4", "80.0", "34", "50", "10.00", "18.89"),
    ("Datalab convert", "63.9 ± 3.4", "55.7", "24", "55", "10.00", "23.86"),
    ("GPT-6 Astra", "61.6 ± 0.4", "52.5", "256", "332", "51.01", "126.19"),
    ("Pulse", "48.4 ± 0.4", "33.5", "53", "102", "15.00", "47.17"),
    ("Mistral OCR 4.1", "36.9 ± 0.4", "16.8", "15", "72", "4.00", "16.54"),
    ("Unstructured", "27.0 ± 0.2", "2.6", "65", "119", "15.00", "84.67"),
    ("blind", "25.2 ± 0.4", "0", "-", "-", "-", "-"),
)
_REDLINE_SCANNED = (
    ("oracle", "93.8 ± 0.3", "100", "-", "-", "-", "-"),
    ("GPT-6 Astra", "93.4 ± 0.5", "99.5", "248", "322", "66.14", "107.91"),
    ("Extend", "86.7 ± 0.3", "90.0", "20", "30", "20.00", "35.14"),
    ("Reducto r-1", "83.9 ± 0.4", "85.9", "7", "9", "10.00", "18.17"),
    ("Datalab track changes", "80.7 ± 0.5", "81.4", "40", "52", "10.00", "18.89"),
    ("LlamaParse agentic", "79.9 ± 0.3", "80.3", "22", "58", "12.50", "23.83"),
    ("LlamaParse agentic plus", "74.9 ± 0.6", "73.1", "133", "215", "56.25", "114.50"),
    ("Pulse", "65.0 ± 0.6", "59.1", "57", "125", "15.00", "35.17"),
    ("Datalab convert", "63.9 ± 3.2", "57.5", "50", "78", "10.00", "23.84"),
    ("Unstructured", "27.0 ± 0.5", "5.0", "71", "127", "15.00", "84.46"),
    ("blind", "23.6 ± 0.6", "0", "-", "-", "-", "-"),
)
_PAIR_AGREEMENT = (
    ("The final verdict, where neither called a tie", "84.0"),
    ("Unanimous raters, where neither called a tie", "91.6"),
    ("Unanimous raters, with ties", "72.2"),
    ("The final verdict, unless they named opposite winners", "89.7"),
)

_QA_NOTES = (
    "Not comparable with our rows: the reader was gemini-3-flash-preview, and the protocol realdocbench.",
    "From the RealDocBench paper, by Extend: 1,356 questions; percent, ± half the 95% interval.",
)
_LAYOUT_NOTES = (
    "Not comparable with our rows, unless they cover the same 1,500 pages under the protocol realdocbench.",
    "From the RealDocBench paper, by Extend, which sells the first row's parser. No reader is involved. "
    "The authors' repository gives other figures, and the precision and recall agree with the strict F1.",
)
_REDLINE_NOTES = (
    "Not comparable with our rows: the contracts and questions differ, the reader was gpt-6-luna, "
    "and the judge gpt-6-sol.",
    "From the Openbenchmarks Document Processing Benchmark, protocol 2, 25 October 2026: 1,500 questions; "
    "percent, ± the standard deviation of the repeats; seconds per contract; list prices or bills.",
)
_PAIR_NOTES = (
    "Not comparable with our rows: the judge, the pages and the raters are Reducto's.",
    "From Reducto's article on Pairwise AI Ranking, 9 November 2026: 300 comparisons, each rated by three or more "
    "people. It gives no win rates.",
)

_QA_COLUMNS = ("Parser", "Fields", "Questions")
_REDLINE_COLUMNS = ("Parser", "Accuracy", "Gap closed", "Median s", "p95 s", "$ per 1k pages", "$ per 1k correct")


def _published(title: str, columns: Sequence[str], rows: Sequence[Sequence[str]], notes: Sequence[str]) -> Table:
    return Table(f"Published, not measured here: {title}", columns, rows, notes)


def published_tables(track: str) -> list[Table]:
    """Empty for a track on which nothing is published."""
    hosted_notes = (*_QA_NOTES, "Extend sells the parsers that bear its name. Prices are list prices.")
    layout_columns = ("Parser", "Strict F1", "Adjusted F1", "Macro F1", "Precision", "Recall")
    return {
        "qa": [
            _published("QA, open-source parsers", _QA_COLUMNS, _QA_OPEN, _QA_NOTES),
            _published("QA, hosted parsers", (*_QA_COLUMNS, "$ per 1k pages", "Latency s"), _QA_HOSTED, hosted_notes),
        ],
        "layout": [_published("layout", layout_columns, _LAYOUT, _LAYOUT_NOTES)],
        "redline": [
            _published("redlines with a text layer", _REDLINE_COLUMNS, _REDLINE_TEXT_LAYER, _REDLINE_NOTES),
            _published("scanned redlines", _REDLINE_COLUMNS, _REDLINE_SCANNED, _REDLINE_NOTES),
        ],
        "pair": [
            _published("a judge's agreement with people", ("Against", "Agreement %"), _PAIR_AGREEMENT, _PAIR_NOTES)
        ],
    }.get(track, [])
