"""Linear elasticity on isoparametric tetrahedra: the compiled loops over elements.

Tensors have six components in VTK's order xx, yy, zz, xy, yz, xz. Shear strains are tensor
components, not engineering ones. `lame` holds λ and μ of each element, (elements, 2).
"""

from typing import NamedTuple

import numpy as np

from osseo.compiled import inline, kernel, split, spread
from osseo.solver.linear.blocks import BlockMatrix, get, plus, put
from osseo.solver.mesh import elements

Array = np.ndarray


class Mapping(NamedTuple):
    """The map from the reference element to each element, at some places in it."""

    cells: Array
    slopes: Array
    """(places, nodes, 3) reference derivatives of the shape functions"""
    inverses: Array
    """(elements, places, 3, 3) inverse Jacobians"""
    volumes: Array
    """(elements, places) each place's share of the volume, negative where the element is inverted"""


def mapping(points: Array, cells: Array, places: Array | None = None, threads: int = 1) -> Mapping:
    """Evaluate the map at `places`, by default the Gauss points."""
    slopes = elements.slopes(cells.shape[1], elements.GAUSS_PLACES[cells.shape[1]] if places is None else places)
    shape = (len(cells), len(slopes))
    result = Mapping(np.ascontiguousarray(cells, np.int32), slopes, np.empty((*shape, 3, 3)), np.empty(shape))
    spread(_map, split(len(cells), threads), points, *result)
    return result


def assemble(matrix: BlockMatrix, geometry: Mapping, lame: Array, threads: int = 1) -> None:
    """Add the stiffness of every element to a matrix that has the mesh's pattern."""
    spread(_assemble, split(matrix.rows, threads), *geometry, lame, *matrix.arrays)


def recover(geometry: Mapping, lame: Array, displacement: Array) -> tuple[Array, Array, Array]:
    """Strain and stress (elements, places, 6), and the internal force at each node (nodes, 3)."""
    strain, stress = np.empty((2, *geometry.volumes.shape, 6))
    forces = np.zeros_like(displacement)
    _recover(*geometry, lame, displacement, strain, stress, forces)
    return strain, stress, forces


@inline
def _reference_gradient(values: Array, nodes: Array, slopes: Array) -> tuple[float, ...]:
    """Derivatives of a nodal vector field along the reference axes, row by row.

    Values are taken relative to the first node's, so that a large rigid motion costs no digits.
    """
    a = b = c = d = e = f = g = h = i = 0.0
    first = np.uint32(nodes[0])
    for k in range(1, len(nodes)):
        node = np.uint32(nodes[k])
        x, y, z = (
            values[node, 0] - values[first, 0],
            values[node, 1] - values[first, 1],
            values[node, 2] - values[first, 2],
        )
        r, s, t = slopes[k, 0], slopes[k, 1], slopes[k, 2]
        a, b, c = a + x * r, b + x * s, c + x * t
        d, e, f = d + y * r, e + y * s, f + y * t
        g, h, i = g + z * r, h + z * s, i + z * t
    return a, b, c, d, e, f, g, h, i


@inline
def _to_space(r: float, s: float, t: float, inverse: Array) -> tuple[float, float, float]:
    """Derivatives along x, y and z from those along the reference axes."""
    return (
        r * inverse[0, 0] + s * inverse[1, 0] + t * inverse[2, 0],
        r * inverse[0, 1] + s * inverse[1, 1] + t * inverse[2, 1],
        r * inverse[0, 2] + s * inverse[1, 2] + t * inverse[2, 2],
    )


@kernel
def _map(start: int, stop: int, points: Array, cells: Array, slopes: Array, inverses: Array, volumes: Array) -> None:
    for cell in range(start, stop):
        for q in range(len(slopes)):
            a, b, c, d, e, f, g, h, i = _reference_gradient(points, cells[cell], slopes[q])
            determinant = a * (e * i - f * h) + b * (f * g - d * i) + c * (d * h - e * g)
            volumes[cell, q] = determinant / (6 * len(slopes))
            k, out = 1 / determinant, inverses[cell, q]
            out[0, 0], out[0, 1], out[0, 2] = k * (e * i - f * h), k * (c * h - b * i), k * (b * f - c * e)
            out[1, 0], out[1, 1], out[1, 2] = k * (f * g - d * i), k * (a * i - c * g), k * (c * d - a * f)
            out[2, 0], out[2, 1], out[2, 2] = k * (d * h - e * g), k * (b * g - a * h), k * (a * e - b * d)


