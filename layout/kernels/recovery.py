"""The adjusted pass: join neighbouring pieces, on either side, and match the whole. See docs/layout.md."""

import numpy as np

from parserig.layout.kernels.compiling import compiled
from parserig.layout.kernels.geometry import STEPS, TOLERANCE, iou, is_most_of, passes, shared_area
from parserig.layout.kernels.interface import Array, Box, Rules, Scratch
from parserig.layout.verdicts import DUPLICATE, MATCHED, MERGED, SPLIT, UNMATCHED, WRONG_CLASS


@compiled
def _is_free(box: Box, is_true: bool) -> bool:
    """A prediction that fits a true box of another class is about that box. The true box may yet be found."""
    return bool(box.verdict == UNMATCHED or (is_true and box.verdict == WRONG_CLASS))


@compiled
def _overlap_within(a: Box, b: Box, target: Box) -> float:
    width = min(a.right, b.right, target.right) - max(a.left, b.left, target.left)
    height = min(a.bottom, b.bottom, target.bottom) - max(a.top, b.top, target.top)
    return float(max(width, 0.0) * max(height, 0.0))


@compiled
def _drop_redundant(target: Box, pieces: Array, candidates: Array, count: int, seeded: bool) -> int:
    """Keep a piece if most of it covers a part of the target that no larger piece covers."""
    for unsorted in range(seeded + 1, count):
        place, inside = candidates[unsorted].place, candidates[unsorted].inside
        size, slot = np.rint(inside / target.area * STEPS), unsorted
        while slot > seeded and np.rint(candidates[slot - 1].inside / target.area * STEPS) < size:
            candidates[slot] = candidates[slot - 1]
            slot -= 1
        candidates[slot].place, candidates[slot].inside = place, inside
    kept = 0
    for index in range(count):
        piece, added = pieces[candidates[index].place], candidates[index].inside
        for earlier in range(kept):
            added -= _overlap_within(piece, pieces[candidates[earlier].place], target)
            if added <= 0:
                break
        if index < seeded or is_most_of(added, piece):
            candidates[kept] = candidates[index]
            candidates[kept].added = added
            kept += 1
    return kept


@compiled
def _reach(pieces: Array, candidates: Array, count: int) -> tuple[float, float]:
    """The widest gaps to bridge, across and down: the thickest piece, but at most half its length."""
    across, down = 0.0, 0.0
    for index in range(count):
        piece = pieces[candidates[index].place]
        width, height = piece.right - piece.left, piece.bottom - piece.top
        half_length = max(width, height) / 2
        across, down = max(across, min(width, half_length)), max(down, min(height, half_length))
    return across, down


@compiled
def _are_neighbours(a: Box, b: Box, across: float, down: float, rules: Rules) -> bool:
    gap_x = max(a.left, b.left) - min(a.right, b.right)
    gap_y = max(a.top, b.top) - min(a.bottom, b.bottom)
    if rules.released:
        return bool(a.label == b.label and ((gap_x <= 0 and gap_y < down) or (gap_y <= 0 and gap_x < across)))
    slack = TOLERANCE * max(a.right - a.left, a.bottom - a.top)
    return bool(min(gap_x, gap_y) <= slack and gap_x <= across + slack and gap_y <= down + slack)


@compiled
def _fit(target: Box, pieces: Array, group: Array, by_coverage: bool, hull: Box) -> float:
    """IoU between the target and the group's hull, or the area that the group really covers."""
    hull.left, hull.top, hull.right, hull.bottom = np.inf, np.inf, -np.inf, -np.inf
    covered, outside = 0.0, 0.0
    for member in group:
        piece = pieces[member.place]
        hull.left, hull.top = min(hull.left, piece.left), min(hull.top, piece.top)
        hull.right, hull.bottom = max(hull.right, piece.right), max(hull.bottom, piece.bottom)
        covered, outside = covered + member.added, outside + piece.area - member.inside
    hull.area = (hull.right - hull.left) * (hull.bottom - hull.top)
    return float(covered / (target.area + outside)) if by_coverage else iou(hull, target)


