"""The strict pass: one-to-one matching on one page."""

import numpy as np

from parserig.layout.kernels.assignment import cheapest_assignment
from parserig.layout.kernels.compiling import compiled
from parserig.layout.kernels.geometry import STEPS, iou, passes, shared_area
from parserig.layout.kernels.interface import Array, Box, Rules, Scratch
from parserig.layout.verdicts import MATCHED, WRONG_CLASS

CLASS_PENALTY = 0.25


@compiled
def _released_cost(a: Box, b: Box) -> float:
    """In single precision, which decides the released scorer's near ties."""
    shared = np.float32(shared_area(a, b))
    overlap = shared / (np.float32(a.area) + np.float32(b.area) - shared) if shared > 0 else np.float32(0)
    return float(np.float32(1) - overlap + np.float32(CLASS_PENALTY if a.label != b.label else 0))


@compiled
def _gated_cost(a: Box, b: Box, rules: Rules, pairs: int) -> float:
    overlap = iou(a, b)
    if not passes(overlap, rules):
        # Dearer than all the pairs together, so the most pairs come before the least cost.
        return 2 * STEPS * pairs
    # The extra step gives a tie to the same class.
    return float(np.rint((1 - overlap) * STEPS) + (CLASS_PENALTY * STEPS + 1 if a.label != b.label else 0))


@compiled
def _pair(truth: Array, t: int, found: Array, f: int, rules: Rules) -> None:
    truth[t].link, found[f].link = f, t
    verdict = MATCHED if rules.released or truth[t].label == found[f].label else WRONG_CLASS
    truth[t].verdict, found[f].verdict = verdict, verdict


@compiled
def _assign(
    truth: Array, true_places: Array, found: Array, found_places: Array, rules: Rules, scratch: Scratch
) -> None:
    truth_is_rows = len(true_places) < len(found_places)
    rows, row_places = (truth, true_places) if truth_is_rows else (found, found_places)
    columns, column_places = (found, found_places) if truth_is_rows else (truth, true_places)
    height, width = len(row_places), len(column_places)
    for row in range(height):
        a, cost = rows[row_places[row]], scratch.cost[row * width :]
        for column in range(width):
            b = columns[column_places[column]]
            cost[column] = _released_cost(a, b) if rules.released else _gated_cost(a, b, rules, height)
    column_of = cheapest_assignment(height, width, scratch)
    for row in range(len(row_places)):
        first, second = row_places[row], column_places[column_of[row]]
        t, f = (first, second) if truth_is_rows else (second, first)
        if passes(iou(truth[t], found[f]), rules):
            _pair(truth, t, found, f, rules)


@compiled
def _root(parent: Array, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@compiled
def match_page(truth: Array, found: Array, rules: Rules, scratch: Scratch) -> None:
    """Set each matched box's link and verdict."""
    trues, nodes = len(truth), len(truth) + len(found)
    parent, following, members = scratch.places[0], scratch.places[1], scratch.places[2]
    for node in range(nodes):
        parent[node], following[node] = node, -1
    if rules.released:
        _assign(truth, parent[:trues], found, parent[: len(found)], rules, scratch)
        return

    # Boxes compete only within a cluster of pairs that pass the gate, and most clusters are one pair.
    for t in range(trues):
        for f in range(len(found)):
            if found[f].top >= truth[t].bottom:
                break  # sorted by top
            if found[f].bottom > truth[t].top and passes(iou(truth[t], found[f]), rules):
                a, b = _root(parent, t), _root(parent, trues + f)
                parent[max(a, b)] = min(a, b)
    # A cluster's root is its first true box. Chain the other members to it, in order.
    for node in range(nodes - 1, -1, -1):
        root = _root(parent, node)
        if root != node:
            following[node], following[root] = following[root], node

    for root in range(trues):
        if parent[root] != root or following[root] < 0:
            continue
        count, true_count, node = 0, 0, root
        while node >= 0:
            members[count] = node if node < trues else node - trues
            count, true_count, node = count + 1, true_count + (node < trues), following[node]
        if count == 2:
            _pair(truth, members[0], found, members[1], rules)
        else:
            _assign(truth, members[:true_count], found, members[true_count:count], rules, scratch)