@kernel
def _assemble(
    start: int,
    stop: int,
    cells: Array,
    slopes: Array,
    inverses: Array,
    volumes: Array,
    lame: Array,
    starts: Array,
    columns: Array,
    blocks: Array,
) -> None:
    """Fill the rows from `start` to `stop` only, so that threads never write to the same block."""
    places, count = slopes.shape[:2]
    gradients = np.empty(3 * count * places)
    order = np.empty(count, np.int64)
    for cell in range(len(cells)):
        nodes = cells[cell]
        for a in range(count):
            rank = 0
            for b in range(count):
                rank += nodes[b] < nodes[a]
            order[rank] = a
        if nodes[order[0]] >= stop or nodes[order[-1]] < start:
            continue
        for q in range(places):
            root = np.sqrt(volumes[cell, q])
            for rank in range(count):
                a = order[rank]
                x, y, z = _to_space(slopes[q, a, 0], slopes[q, a, 1], slopes[q, a, 2], inverses[cell, q])
                put(gradients, rank * places + q, (root * x, root * y, root * z))
        lam, mu = lame[cell, 0], lame[cell, 1]
        for a in range(count):
            row = nodes[order[a]]
            if not start <= row < stop:
                continue
            at = starts[row]
            for b in range(a + 1):
                column = nodes[order[b]]
                while columns[np.uint32(at)] != column:
                    at += 1
                xx = xy = xz = yx = yy = yz = zx = zy = zz = 0.0
                for q in range(places):
                    (ax, ay, az), (bx, by, bz) = get(gradients, a * places + q), get(gradients, b * places + q)
                    xx, xy, xz = xx + ax * bx, xy + ax * by, xz + ax * bz
                    yx, yy, yz = yx + ay * bx, yy + ay * by, yz + ay * bz
                    zx, zy, zz = zx + az * bx, zy + az * by, zz + az * bz
                # K_ab = ∫ λ ∇a ∇bᵀ + μ ∇b ∇aᵀ + μ (∇a·∇b) I
                shear, both = mu * (xx + yy + zz), lam + mu
                first = both * xx + shear, lam * xy + mu * yx, lam * xz + mu * zx
                second = lam * yx + mu * xy, both * yy + shear, lam * yz + mu * zy
                third = lam * zx + mu * xz, lam * zy + mu * yz, both * zz + shear
                put(blocks, 3 * at, plus(get(blocks, 3 * at), first))
                put(blocks, 3 * at + 1, plus(get(blocks, 3 * at + 1), second))
                put(blocks, 3 * at + 2, plus(get(blocks, 3 * at + 2), third))


@kernel
def _recover(
    cells: Array,
    slopes: Array,
    inverses: Array,
    volumes: Array,
    lame: Array,
    displacement: Array,
    strain: Array,
    stress: Array,
    forces: Array,
) -> None:
    for cell in range(len(cells)):
        lam, mu = lame[cell, 0], lame[cell, 1]
        for q in range(len(slopes)):
            inverse, e, s = inverses[cell, q], strain[cell, q], stress[cell, q]
            g = _reference_gradient(displacement, cells[cell], slopes[q])
            ux, uy, uz = _to_space(g[0], g[1], g[2], inverse)
            vx, vy, vz = _to_space(g[3], g[4], g[5], inverse)
            wx, wy, wz = _to_space(g[6], g[7], g[8], inverse)
            e[0], e[1], e[2], e[3], e[4], e[5] = ux, vy, wz, (uy + vx) / 2, (vz + wy) / 2, (uz + wx) / 2
            for k in range(6):
                s[k] = 2 * mu * e[k] + (lam * (ux + vy + wz) if k < 3 else 0.0)
            xx, yy, zz, xy, yz, xz, volume = s[0], s[1], s[2], s[3], s[4], s[5], volumes[cell, q]
            for a in range(cells.shape[1]):
                x, y, z = _to_space(slopes[q, a, 0], slopes[q, a, 1], slopes[q, a, 2], inverse)
                node = np.uint32(cells[cell, a])
                forces[node, 0] += volume * (xx * x + xy * y + xz * z)
                forces[node, 1] += volume * (xy * x + yy * y + yz * z)
                forces[node, 2] += volume * (xz * x + yz * y + zz * z)
