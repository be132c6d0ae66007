"""Both layout protocols, written slowly and plainly on SciPy, to check the compiled matcher against.

A box is (label, (x, y, w, h)) in whole numbers, so that fractions keep every threshold exact.
"""

from fractions import Fraction

import numpy as np
from scipy.optimize import linear_sum_assignment

HALF = Fraction(1, 2)


def corners(box):
    x, y, width, height = box[1]
    return x, y, x + width, y + height


def gaps(*boxes):
    lefts, tops, rights, bottoms = zip(*map(corners, boxes), strict=True)
    return max(lefts) - min(rights), max(tops) - min(bottoms)


def shared(*boxes):
    across, down = gaps(*boxes)
    return across * down if across < 0 and down < 0 else 0


def iou(a, b):
    both = shared(a, b)
    return Fraction(both, shared(a) + shared(b) - both) if both else 0


def hull(boxes):
    lefts, tops, rights, bottoms = zip(*map(corners, boxes), strict=True)
    return None, (min(lefts), min(tops), max(rights) - min(lefts), max(bottoms) - min(tops))


def groups(members, are_neighbours):
    found = []
    for member in members:
        touching = [group for group in found if any(are_neighbours(member, other) for other in group)]
        found = [group for group in found if group not in touching] + [{member}.union(*touching)]
    return sorted((group for group in found if len(group) > 1), key=min)


def released_page(truths, found, size):
    """Strict and adjusted (tp, fp, fn)."""
    cost = np.ones((len(found), len(truths)), np.float32)
    for f, t in np.ndindex(cost.shape):
        both = np.float32(shared(found[f], truths[t]))
        overlap = both and both / (np.float32(shared(found[f])) + np.float32(shared(truths[t])) - both)
        cost[f, t] = np.float32(1) - overlap + np.float32(0.25 * (found[f][0] != truths[t][0]))
    assigned = zip(*linear_sum_assignment(cost.astype(float)), strict=True)
    pairs = [(f, t) for f, t in assigned if iou(found[f], truths[t]) >= HALF]
    free_found = set(range(len(found))) - {f for f, _ in pairs}
    free_truths = set(range(len(truths))) - {t for _, t in pairs}
    strict = len(pairs), len(free_found), len(free_truths)

    def recover(targets, free_targets, pieces, free_pieces):
        def are_neighbours(a, b):
            distances = gaps(pieces[a], pieces[b])
            return pieces[a][0] == pieces[b][0] and min(distances) <= 0 and max(distances) < 0.02 * max(size)

        recovered = 0
        for t in sorted(free_targets):
            candidates = [p for p in sorted(free_pieces) if iou(pieces[p], targets[t])]
            fits = [
                (iou(hull([pieces[p] for p in group]), targets[t]), group)
                for group in groups(candidates, are_neighbours)
            ]
            fit, group = max(fits, key=lambda each: each[0], default=(0, None))
            if fit >= HALF and fit > max(iou(pieces[p], targets[t]) for p in candidates):
                free_targets.remove(t)
                free_pieces -= group
                recovered += 1
        return recovered

    recovered = recover(truths, free_truths, found, free_found) + recover(found, free_found, truths, free_truths)
    return strict, (len(pairs) + recovered, len(free_found), len(free_truths))


def _joined(target, seed, pieces, free, by_coverage):
    """The pieces that together make up the target, if any."""
    candidates = [p for p in free if pieces[p][0] == target[0] and 2 * shared(pieces[p], target) >= shared(pieces[p])]
    added = {} if seed is None else {seed: shared(pieces[seed], target)}
    for p in sorted(candidates, key=lambda p: (-shared(pieces[p], target), p)):
        new = shared(pieces[p], target) - sum(shared(pieces[p], pieces[kept], target) for kept in added)
        if 2 * new >= shared(pieces[p]):
            added[p] = new

    def are_neighbours(a, b):
        sizes = [pieces[p][1][2:] for p in added]
        reach = [max(min(size[axis], max(size) / 2) for size in sizes) for axis in (0, 1)]
        across, down = gaps(pieces[a], pieces[b])
        return min(across, down) <= 0 and across <= reach[0] and down <= reach[1]

    def fit(group):
        if not by_coverage:
            return iou(hull([pieces[p] for p in group]), target)
        outside = sum(shared(pieces[p]) - shared(pieces[p], target) for p in group)
        return Fraction(sum(added[p] for p in group), shared(target) + outside)

    choices = [group for group in groups(added, are_neighbours) if seed in (None, *group) and fit(group) >= HALF]
    return max(choices, key=fit, default=set())


def our_page(truths, found):
    """Strict and adjusted (tp, fp, fn), for pages whose cheapest matching is not tied."""
    truths, found = (
        sorted(boxes, key=lambda box: (box[1][1], box[1][0], box[1][3], box[1][2])) for boxes in (truths, found)
    )
    cost = np.full((len(truths), len(found)), 1e4)
    for t, f in np.ndindex(cost.shape):
        if (overlap := iou(truths[t], found[f])) >= HALF:
            cost[t, f] = 1 - overlap + 0.25 * (truths[t][0] != found[f][0])
    pairs = [(t, f) for t, f in zip(*linear_sum_assignment(cost), strict=True) if cost[t, f] < 2]
    matches = {t: f for t, f in pairs if truths[t][0] == found[f][0]}
    missed = set(range(len(truths))) - set(matches)
    strays = set(range(len(found))) - {f for _, f in pairs}
    wrong_class = len(pairs) - len(matches)
    strict = len(matches), len(strays) + wrong_class, len(missed)

    for t in [*sorted(matches), *sorted(missed)]:
        if group := _joined(truths[t], matches.get(t), found, strays, by_coverage=True):
            strays -= group
            missed.discard(t)
            matches.pop(t, None)
    matched_truth = {f: t for t, f in matches.items()}
    for f in [*sorted(matched_truth), *sorted(strays)]:
        swallows = any(box[0] != found[f][0] and 2 * shared(box, found[f]) >= shared(box) for box in truths)
        if not swallows and (group := _joined(found[f], matched_truth.get(f), truths, missed, by_coverage=False)):
            missed -= group
            strays.discard(f)
    return strict, (len(truths) - len(missed), len(strays) + wrong_class, len(missed))
