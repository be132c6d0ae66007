"""Boxes in, counts out. See docs/layout.md."""

from parserig.layout.boxes import Predictions, Truth
from parserig.layout.formats.predictions import read_predictions
from parserig.layout.formats.truth import read_truth
from parserig.layout.results import F1, BoxVerdict
from parserig.layout.scoring import Score, score

__all__ = ["F1", "BoxVerdict", "Predictions", "Score", "Truth", "read_predictions", "read_truth", "score"]
