"""The strict pass: one-to-one matching on one page."""

import numpy as np

from parserig.layout.kernels.assignment import cheapest_assignment
from parserig.layout.kernels.geometry import STEPS, Array, Box, Rules, iou, passes, shared_area
from parserig.layout.kernels.jit import helper
from parserig.layout.verdicts import MATCHED, WRONG_CLASS

CLASS_PENALTY = 0.25


@helper
def _released_cost(a: Box, b: Box) -> float:
    """In single precision, which decides the released scorer's near ties."""
    shared = np.float32(shared_area(a, b))
    overlap = shared / (np.float32(a.area) + np.float32(b.area) - shared) if shared > 0 else np.float32(0)
    return float(np.float32(1) - overlap + np.float32(CLASS_PENALTY if a.label != b.label else 0))


@helper
def _gated_cost(a: Box, b: Box, rules: Rules, pairs: int) -> float:
    overlap = iou(a, b)
    if not passes(overlap, rules):
        # Dearer than all the pairs together, so the most pairs come before the least cost.
        return 2 * STEPS * pairs
    # The extra step gives a tie to the same class.
    return float(np.rint((1 - overlap) * STEPS) + (CLASS_PENALTY * STEPS + 1 if a.label != b.label else 0))


@helper
def _pair(truth: Array, t: int, found: Array, f: int, rules: Rules) -> None:
    truth[t].link, found[f].link = f, t
    verdict = MATCHED if rules.released or truth[t].label == found[f].label else WRONG_CLASS
    truth[t].verdict, found[f].verdict = verdict, verdict


@helper
def _assign(truth: Array, true_places: Array, found: Array, found_places: Array, rules: Rules) -> None:
    truth_is_rows = len(true_places) < len(found_places)
    rows, row_places = (truth, true_places) if truth_is_rows else (found, found_places)
    columns, column_places = (found, found_places) if truth_is_rows else (truth, true_places)
    cost = np.empty((len(row_places), len(column_places)))
    for row in range(len(row_places)):
        for column in range(len(column_places)):
            a, b = rows[row_places[row]], columns[column_places[column]]
            cost[row, column] = _released_cost(a, b) if rules.released else _gated_cost(a, b, rules, len(cost))
    column_of = cheapest_assignment(cost)
    for row in range(len(row_places)):
        first, second = row_places[row], column_places[column_of[row]]
        t, f = (first, second) if truth_is_rows else (second, first)
        if passes(iou(truth[t], found[f]), rules):
            _pair(truth, t, found, f, rules)


@helper
def _root(parent: Array, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@helper
def match_page(truth: Array, found: Array, rules: Rules) -> None:
    """Set each matched box's link and verdict."""
    trues, nodes = len(truth), len(truth) + len(found)
    if rules.released:
        _assign(truth, np.arange(trues), found, np.arange(len(found)), rules)
        return

    # Boxes compete only within a cluster of pairs that pass the gate, and most clusters are one pair.
    parent = np.arange(nodes)
    for t in range(trues):
        for f in range(len(found)):
            if found[f].top >= truth[t].bottom:
                break  # sorted by top
            if found[f].bottom > truth[t].top and passes(iou(truth[t], found[f]), rules):
                a, b = _root(parent, t), _root(parent, trues + f)
                parent[max(a, b)] = min(a, b)
    # A cluster's root is its first true box. Chain the other members to it, in order.
    following = np.full(nodes, -1)
    for node in range(nodes - 1, -1, -1):
        root = _root(parent, node)
        if root != node:
            following[node], following[root] = following[root], node

    members = np.full(nodes, -1)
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
            _assign(truth, members[:true_count], found, members[true_count:count], rules)