@compiled
def _best_group(
    target: Box, pieces: Array, count: int, kind: int, page_reach: float, rules: Rules, scratch: Scratch
) -> Array:
    """Sort the candidates into groups of neighbours, and return the one to join, which may be empty."""
    candidates, hull = scratch.candidates, scratch.boxes[2, 0]
    across, down = (page_reach, page_reach) if rules.released else _reach(pieces, candidates, count)
    best_fit, best_start, best_end, best_first = 0.0, 0, 0, -1
    if rules.released:
        for index in range(count):
            best_fit = max(best_fit, iou(target, pieces[candidates[index].place]))
    end = 0
    while end < count:
        start, visited, first = end, end, candidates[end].place
        end += 1
        while visited < end:
            piece = pieces[candidates[visited].place]
            first = min(first, candidates[visited].place)
            for other in range(end, count):
                if _are_neighbours(piece, pieces[candidates[other].place], across, down, rules):
                    candidates[count] = candidates[other]
                    candidates[other] = candidates[end]
                    candidates[end] = candidates[count]
                    end += 1
            visited += 1
        if end - start > 1:
            # A parser can draw slivers to span a box. True boxes can't be gamed, so their hull will do.
            fit = _fit(target, pieces, candidates[start:end], kind == SPLIT and not rules.released, hull)
            rank = fit if rules.released else np.rint(fit * STEPS) / STEPS
            if passes(fit, rules) and (rank > best_fit or (rank == best_fit and first < best_first)):
                best_fit, best_start, best_end, best_first = rank, start, end, first
        if target.verdict == MATCHED:
            break  # only the group of its match can extend it
    return candidates[best_start:best_end]


@compiled
def _swallows_another_class(prediction: Box, truth: Array) -> bool:
    swallows = False
    for box in truth:
        swallows |= box.label != prediction.label and is_most_of(shared_area(prediction, box), box)
    return swallows


@compiled
def _join(targets: Array, pieces: Array, kind: int, page_reach: float, rules: Rules, scratch: Scratch) -> None:
    """For SPLIT the targets are true boxes and the pieces predictions; for MERGED, the reverse."""
    candidates, free, free_count = scratch.candidates, scratch.places[0], 0
    for place in range(len(pieces)):
        if _is_free(pieces[place], kind == MERGED):
            free[free_count] = place
            free_count += 1
    if not free_count:
        return
    # Matches take their leftover pieces first, so that a duplicate of one can't live off them.
    for seeded in (True, False):
        if seeded and rules.released:
            continue
        for t in range(len(targets)):
            target = targets[t]
            if not (target.verdict == MATCHED if seeded else _is_free(target, kind == SPLIT)):
                continue
            count = 0
            if seeded:
                candidates[0].place, candidates[0].inside = (
                    target.link,
                    shared_area(target, pieces[target.link]),
                )
                count = 1
            for index in range(free_count):
                piece = pieces[free[index]]
                if rules.released or piece.label == target.label:
                    inside = shared_area(target, piece)
                    fits = inside > 0 and (rules.released or is_most_of(inside, piece))
                    if fits and _is_free(piece, kind == MERGED):
                        candidates[count].place, candidates[count].inside = free[index], inside
                        count += 1
            if count > 1 and not rules.released:
                if kind == MERGED and _swallows_another_class(target, pieces):
                    continue
                count = _drop_redundant(target, pieces, candidates, count, seeded)
            if count > 1:
                group = _best_group(target, pieces, count, kind, page_reach, rules, scratch)
                for member in group:
                    pieces[member.place].verdict, pieces[member.place].link = kind, t
                    target.verdict, target.link = kind, group[0].place


@compiled
def _mark_duplicates(truth: Array, found: Array, rules: Rules) -> None:
    for box in found:
        if box.verdict == UNMATCHED and not box.excused:
            for t in range(len(truth)):
                target = truth[t]
                if target.label == box.label and not _is_free(target, True):
                    shared = shared_area(box, target)
                    if shared > 0 and (is_most_of(shared, box) or passes(iou(box, target), rules)):
                        box.verdict, box.link = DUPLICATE, t
                        break


@compiled
def recover_page(truth: Array, found: Array, page_reach: float, rules: Rules, scratch: Scratch) -> None:
    """Follows `match_page`. It never undoes a match, so adjusted F1 is never below strict."""
    # Both sides go through one call, which Numba would otherwise compile once for each constant.
    for kind in (SPLIT, MERGED):
        targets, pieces = (truth, found) if kind == SPLIT else (found, truth)
        _join(targets, pieces, kind, page_reach, rules, scratch)
    _mark_duplicates(truth, found, rules)
