"""The Hungarian method, by shortest augmenting paths (Crouse, 2016).

Calling SciPy once per page would take longer than all the rest of scoring. Ties fall as they do in SciPy's
`linear_sum_assignment`, because the released scorer's counts depend on that.
"""

import numpy as np

from parserig.layout.kernels.geometry import Array
from parserig.layout.kernels.jit import helper


@helper
def cheapest_assignment(cost: Array) -> Array:
    """The column for each row. There must be at least as many columns as rows."""
    rows, columns = cost.shape
    row_price, column_price = np.zeros(rows), np.zeros(columns)
    column_of, row_of = np.full(rows, -1), np.full(columns, -1)
    distance, reached_from = np.zeros(columns), np.full(columns, -1)
    # Columns still open come first; settled ones collect at the end.
    queue = np.full(columns, -1)
    for newcomer in range(rows):
        for place in range(columns):
            queue[place] = columns - 1 - place
            distance[place] = np.inf
        still_open, row, length, column = columns, newcomer, 0.0, -1
        while row >= 0:
            nearest, shortest = -1, np.inf
            for place in range(still_open):
                column = queue[place]
                through_row = length + cost[row, column] - row_price[row] - column_price[column]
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
