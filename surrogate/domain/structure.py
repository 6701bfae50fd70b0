"""Finding how a table of cases was laid out: near-copies, crossed inputs, and inputs that vary together."""

from collections.abc import Sequence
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
"""How far near-copies may differ, as a share of each range"""
ROUNDING = 2e-3
"""How far rounding may move a value, likewise"""
MOST_SKIPPED = 3
"""Near-copies are sought across at most this many inputs whose levels scatter."""
COMPARED_POINTS, MOST_COMPARED_INPUTS = 300, 8
"""The radius of near-copies is judged on this many rows, and they are sought in this many inputs."""
MOST_OWN_LOADS, MOST_SEARCHED_ROWS = 2, 5000
"""Near-copies may differ freely in this many inputs, which are sought in tables of up to so many rows."""
MOST_PAIRS, LINKED_CELLS = 5_000_000, 4
"""With more pairs of near-copies than this, each is linked to only so many others."""


@dataclass(frozen=True, eq=False)
class Structure:
    codes: dict[str, Array]
    """For each input that varies, (rows,) numbers that are equal where its values are, or nearly"""
    axes: tuple[str, ...]
    """Inputs that each change while all the others stay, as in a grid"""
    crossed: tuple[str, ...]
    """The axes, and the inputs that form a grid once those are set aside"""
    blocks: tuple[tuple[str, ...], ...]
    """The other inputs, in sets that change together, such as a geometry's. That with the most values is first."""

    def numbers(self, names: Sequence[str]) -> Array:
        """Return (rows,) numbers from zero that are equal where all these inputs are."""
        return _joint([self.codes[name] for name in names])

    def among(self, rows: Array) -> "Structure":
        """Return the same structure, with the codes of these rows alone."""
        return replace(self, codes={name: codes[rows] for name, codes in self.codes.items()})

    def repeats(self, names: Sequence[str]) -> bool:
        """Return whether the values of these inputs come back in cases that differ otherwise."""
        return _count(list(self.codes.values())) >= REPEATED * _count([self.codes[name] for name in names])


def find_structure(inputs: Sequence[Input], numbers: Columns) -> Structure:
    """`numbers` has levels as their positions. At least one input must vary."""
    shares = {one.name: one.shares(numbers[one.name]) for one in inputs if np.ptp(numbers[one.name])}
    measured = [one.name for one in inputs if one.name in shares and not one.levels]
    codes = {name: _column_codes(values) for name, values in shares.items()}
    scattered = [name for name in measured if len(np.unique(shares[name])) > len(shares[name]) / REPEATED]
    scattered.sort(key=lambda name: codes[name].max())
    # Copies of a geometry differ in their loads, which are the inputs that have fallen into the fewest levels.
    levelled = sum(_repeated(codes, name) for name in scattered)
    for skipped in range(min(levelled, MOST_SKIPPED) + 1):
        if _merge_near_copies(codes, shares, scattered[skipped:]) and skipped:
            break
    _merge_copies_at_own_loads(codes, shares, [name for name in scattered if not _repeated(codes, name)])
    axes = found = _axes(codes)
    rest = list(codes)
    while found:
        rest = [name for name in rest if name not in found]
        found = _axes({name: codes[name] for name in rest})
    _merge_near_copies(codes, shares, [name for name in rest if name in measured])
    blocks = _blocks({name: codes[name] for name in rest}) if rest else []
    return Structure(codes, tuple(axes), tuple(name for name in codes if name not in rest), tuple(blocks))


def components(pairs: Array, count: int) -> Array:
    """Return numbers for `count` things that are equal wherever the (links, 2) pairs connect two."""
    links = sparse.coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(count, count))
    return csgraph.connected_components(links, directed=False)[1]


def _joint(codes: Sequence[Array]) -> Array:
    joint = np.zeros(len(codes[0]), np.int64)
    for column in codes:
        joint = pd.factorize(joint * (column.max() + 1) + column)[0]
        if joint[-1] == len(joint) - 1:  # every row differs already
            break
    return joint


def _count(codes: Sequence[Array]) -> int:
    return int(_joint(codes).max()) + 1 if codes else 1


