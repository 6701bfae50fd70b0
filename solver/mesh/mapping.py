"""The isoparametric map from the reference tetrahedron to each element, and its Jacobian."""

from typing import NamedTuple

import numpy as np

from osseo.compiled import equal_spans, inline, kernel, run_in_threads

from . import elements

Array = np.ndarray


class IsoparametricMap(NamedTuple):
    """The map of every element, evaluated at the same places in each."""

    cells: Array
    """The nodes of each element, (elements, 4 or 10)."""
    derivatives: Array
    """The derivatives of the shape functions along the reference axes, (places, 4 or 10, 3)."""
    inverse_jacobians: Array
    """The inverse of the Jacobian matrix in 1/mm, (elements, places, 3, 3)."""
    volumes: Array
    """Each place's equal-weight share of the volume in mm³, (elements, places). It is negative where inverted."""


def isoparametric_map(points: Array, cells: Array, places: Array | None = None, threads: int = 1) -> IsoparametricMap:
    """Evaluate the map at `places`, barycentric coordinates (places, 4), which by default are the Gauss points."""
    nodes_per_element = cells.shape[1]
    if places is None:
        places = elements.GAUSS_PLACES[nodes_per_element]
    mapping = IsoparametricMap(
        cells=np.ascontiguousarray(cells, np.int32),
        derivatives=elements.shape_derivatives(nodes_per_element, places),
        inverse_jacobians=np.empty((len(cells), len(places), 3, 3)),
        volumes=np.empty((len(cells), len(places))),
    )
    run_in_threads(_invert_jacobians, equal_spans(len(cells), threads), points, *mapping)
    return mapping


@inline
def reference_gradient(values: Array, nodes: Array, derivatives: Array) -> tuple[float, ...]:
    """Return the 3×3 gradient of a nodal vector field along the reference axes r, s and t, row by row.

    Values are taken relative to the first node's, so that a large rigid motion costs no digits.
    """
    xr = xs = xt = yr = ys = yt = zr = zs = zt = 0.0
    first = np.uint32(nodes[0])
    for k in range(1, len(nodes)):
        node = np.uint32(nodes[k])
        x = values[node, 0] - values[first, 0]
        y = values[node, 1] - values[first, 1]
        z = values[node, 2] - values[first, 2]
        r, s, t = derivatives[k, 0], derivatives[k, 1], derivatives[k, 2]
        xr, xs, xt = xr + x * r, xs + x * s, xt + x * t
        yr, ys, yt = yr + y * r, ys + y * s, yt + y * t
        zr, zs, zt = zr + z * r, zs + z * s, zt + z * t
    return xr, xs, xt, yr, ys, yt, zr, zs, zt


@inline
def spatial_gradient(r: float, s: float, t: float, inverse_jacobian: Array) -> tuple[float, float, float]:
    """Return the derivatives along x, y and z from those along the reference axes, by the chain rule."""
    return (
        r * inverse_jacobian[0, 0] + s * inverse_jacobian[1, 0] + t * inverse_jacobian[2, 0],
        r * inverse_jacobian[0, 1] + s * inverse_jacobian[1, 1] + t * inverse_jacobian[2, 1],
        r * inverse_jacobian[0, 2] + s * inverse_jacobian[1, 2] + t * inverse_jacobian[2, 2],
    )


@kernel
def _invert_jacobians(
    start: int, stop: int, points: Array, cells: Array, derivatives: Array, inverse_jacobians: Array, volumes: Array
) -> None:
    """Fill in the inverse Jacobians, by Cramer's rule, and the volumes of the elements from `start` to `stop`."""
    for cell in range(start, stop):
        for place in range(len(derivatives)):
            a, b, c, d, e, f, g, h, i = reference_gradient(points, cells[cell], derivatives[place])
            determinant = a * (e * i - f * h) + b * (f * g - d * i) + c * (d * h - e * g)
            volumes[cell, place] = determinant / (6 * len(derivatives))
            k = 1 / determinant
            out = inverse_jacobians[cell, place]
            out[0, 0], out[0, 1], out[0, 2] = k * (e * i - f * h), k * (c * h - b * i), k * (b * f - c * e)
            out[1, 0], out[1, 1], out[1, 2] = k * (f * g - d * i), k * (a * i - c * g), k * (c * d - a * f)
            out[2, 0], out[2, 1], out[2, 2] = k * (d * h - e * g), k * (b * g - a * h), k * (a * e - b * d)
