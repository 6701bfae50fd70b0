"""Isotropic linear elasticity on isoparametric tetrahedra: the stiffness matrix, and the recovery of stress.

The strain is ε = (∇u + ∇uᵀ) / 2, and Hooke's law is σ = λ tr(ε) I + 2 μ ε. A tensor has six components, in VTK's order
xx, yy, zz, xy, yz, xz. Shear strains are tensor components, which are half the engineering ones. Everywhere, `lame`
holds λ and μ of each element in MPa, (elements, 2).
"""

from typing import NamedTuple

import numpy as np

from osseo.compiled import equal_spans, kernel, run_in_threads
from osseo.solver.linear.blocks import BlockMatrix, get, plus, put
from osseo.solver.mesh.mapping import IsoparametricMap, reference_gradient, spatial_gradient

Array = np.ndarray


class Recovered(NamedTuple):
    """What follows from a displacement field."""

    strain: Array
    """The strain at the Gauss points, (elements, Gauss points, 6)."""
    stress: Array
    """The stress at the Gauss points in MPa, (elements, Gauss points, 6)."""
    internal_forces: Array
    """The nodal forces ∫ σ ∇N dV that the stress balances, in N, (nodes, 3)."""


def assemble(matrix: BlockMatrix, mapping: IsoparametricMap, lame: Array, threads: int = 1) -> None:
    """Add the stiffness of every element, in N/mm, to a matrix that has the mesh's pattern."""
    run_in_threads(_assemble, equal_spans(matrix.rows, threads), *mapping, lame, *matrix.arrays)


def recover(mapping: IsoparametricMap, lame: Array, displacement: Array) -> Recovered:
    """Return the strain, the stress and the internal forces of displacements in mm, (nodes, 3)."""
    strain, stress = np.empty((2, *mapping.volumes.shape, 6))
    recovered = Recovered(strain, stress, np.zeros_like(displacement))
    _recover(*mapping, lame, displacement, *recovered)
    return recovered


@kernel
def _assemble(
    start: int,
    stop: int,
    cells: Array,
    derivatives: Array,
    inverse_jacobians: Array,
    volumes: Array,
    lame: Array,
    starts: Array,
    columns: Array,
    blocks: Array,
) -> None:
    """Add to the rows from `start` to `stop` only, so that threads never write to the same block.

    The block that couples nodes a and b is K_ab = ∫ λ ∇Na ∇Nbᵀ + μ ∇Nb ∇Naᵀ + μ (∇Na · ∇Nb) I dV.
    """
    place_count, node_count = derivatives.shape[:2]
    gradients = np.empty(3 * node_count * place_count)
    order = np.empty(node_count, np.int64)
    for cell in range(len(cells)):
        # With the element's nodes in rising order, one pass along a row of the matrix finds all their blocks.
        nodes = cells[cell]
        for a in range(node_count):
            rank = 0
            for b in range(node_count):
                rank += nodes[b] < nodes[a]
            order[rank] = a
        if nodes[order[0]] >= stop or nodes[order[-1]] < start:
            continue

        # Each gradient carries the root of its Gauss point's volume, so a product of two carries the volume.
        for place in range(place_count):
            root = np.sqrt(volumes[cell, place])
            for rank in range(node_count):
                a = order[rank]
                r, s, t = derivatives[place, a, 0], derivatives[place, a, 1], derivatives[place, a, 2]
                x, y, z = spatial_gradient(r, s, t, inverse_jacobians[cell, place])
                put(gradients, rank * place_count + place, (root * x, root * y, root * z))

        lam, mu = lame[cell, 0], lame[cell, 1]
        for a in range(node_count):
            row = nodes[order[a]]
            if not start <= row < stop:
                continue
            position = starts[row]
            for b in range(a + 1):
                column = nodes[order[b]]
                while columns[np.uint32(position)] != column:
                    position += 1
                xx = xy = xz = yx = yy = yz = zx = zy = zz = 0.0  # ∫ ∇Na ∇Nbᵀ dV
                for place in range(place_count):
                    ax, ay, az = get(gradients, a * place_count + place)
                    bx, by, bz = get(gradients, b * place_count + place)
                    xx, xy, xz = xx + ax * bx, xy + ax * by, xz + ax * bz
                    yx, yy, yz = yx + ay * bx, yy + ay * by, yz + ay * bz
                    zx, zy, zz = zx + az * bx, zy + az * by, zz + az * bz
                mu_trace = mu * (xx + yy + zz)
                x_row = (lam + mu) * xx + mu_trace, lam * xy + mu * yx, lam * xz + mu * zx
                y_row = lam * yx + mu * xy, (lam + mu) * yy + mu_trace, lam * yz + mu * zy
                z_row = lam * zx + mu * xz, lam * zy + mu * yz, (lam + mu) * zz + mu_trace
                put(blocks, 3 * position, plus(get(blocks, 3 * position), x_row))
                put(blocks, 3 * position + 1, plus(get(blocks, 3 * position + 1), y_row))
                put(blocks, 3 * position + 2, plus(get(blocks, 3 * position + 2), z_row))


@kernel
def _recover(
    cells: Array,
    derivatives: Array,
    inverse_jacobians: Array,
    volumes: Array,
    lame: Array,
    displacement: Array,
    strain: Array,
    stress: Array,
    forces: Array,
) -> None:
    """Fill in `strain` and `stress`, and add the internal forces to `forces`."""
    for cell in range(len(cells)):
        lam, mu = lame[cell, 0], lame[cell, 1]
        for place in range(len(derivatives)):
            inverse = inverse_jacobians[cell, place]
            ur, us, ut, vr, vs, vt, wr, ws, wt = reference_gradient(displacement, cells[cell], derivatives[place])
            ux, uy, uz = spatial_gradient(ur, us, ut, inverse)
            vx, vy, vz = spatial_gradient(vr, vs, vt, inverse)
            wx, wy, wz = spatial_gradient(wr, ws, wt, inverse)

            epsilon = strain[cell, place]
            epsilon[0], epsilon[1], epsilon[2] = ux, vy, wz
            epsilon[3], epsilon[4], epsilon[5] = (uy + vx) / 2, (vz + wy) / 2, (uz + wx) / 2
            sigma = stress[cell, place]
            for k in range(6):
                sigma[k] = 2 * mu * epsilon[k] + (lam * (ux + vy + wz) if k < 3 else 0.0)

            xx, yy, zz, xy, yz, xz = sigma[0], sigma[1], sigma[2], sigma[3], sigma[4], sigma[5]
            volume = volumes[cell, place]
            for a in range(cells.shape[1]):
                r, s, t = derivatives[place, a, 0], derivatives[place, a, 1], derivatives[place, a, 2]
                x, y, z = spatial_gradient(r, s, t, inverse)
                node = np.uint32(cells[cell, a])
                forces[node, 0] += volume * (xx * x + xy * y + xz * z)
                forces[node, 1] += volume * (xy * x + yy * y + yz * z)
                forces[node, 2] += volume * (xz * x + yz * y + zz * z)
