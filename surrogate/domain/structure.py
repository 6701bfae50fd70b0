"""This module finds how a table of cases was laid out: its near-copies, crossed inputs and inputs that vary together.

It works on *codes*: for one input, an integer for each row, which is equal in rows whose values are equal or nearly so.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse, spatial
from scipy.sparse import csgraph

from osseo.surrogate.data import Columns, Input

Array = np.ndarray

REPEATED = 1.5
"""Values count as repeated if there are this many rows for each."""
RADII = np.array([6e-2, 3e-2, 1.5e-2, 7e-3, 3e-3, 1e-3, 1e-4, 1e-6])
"""The distances by which near-copies may differ, as shares of each range. They are tried from the largest down."""
ROUNDING = 2e-3
"""How far rounding may move a value, as a share of its range."""
MOST_SKIPPED = 3
"""Near-copies are sought across at most this many inputs whose levels scatter."""
COMPARED_POINTS = 300
"""The radius of near-copies is judged on about this many rows."""
MOST_COMPARED_INPUTS = 8
"""Near-copies are sought in at most this many inputs."""
MOST_FREE_INPUTS = 2
"""Near-copies may differ freely in this many inputs, as a specimen does in the loads that it was measured at."""
MOST_SEARCHED_ROWS = 5000
"""Those free inputs are sought only in tables of up to this many rows."""
MOST_PAIRS = 5_000_000
"""With more pairs of near-copies than this, the pairs are not all listed."""
LINKED_CELLS = 4
"""Each point is then linked to this many others."""


@dataclass(frozen=True, eq=False)
class Structure:
    """The layout of a table of cases."""

    codes: dict[str, Array]
    """The (rows,) codes of each input that varies."""
    axes: tuple[str, ...]
    """The inputs that each change while all the others stay, as in a grid."""
    crossed: tuple[str, ...]
    """The axes, and the inputs that form a grid once those are set aside."""
    blocks: tuple[tuple[str, ...], ...]
    """The other inputs, in sets that change together, such as a geometry's. That with the most values is first."""

    def numbers(self, names: Sequence[str]) -> Array:
        """Return (rows,) integers from zero that are equal in the rows where all these inputs are."""
        return _joint_codes([self.codes[name] for name in names])

    def distinct_rows(self, names: Sequence[str]) -> Array:
        """Return the first row of each distinct combination of these inputs."""
        return _first_rows(self.numbers(names))

    def among(self, rows: Array) -> "Structure":
        """Return the same structure, with the codes of these rows alone."""
        return replace(self, codes={name: codes[rows] for name, codes in self.codes.items()})

    def repeats(self, names: Sequence[str]) -> bool:
        """Return whether the values of these inputs come back in cases that differ otherwise."""
        return _count_distinct(self.codes.values()) >= REPEATED * _count_distinct(self.codes[name] for name in names)


def find_structure(inputs: Sequence[Input], numbers: Columns) -> Structure:
    """Return the layout of the cases. `numbers` has levels as their positions, and at least one input must vary."""
    varied = [parameter for parameter in inputs if np.ptp(numbers[parameter.name])]
    shares = {parameter.name: parameter.shares(numbers[parameter.name]) for parameter in varied}
    measured = [parameter.name for parameter in varied if not parameter.levels]
    codes = {name: _column_codes(values) for name, values in shares.items()}

    # An input is scattered if its exact values hardly repeat. Only such inputs can hide near-copies.
    scattered = [name for name in measured if len(np.unique(shares[name])) > len(shares[name]) / REPEATED]
    scattered.sort(key=lambda name: codes[name].max())
    # Copies of a geometry differ in their loads, which are the inputs that have fallen into the fewest levels.
    possible_loads = sum(_is_repeated(codes[name]) for name in scattered)
    for skipped in range(min(possible_loads, MOST_SKIPPED) + 1):
        many_merged = _merge_near_copies(codes, shares, scattered[skipped:])
        if many_merged and skipped:
            break
    _merge_copies_with_free_inputs(codes, shares, [name for name in scattered if not _is_repeated(codes[name])])

    # Setting the axes of a grid aside may reveal a further grid among the other inputs.
    axes = _axes(codes)
    rest = list(codes)
    newly_crossed = axes
    while newly_crossed:
        rest = [name for name in rest if name not in newly_crossed]
        newly_crossed = _axes({name: codes[name] for name in rest})
    crossed = tuple(name for name in codes if name not in rest)

    _merge_near_copies(codes, shares, [name for name in rest if name in measured])
    blocks = _blocks({name: codes[name] for name in rest}) if rest else []
    return Structure(codes, tuple(axes), crossed, tuple(blocks))


