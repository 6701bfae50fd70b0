"""Shape functions and quadrature of Lagrange triangles and tetrahedra, in VTK's node order.

A place in an element is given by its barycentric coordinates, one per corner.
"""

from functools import cache
from itertools import permutations, product

import numpy as np

EDGES = np.array([(0, 1), (1, 2), (2, 0), (0, 3), (1, 3), (2, 3)])
"""The corners that each mid-side node lies between. A triangle has the first three."""

NODE_PLACES = np.vstack([np.eye(4), np.eye(4)[EDGES].mean(axis=1)])

SIDES = np.array([(0, 2, 1, 6, 5, 4), (0, 1, 3, 4, 8, 7), (1, 2, 3, 5, 9, 8), (0, 3, 2, 7, 9, 6)])
"""A tetrahedron's triangles, each facing outwards, in Abaqus's order"""

CHILDREN = np.array(
    [(0, 4, 6, 7), (4, 1, 5, 8), (6, 5, 2, 9), (7, 8, 9, 3), (4, 9, 5, 6), (4, 9, 6, 7), (4, 9, 7, 8), (4, 9, 8, 5)]
)
"""The eight tetrahedra between the nodes of a tet10"""


def _orbit(*coordinates: float) -> np.ndarray:
    return np.array(sorted(set(permutations(coordinates)), reverse=True))


_NEAR, _FAR = (5 + 3 * 5**0.5) / 20, (5 - 5**0.5) / 20

GAUSS_PLACES = {4: np.full((1, 4), 0.25), 10: _orbit(_NEAR, _FAR, _FAR, _FAR)}
"""By nodes per element: equally weighted points, exact for the stiffness of a straight element."""

# Dunavant's rule of degree four.
TRIANGLE_PLACES = np.vstack([_orbit(1 - 2 * a, a, a) for a in (0.445948490915965, 0.091576213509771)])
TRIANGLE_WEIGHTS = np.repeat([0.223381589678011, 1 / 3 - 0.223381589678011], 3) / 2


@cache
def triangle_pieces(per_side: int) -> np.ndarray:
    """The corners of equal triangles that fill one, (pieces, 3, 3)."""
    lattice = np.array(list(product(range(per_side), repeat=3)))
    upright, inverted = (lattice[lattice.sum(axis=1) == per_side - less, None] for less in (1, 2))
    return np.vstack([upright + np.eye(3), inverted + 1 - np.eye(3)]) / per_side


def shapes(nodes: int, places: np.ndarray) -> np.ndarray:
    """Values of the shape functions, (places, nodes)."""
    corners = places.shape[1]
    if nodes == corners:
        return places
    a, b = EDGES[: nodes - corners].T
    return np.hstack([places * (2 * places - 1), 4 * places[:, a] * places[:, b]])


def slopes(nodes: int, places: np.ndarray) -> np.ndarray:
    """Derivatives of the shape functions along the reference axes, (places, nodes, axes)."""
    unit = np.eye(places.shape[1])
    # A central difference of any step is exact for a quadratic.
    differences = [shapes(nodes, places + axis) - shapes(nodes, places - axis) for axis in unit[1:] - unit[0]]
    return np.stack(differences, axis=-1) / 2
