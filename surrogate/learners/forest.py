"""Breiman's random forest for regression, with the rules of scikit-learn's RandomForestRegressor.

That one sorts every column again at every node, which took most of the time of a whole analysis. Here each
column is sorted once, splits keep the order, and a column that has become constant is left behind.
"""

import numpy as np

from osseo.compiled import inline, kernel

from .predictors import Trees

Array = np.ndarray


def grow_forest(x: Array, y: Array, trees: int, feature_share: float, drawn: int, seed: int) -> Trees:
    """Each tree is grown to single rows on `drawn` rows, taken with replacement."""
    columns, random = np.ascontiguousarray(x.T, np.float32), np.random.default_rng(seed)
    order, tried = np.argsort(columns).astype(np.int32), max(1, int(feature_share * len(columns)))
    parts, centred = [], y - y.mean()
    for own in random.integers(2**31, size=trees):
        counts = np.bincount(random.integers(len(y), size=drawn), minlength=len(y)).astype(float)
        parts.append(_grow(columns, centred, counts, order, tried, own))
    feature, threshold, children, value, cover = map(np.concatenate, zip(*parts, strict=True))
    sizes = [len(part[0]) for part in parts]
    roots = np.cumsum([0, *sizes[:-1]], dtype=np.int32)
    return Trees(roots, feature, threshold, children + roots.repeat(sizes)[:, None], (value + y.mean()) / trees, cover)


@kernel
def _grow(columns: Array, y: Array, counts: Array, order: Array, tried: int, seed: int) -> tuple[Array, ...]:
    """One tree's arrays as `Trees` has them. A node owns the same span of every row of `rows` that still varies."""
    np.random.seed(seed)
    width, size, sums = len(columns), np.count_nonzero(counts), counts * y
    rows = np.empty((width, size + 1), np.uint32)
    for column in range(width):
        at = 0
        for row in order[column]:
            rows[column, at] = row
            at += counts[row] > 0
    most = 2 * size - 1
    feature, threshold, children = np.zeros(most, np.int16), np.zeros(most, np.float32), np.empty((most, 2), np.int32)
    total, cover, spans = np.empty(most), np.empty(most), np.empty((most, 3), np.int64)
    live = np.empty((most, width), np.int16)  # each node's columns that may vary; their count is last in its span
    goes_left, aside = np.empty(len(y), np.uint32), np.empty(size, np.uint32)
    total[0], cover[0], spans[0], live[0], made = sums.sum(), counts.sum(), (0, size, width), np.arange(width), 1
    for node in range(most):
        if node == made:
            break
        start, stop, varying = spans[node, 0], spans[node, 1], 0
        children[node, 0] = children[node, 1] = node
        for at in range(spans[node, 2]):
            column = live[node, varying] = live[node, at]
            varying += columns[column, rows[column, start]] < columns[column, rows[column, stop - 1]]
        if not varying:
            continue
        merit, middle, left, weight, found = -1.0, 0, 0.0, 0.0, 0
        for at in range(_draw(live[node, :varying], tried, width) if varying > 1 else 1):
            column = live[node, at]
            split = _best_split(columns[column], rows[column, start:stop], sums, counts, total[node], cover[node])
            if split[0] > merit:
                merit, middle, left, weight, found = split[0], start + split[1], split[2], split[3], column
        below, above = columns[found, rows[found, middle - 1]], columns[found, rows[found, middle]]
        halfway = np.float32(below / 2 + above / 2)
        feature[node], threshold[node] = found, halfway if halfway < above else below
        for child, low, high, own_total, own_cover in (
            (made, start, middle, left, weight),
            (made + 1, middle, stop, total[node] - left, cover[node] - weight),
        ):
            children[node, child - made], total[child], cover[child] = child, own_total, own_cover
            spans[child, 0], spans[child, 1], spans[child, 2] = low, high, varying
            for at in range(varying):
                live[child, at] = live[node, at]
        made += 2
        if varying > 1:
            for at in range(start, stop):
                goes_left[rows[found, at]] = at < middle
            for at in range(varying):
                _partition(rows[live[node, at], start:stop], goes_left, aside)
    return (
        feature[:made],
        threshold[:made],
        children[:made],
        total[:made] / cover[:made],
        cover[:made].astype(np.float32),
    )


@inline
def _draw(varying: Array, tried: int, width: int) -> int:
    """Shuffle the columns that vary. Returns how many of them are among `tried` drawn from all, but at least one."""
    count = 0
    for at in range(len(varying)):
        other = at + int(np.random.random() * (len(varying) - at))
        varying[at], varying[other] = varying[other], varying[at]
        count += np.random.random() * (width - at) < tried - count
    return max(count, 1)


@inline
def _best_split(
    values: Array, rows: Array, sums: Array, counts: Array, total: float, cover: float
) -> tuple[float, int, float, float]:
    """The merit of the split that leaves the least squared error, and its left side's rows, sum and weight."""
    best, count, best_left, best_weight, left, weight = -1.0, 0, 0.0, 0.0, 0.0, 0.0
    for at in range(1, len(rows)):
        row = rows[at - 1]
        left, weight = left + sums[row], weight + counts[row]
        if values[row] < values[rows[at]]:
            merit = left * left / weight + (total - left) ** 2 / (cover - weight)
            if merit > best:
                best, count, best_left, best_weight = merit, at, left, weight
    return best, count, best_left, best_weight


@inline
def _partition(rows: Array, goes_left: Array, aside: Array) -> None:
    """Move the rows that go left to the front, keeping the order on both sides."""
    left = right = 0
    for row in rows:
        rows[left] = aside[right] = row
        left, right = left + goes_left[row], right + 1 - goes_left[row]
    for at in range(right):
        rows[left + at] = aside[at]