def components(pairs: Array, count: int) -> Array:
    """Return the connected component of each of `count` vertices, given the (edges, 2) pairs that are joined."""
    graph = sparse.coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(count, count))
    _, labels = csgraph.connected_components(graph, directed=False)
    return labels


def _joint_codes(columns: Sequence[Array]) -> Array:
    """Return codes that are equal where those of all the columns are, numbered in order of first appearance."""
    joint = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        joint = pd.factorize(joint * (column.max() + 1) + column)[0]
        if joint[-1] == len(joint) - 1:  # Every row differs already.
            break
    return joint


def _count_distinct(columns: Iterable[Array]) -> int:
    """Return the number of distinct rows in some columns of codes."""
    columns = list(columns)
    return int(_joint_codes(columns).max()) + 1 if columns else 1


def _first_rows(codes: Array) -> Array:
    """Return the first row that has each code, in the order of the codes."""
    _, rows = np.unique(codes, return_index=True)
    return rows


def _is_repeated(codes: Array) -> bool:
    return len(codes) >= REPEATED * _count_distinct([codes])


def _near_copies(points: Array) -> Array:
    """Return codes for distinct (rows, inputs) points, equal within clusters that lie far apart for their size.

    A radius is that of such clusters if three times the radius brings few further pairs of points together. A
    loose radius must also find a copy for most points, since chance alone puts a few points that near.
    """
    count, dimensions = points.shape
    tree = spatial.KDTree(points)
    sample = spatial.KDTree(points[:: 1 + count // COMPARED_POINTS])
    neighbours = sample.count_neighbors(tree, np.append(RADII, 3 * RADII), p=np.inf) - sample.n
    within_radius, within_triple = neighbours.reshape(2, -1)

    pairs_by_chance = count**2 * (3 * RADII) ** dimensions
    loose = (pairs_by_chance > 0.01) | (RADII > 0.02)
    fewest_neighbours = np.where(loose, sample.n / 2, 1)
    most_growth = 1.6 if dimensions > 2 else 1.2  # Among evenly spread points it would be 3 ** dimensions.
    suitable = (within_radius >= fewest_neighbours) & (within_triple <= most_growth * within_radius)

    expected_pairs = within_triple / sample.n * count / 2
    for radius, pairs in zip(RADII[suitable], expected_pairs[suitable], strict=True):
        if pairs <= MOST_PAIRS:
            links = tree.query_pairs(1.5 * radius, p=np.inf, output_type="ndarray")
        else:
            links = _few_links(points, 1.5 * radius)
        clusters = components(links, count)
        if clusters.max() > 0:
            return clusters
    return np.arange(count)


def _few_links(points: Array, reach: float) -> Array:
    """Return (links, 2) pairs of points within reach that join dense clusters, without listing all their pairs.

    One point represents each cell of a lattice, and every point is linked to the nearest few of those.
    """
    lattice = ((points - points.min(axis=0)) // reach).astype(np.int64)
    representatives = _first_rows(_joint_codes(list(lattice.T)))
    tree = spatial.KDTree(points[representatives])
    _, nearest = tree.query(points, LINKED_CELLS, p=np.inf, distance_upper_bound=reach)
    in_reach = nearest < len(representatives)
    linked_points, _ = np.nonzero(in_reach)
    to_representatives = np.column_stack([linked_points, representatives[nearest[in_reach]]])
    among_representatives = representatives[tree.query_pairs(reach, p=np.inf, output_type="ndarray")]
    return np.vstack([to_representatives, among_representatives])


def _column_codes(shares: Array) -> Array:
    """Return the codes of one input. Levels that scatter a little, such as measured loads, get one code each."""
    distinct, codes = np.unique(shares.round(12), return_inverse=True)
    clusters = _near_copies(distinct[:, None])
    # A few random values often fall into loose pairs by chance, so loose clusters must be larger to count.
    widest_step = np.diff(distinct)[np.diff(clusters) == 0].max(initial=0)
    least_mean_size = REPEATED if widest_step <= ROUNDING else 2 * REPEATED
    return clusters[codes] if len(distinct) >= least_mean_size * (clusters.max() + 1) else codes


def _merge_near_copies(codes: dict[str, Array], shares: Columns, names: Sequence[str]) -> bool:
    """Give rows that nearly agree in all these inputs the codes of the first of them. Return whether many rows do."""
    if len(names) < 2:
        return False
    point_of_row = _joint_codes([codes[name] for name in names])
    row_of_point = _first_rows(point_of_row)
    points = np.column_stack([shares[name][row_of_point] for name in names])
    clusters = _near_copies(points[:, :MOST_COMPARED_INPUTS])
    originals = _first_rows(clusters)[clusters]
    # A point stays apart if it is far from its original, in an input that was not compared or through a chain of links.
    is_near = np.abs(points - points[originals]).max(axis=1) <= 2 * RADII[0]
    originals = np.where(is_near, originals, np.arange(len(points)))
    original_rows = row_of_point[originals][point_of_row]
    for name in names:
        codes[name] = codes[name][original_rows]
    return len(point_of_row) >= REPEATED * len(set(originals.tolist()))


def _merge_copies_with_free_inputs(codes: dict[str, Array], shares: Columns, names: Sequence[str]) -> None:
    """Merge rows that nearly agree in all but a few of these inputs, such as a specimen measured at each load."""
    if not names or len(names) > MOST_COMPARED_INPUTS or len(codes[names[0]]) > MOST_SEARCHED_ROWS:
        return
    for count in range(1, MOST_FREE_INPUTS + 1):
        for free in combinations(names, count):
            merged = dict(codes)
            if _merge_near_copies(merged, shares, [name for name in names if name not in free]):
                codes.update(merged)
                return


def _axes(codes: Mapping[str, Array]) -> list[str]:
    """Return each input without which the distinct rows are repeated."""
    # With the input of the most values first, `_joint_codes` can stop soonest.
    ordered = sorted(codes, key=lambda name: -codes[name].max())
    distinct_rows = _count_distinct(codes[name] for name in ordered)
    axes = []
    for name in codes:
        without_it = _count_distinct(codes[other] for other in ordered if other != name)
        if distinct_rows >= REPEATED * without_it:
            axes.append(name)
    return axes


def _blocks(codes: Mapping[str, Array]) -> list[tuple[str, ...]]:
    """Return the sets of inputs whose values are repeated together, or else all the inputs as one set."""
    names = list(codes)
    distinct_rows = _first_rows(_joint_codes(list(codes.values())))
    rows = len(distinct_rows)
    columns = [codes[name][distinct_rows] for name in names]
    counts = [_count_distinct([column]) for column in columns]

    def linked(first: int, second: int) -> bool:
        """Return whether two inputs have far fewer pairs of values than independent ones would."""
        cells = counts[first] * counts[second]
        share_filled_by_chance = -np.expm1(-rows / cells)
        return _count_distinct([columns[first], columns[second]]) < 0.6 * cells * share_filled_by_chance

    repeated = [position for position, count in enumerate(counts) if rows >= REPEATED * count]
    pairs = np.array([pair for pair in combinations(repeated, 2) if linked(*pair)], int).reshape(-1, 2)
    labels = components(pairs, len(names))
    sizes = {}
    for label in np.unique(labels[pairs]):
        members = np.flatnonzero(labels == label)
        size = _count_distinct(columns[member] for member in members)
        if rows >= REPEATED * size:
            sizes[tuple(names[member] for member in members)] = size
    return sorted(sizes, key=lambda block: -sizes[block]) or [tuple(names)]
