"""The stiffness equations of one mesh and one set of materials, solved for any number of loads."""

from collections import deque
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from osseo.solver.finite_element import Material
from osseo.solver.linear import cg, coarse, methods
from osseo.solver.mesh import quality
from osseo.solver.mesh.data import Mesh
from osseo.solver.settings import Method

from . import elasticity, ordering

TOLERANCE = 8e-9
"""Below the checks' 1e-8, since the iteration's own residual drifts from the true one."""

SLIVER_QUALITY = 0.25
REMEMBERED_LOADS = 12


def lame_by_element(mesh: Mesh, materials: Mapping[str, Material]) -> np.ndarray:
    """λ and μ, (elements, 2)."""
    return np.array([materials[name].lame for name in mesh.region_names])[mesh.region]


class Discretisation:
    """What every system on a mesh shares. `self.mesh` has the solver's own node numbers."""

    def __init__(self, mesh: Mesh, threads: int = 1) -> None:
        self.threads = threads
        self.mesh, self.pattern = ordering.arrange(mesh, threads)
        self.geometry = elasticity.mapping(self.mesh.points, self.mesh.cells, threads=threads)
        self.ends = quality.edge_ends(self.mesh) if mesh.quadratic else None
        self.awkward = np.zeros(len(mesh.points), bool)
        self.awkward[self.mesh.cells[quality.shape_quality(self.mesh) < SLIVER_QUALITY]] = True


class System:
    def __init__(self, grid: Discretisation, lame: np.ndarray, fixed: np.ndarray, method: Method) -> None:
        self.grid, self.lame, self.fixed, self.method = grid, lame, fixed, method
        self.matrix = grid.pattern.zeros()
        elasticity.assemble(self.matrix, grid.geometry, lame, grid.threads)
        self.matrix.constrain(fixed)
        self._basis: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=REMEMBERED_LOADS)

    def solve(self, forces: np.ndarray) -> tuple[np.ndarray, int]:
        """Displacements (nodes, 3) under nodal forces (nodes, 3), and the iterations that they took.

        Earlier loads are kept as an orthonormal basis with their solutions. Only the part of this load
        that they do not span is solved; the rest is superposed.
        """
        b = forces * ~self.fixed
        limit, iterations = methods.iteration_limit(self.method), 0
        novel, guess = b.copy(), np.zeros_like(b)
        for load, displacement in self._basis:
            share = np.vdot(load, novel)
            novel -= share * load
            guess += share * displacement
        if (size := np.linalg.norm(novel)) > 1e-10 * np.linalg.norm(b):
            displacement, iterations = cg.solve(self.matrix, novel / size, self._precondition, TOLERANCE, limit)
            self._basis.append((novel / size, displacement))
            guess += size * displacement
        # This recomputes the residual, and usually finds nothing to do.
        x, more = cg.solve(self.matrix, b, self._precondition, 1.1 * TOLERANCE, limit - iterations, guess)
        return x, iterations + more

    def correction(self, residual: np.ndarray) -> np.ndarray:
        """Roughly the displacements that a residual stands for."""
        return cg.solve(
            self.matrix, residual * ~self.fixed, self._precondition, 1e-2, methods.iteration_limit(self.method)
        )[0]

    @cached_property
    def _precondition(self) -> methods.Operator:
        mesh = self.grid.mesh
        stiffness = np.zeros(len(mesh.points))
        for shear in np.unique(self.lame[:, 1]):
            stiffness[mesh.cells[self.lame[:, 1] == shear]] = shear
        nodes = coarse.Nodes(mesh.points, ~self.fixed, stiffness, self.grid.awkward)
        return methods.preconditioner(self.method, self.matrix, nodes, self.grid.ends)
