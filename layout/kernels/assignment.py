"""The Hungarian method, by shortest augmenting paths (Crouse, 2016).

Calling SciPy once per page would take longer than all the rest of scoring. Ties fall as they do in SciPy's
`linear_sum_assignment`, because the released scorer's counts depend on that.
"""

import numpy as np

from parserig.layout.kernels.compiling import compiled
from parserig.layout.kernels.interface import Array, Scratch


@compiled
def cheapest_assignment(rows: int, columns: int, scratch: Scratch) -> Array:
    """The column for each row of `scratch.cost`. There must be at least as many columns as rows."""
    row_price, column_price, distance = scratch.prices[0], scratch.prices[1], scratch.prices[2]
    column_of, row_of, reached_from = scratch.pairing[0], scratch.pairing[1], scratch.pairing[2]
    # Columns still open come first; settled ones collect at the end.
    queue = scratch.pairing[3]
    for place in range(columns):
        row_price[place], column_price[place], column_of[place], row_of[place] = 0.0, 0.0, -1, -1
    for newcomer in range(rows):
        for place in range(columns):
            queue[place] = columns - 1 - place
            distance[place] = np.inf
        still_open, row, length, column = columns, newcomer, 0.0, -1
        while row >= 0:
            nearest, shortest, cost = -1, np.inf, scratch.cost[row * columns :]
            for place in range(still_open):
                column = queue[place]
                through_row = length + cost[column] - row_price[row] - column_price[column]
                if through_row < distance[column]:
                    distance[column], reached_from[column] = through_row, row
                if distance[column] < shortest or (distance[column] == shortest and row_of[column] < 0):
                    nearest, shortest = place, distance[column]
            column, length = queue[nearest], shortest
            still_open -= 1
            queue[nearest], queue[still_open] = queue[still_open], column
            row = row_of[column]

        row_price[newcomer] += length
        for place in range(still_open, columns):
            settled = queue[place]
            column_price[settled] -= length - distance[settled]
            if row_of[settled] >= 0:
                row_price[row_of[settled]] += length - distance[settled]
        while column >= 0:
            row = reached_from[column]
            row_of[column] = row
            column_of[row], column = column, column_of[row]
    return column_of