def _near_copies(points: Array) -> Array:
    """Number distinct (rows, inputs) points, equally within clusters that lie far apart for their size.

    A radius is that of such clusters if three times the radius brings few further pairs of points together. A
    loose radius must also find a copy for most points, since chance alone puts a few points that near.
    """
    tree = spatial.KDTree(points)
    sample = spatial.KDTree(points[:: 1 + len(points) // COMPARED_POINTS])
    near, wider = sample.count_neighbors(tree, np.append(RADII, 3 * RADII), p=np.inf).reshape(2, -1) - sample.n
    by_chance = len(points) ** 2 * (3 * RADII) ** points.shape[1]
    fewest = np.where((by_chance > 0.01) | (RADII > 0.02), sample.n / 2, 1)
    growth = 1.6 if points.shape[1] > 2 else 1.2  # evenly spread points have 3 to the power of the inputs
    fitting = (near >= fewest) & (wider <= growth * near)
    for radius, pairs in zip(RADII[fitting], wider[fitting] / sample.n * len(points) / 2, strict=True):
        if pairs <= MOST_PAIRS:
            links = tree.query_pairs(1.5 * radius, p=np.inf, output_type="ndarray")
        else:
            links = _few_links(points, 1.5 * radius)
        if (clusters := components(links, len(points))).max() > 0:
            return clusters
    return np.arange(len(points))


def _few_links(points: Array, reach: float) -> Array:
    """Return (links, 2) pairs of points within reach that join dense clusters, without listing all their pairs.

    One point stands for each cell of a lattice, and every point is linked to the nearest few of those.
    """
    cells = _joint(list(((points - points.min(axis=0)) // reach).astype(np.int64).T))
    leaders = np.unique(cells, return_index=True)[1]
    tree = spatial.KDTree(points[leaders])
    nearest = tree.query(points, LINKED_CELLS, p=np.inf, distance_upper_bound=reach)[1]
    found = nearest < len(leaders)
    to_leaders = np.column_stack([np.nonzero(found)[0], leaders[nearest[found]]])
    return np.vstack([to_leaders, leaders[tree.query_pairs(reach, p=np.inf, output_type="ndarray")]])


def _column_codes(shares: Array) -> Array:
    """Number one input's values. Levels that scatter a little, such as measured loads, get one number each."""
    distinct, codes = np.unique(shares.round(12), return_inverse=True)
    clusters = _near_copies(distinct[:, None])
    # A few random values often fall into loose pairs by chance.
    width = np.diff(distinct)[np.diff(clusters) == 0].max(initial=0)
    fewest = REPEATED if width <= ROUNDING else 2 * REPEATED
    return clusters[codes] if len(distinct) >= fewest * (clusters.max() + 1) else codes


def _merge_near_copies(codes: dict[str, Array], shares: Columns, names: Sequence[str]) -> bool:
    """Give rows that nearly agree in all these inputs the codes of the first of them. Return whether many do."""
    if len(names) < 2:
        return False
    joint = _joint([codes[name] for name in names])
    first = np.unique(joint, return_index=True)[1]
    points = np.column_stack([shares[name][first] for name in names])
    clusters = _near_copies(points[:, :MOST_COMPARED_INPUTS])
    leaders = np.unique(clusters, return_index=True)[1][clusters]
    leaders = np.where(np.abs(points - points[leaders]).max(axis=1) <= 2 * RADII[0], leaders, np.arange(len(first)))
    for name in names:
        codes[name] = codes[name][first[leaders][joint]]
    return len(joint) >= REPEATED * len(set(leaders.tolist()))


def _repeated(codes: dict[str, Array], name: str) -> bool:
    return len(codes[name]) >= REPEATED * _count([codes[name]])


def _merge_copies_at_own_loads(codes: dict[str, Array], shares: Columns, names: Sequence[str]) -> None:
    """Merge rows that nearly agree in all but a few of these inputs, such as a specimen measured at each load."""
    if not names or len(names) > MOST_COMPARED_INPUTS or len(codes[names[0]]) > MOST_SEARCHED_ROWS:
        return
    for count in range(1, MOST_OWN_LOADS + 1):
        for loads in combinations(names, count):
            merged = dict(codes)
            if _merge_near_copies(merged, shares, [name for name in names if name not in loads]):
                codes.update(merged)
                return


def _axes(codes: dict[str, Array]) -> list[str]:
    """Return the inputs without which the distinct rows are repeated."""
    finest = sorted(codes, key=lambda name: -codes[name].max())
    rows = _count([codes[name] for name in finest])
    return [name for name in codes if rows >= REPEATED * _count([codes[other] for other in finest if other != name])]


def _blocks(codes: dict[str, Array]) -> list[tuple[str, ...]]:
    """Return the sets of inputs whose values are repeated together, or else all the inputs as one set."""
    names, first = list(codes), np.unique(_joint(list(codes.values())), return_index=True)[1]
    columns, rows = [codes[name][first] for name in names], len(first)
    counts = [_count([column]) for column in columns]
    repeated = [at for at, count in enumerate(counts) if rows >= REPEATED * count]

    def linked(one: int, other: int) -> bool:
        """Whether two inputs have far fewer pairs of values than independent ones would."""
        cells = counts[one] * counts[other]
        return _count([columns[one], columns[other]]) < 0.6 * cells * -np.expm1(-rows / cells)

    pairs = np.array([pair for pair in combinations(repeated, 2) if linked(*pair)], int).reshape(-1, 2)
    labels = components(pairs, len(names))
    sets = [np.flatnonzero(labels == label) for label in np.unique(labels[pairs])]
    sizes = {tuple(names[at] for at in own): _count([columns[at] for at in own]) for own in sets}
    blocks = [block for block in sorted(sizes, key=lambda block: -sizes[block]) if rows >= REPEATED * sizes[block]]
    return blocks or [tuple(names)]
