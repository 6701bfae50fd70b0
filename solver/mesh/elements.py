"""Shape functions and quadrature rules of Lagrange triangles and tetrahedra, in VTK's node order.

A *place* in an element is given by its barycentric coordinates, one for each corner.
"""

from functools import cache
from itertools import permutations, product

import numpy as np

EDGES = np.array([(0, 1), (1, 2), (2, 0), (0, 3), (1, 3), (2, 3)])
"""The corners that each mid-side node lies between. A triangle has the first three edges."""

NODE_PLACES = np.vstack([np.eye(4), np.eye(4)[EDGES].mean(axis=1)])
"""The places of the nodes of a tet10, (10, 4)."""

SIDES = np.array([(0, 2, 1, 6, 5, 4), (0, 1, 3, 4, 8, 7), (1, 2, 3, 5, 9, 8), (0, 3, 2, 7, 9, 6)])
"""The nodes of a tetrahedron's four triangles, in Abaqus's order of faces. Each faces outwards."""

CHILDREN = np.array(
    [(0, 4, 6, 7), (4, 1, 5, 8), (6, 5, 2, 9), (7, 8, 9, 3), (4, 9, 5, 6), (4, 9, 6, 7), (4, 9, 7, 8), (4, 9, 8, 5)]
)
"""The corners of the eight tetrahedra between the nodes of a tet10."""


def _distinct_permutations(*coordinates: float) -> np.ndarray:
    return np.array(sorted(set(permutations(coordinates)), reverse=True))


_NEAR, _FAR = (5 + 3 * 5**0.5) / 20, (5 - 5**0.5) / 20

GAUSS_PLACES = {4: np.full((1, 4), 0.25), 10: _distinct_permutations(_NEAR, _FAR, _FAR, _FAR)}
"""The Gauss points, by nodes per element. They weigh the same, and are exact for a straight element's stiffness."""

TRIANGLE_PLACES = np.vstack([_distinct_permutations(1 - 2 * a, a, a) for a in (0.445948490915965, 0.091576213509771)])
"""The six points of Dunavant's rule of degree four, (6, 3)."""
TRIANGLE_WEIGHTS = np.repeat([0.223381589678011, 1 / 3 - 0.223381589678011], 3) / 2
"""The weights of that rule, which sum to the reference triangle's area of 1/2."""


@cache
def triangle_pieces(per_side: int) -> np.ndarray:
    """Return the places of the corners of equal triangles that fill a triangle, (per_side², 3, 3)."""
    lattice = np.array(list(product(range(per_side), repeat=3)))
    upright = lattice[lattice.sum(axis=1) == per_side - 1, None] + np.eye(3)
    upside_down = lattice[lattice.sum(axis=1) == per_side - 2, None] + 1 - np.eye(3)
    return np.vstack([upright, upside_down]) / per_side


def shape_functions(nodes: int, places: np.ndarray) -> np.ndarray:
    """Return the shape functions, (places, nodes), of an element with that many nodes at places (places, corners)."""
    corners = places.shape[1]
    if nodes == corners:
        return places
    start, end = EDGES[: nodes - corners].T
    return np.hstack([places * (2 * places - 1), 4 * places[:, start] * places[:, end]])


def shape_derivatives(nodes: int, places: np.ndarray) -> np.ndarray:
    """Return the derivatives of `shape_functions` along the reference axes, (places, nodes, 2 or 3)."""
    corners = np.eye(places.shape[1])
    axes = corners[1:] - corners[0]
    # A central difference of any step is exact for a quadratic.
    differences = [shape_functions(nodes, places + axis) - shape_functions(nodes, places - axis) for axis in axes]
    return np.stack(differences, axis=-1) / 2
