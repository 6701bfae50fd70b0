"""The stiffness equations K u = f of one mesh with its materials and supports, solved for any number of loads."""

from collections import deque
from functools import cached_property
from typing import NamedTuple

import numpy as np

from osseo.solver.linear import cg, coarse, methods
from osseo.solver.linear.blocks import Operator
from osseo.solver.mesh import quality, topology
from osseo.solver.mesh.data import Mesh
from osseo.solver.mesh.mapping import isoparametric_map
from osseo.solver.settings import SolverMethod

from . import elasticity, ordering
from .discrete import DiscreteProblem

TOLERANCE = 8e-9
"""It is below the checks' 1e-8, because the iteration's own residual drifts from the true one."""
CORRECTION_TOLERANCE = 1e-2
SLIVER_QUALITY = 0.25
"""An element whose `quality.shape_quality` is below this counts as a sliver."""
REMEMBERED_LOADS = 12


class Discretisation:
    """What every system on one mesh shares.

    Attributes:
        mesh: The mesh, with its nodes renumbered for the solver.
        pattern: The sparsity pattern of the stiffness matrix.
        mapping: The isoparametric map at the Gauss points.
        edge_ends: `topology.edge_ends` of a tet10 mesh, or None for tet4.
        on_sliver: A mask of the nodes that belong to a sliver, (nodes,).
    """

    def __init__(self, mesh: Mesh, threads: int = 1) -> None:
        self.threads = threads
        self.mesh, self.pattern = ordering.renumber(mesh, threads)
        self.mapping = isoparametric_map(self.mesh.points, self.mesh.cells, threads=threads)
        self.edge_ends = topology.edge_ends(self.mesh) if mesh.quadratic else None
        self.on_sliver = np.zeros(len(mesh.points), bool)
        self.on_sliver[self.mesh.cells[quality.shape_quality(self.mesh) < SLIVER_QUALITY]] = True


class _SolvedLoad(NamedTuple):
    """Forces of unit norm, and the displacements that they cause."""

    forces: np.ndarray
    displacement: np.ndarray


class System:
    """The assembled stiffness matrix of a problem. It serves every problem that differs from that only in its loads."""

    def __init__(self, discretisation: Discretisation, problem: DiscreteProblem, method: SolverMethod) -> None:
        self.discretisation = discretisation
        self.problem = problem
        self.method = method
        self.matrix = discretisation.pattern.zeros()
        elasticity.assemble(self.matrix, discretisation.mapping, problem.lame, discretisation.threads)
        self.matrix.constrain(problem.fixed)
        self._basis: deque[_SolvedLoad] = deque(maxlen=REMEMBERED_LOADS)

    def solve(self, forces: np.ndarray) -> tuple[np.ndarray, int]:
        """Return the displacements in mm under nodal forces in N, both (nodes, 3), and the number of iterations.

        Earlier loads are kept as an orthonormal basis (modified Gram–Schmidt) with their solutions. Only the part of
        this load that they do not span is solved. The rest follows by superposition.
        """
        load = forces * ~self.problem.fixed
        remainder = load.copy()
        guess = np.zeros_like(load)
        for solved in self._basis:
            share = np.vdot(solved.forces, remainder)
            remainder -= share * solved.forces
            guess += share * solved.displacement

        limit = methods.iteration_limit(self.method)
        iterations = 0
        size = np.linalg.norm(remainder)
        if size > 1e-10 * np.linalg.norm(load):
            unit_load = remainder / size
            displacement, iterations = cg.solve(self.matrix, unit_load, self._preconditioner, TOLERANCE, limit)
            self._basis.append(_SolvedLoad(unit_load, displacement))
            guess += size * displacement
        # This computes the true residual of the sum, and usually finds nothing to do.
        result, more = cg.solve(self.matrix, load, self._preconditioner, 1.1 * TOLERANCE, limit - iterations, guess)
        return result, iterations + more

    def correction(self, residual: np.ndarray) -> np.ndarray:
        """Return roughly the displacements that residual forces cause, for a step of iterative refinement."""
        load = residual * ~self.problem.fixed
        limit = methods.iteration_limit(self.method)
        displacement, _ = cg.solve(self.matrix, load, self._preconditioner, CORRECTION_TOLERANCE, limit)
        return displacement

    @cached_property
    def _preconditioner(self) -> Operator:
        mesh = self.discretisation.mesh
        shear_moduli = self.problem.lame[:, 1]
        largest_at_node = np.zeros(len(mesh.points))
        for modulus in np.unique(shear_moduli):  # in rising order, so the largest is written last
            largest_at_node[mesh.cells[shear_moduli == modulus]] = modulus
        nodes = coarse.Nodes(mesh.points, ~self.problem.fixed, largest_at_node, self.discretisation.on_sliver)
        return methods.preconditioner(self.method, self.matrix, nodes, self.discretisation.edge_ends)
