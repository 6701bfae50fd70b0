"""A `Problem` applied to one mesh: its named parts become arrays over the elements and nodes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from osseo.errors import InputError, OsseoError
from osseo.solver.mesh import topology
from osseo.solver.mesh.data import Mesh, format_point
from osseo.solver.problem import Problem, Support

from .loads import nodal_forces

RIGID_MOTIONS = 6


@dataclass(frozen=True, eq=False)
class DiscreteProblem:
    """The materials, supports and loads of a problem, in the numbering of one mesh."""

    lame: np.ndarray
    """Lamé's constants λ and μ of each element in MPa, (elements, 2)."""
    fixed: np.ndarray
    """A mask of the displacements that the supports hold at zero, (nodes, 3)."""
    forces: Sequence[np.ndarray]
    """For each load case, the consistent nodal forces in N, (nodes, 3)."""

    @classmethod
    def of(cls, problem: Problem, mesh: Mesh) -> "DiscreteProblem":
        """Apply a problem to a mesh. Raise if it names a part that the mesh lacks, or if a load case does nothing."""
        fixed = fixed_unknowns(mesh, problem.supports)
        forces = [nodal_forces(mesh, loads) for loads in problem.load_cases()]
        if not forces or not all(load_case[~fixed].any() for load_case in forces):
            raise OsseoError("no load acts on any free node")
        lame_by_region = np.array([material.lame for material in problem.materials_of(mesh.region_names)])
        return cls(lame_by_region[mesh.region], fixed, forces)

    def has_stiffness_of(self, other: "DiscreteProblem") -> bool:
        """Return whether two problems on one mesh have the same stiffness matrix, and so differ only in their loads."""
        return np.array_equal(self.lame, other.lame) and np.array_equal(self.fixed, other.fixed)


def fixed_unknowns(mesh: Mesh, supports: Sequence[Support]) -> np.ndarray:
    """Return a mask of the displacements that the supports hold, (nodes, 3)."""
    fixed = np.zeros(mesh.points.shape, bool)
    for support in supports:
        fixed[mesh.nodes_on(support.name)] |= [axis in support.axes for axis in "xyz"]
    return fixed


def check_supports(mesh: Mesh, fixed: np.ndarray) -> None:
    """Raise if a body of the mesh can still move rigidly. A solver might return numbers for it all the same."""
    body_of_element = topology.bodies(mesh.cells)
    bodies = np.split(np.argsort(body_of_element), np.cumsum(np.bincount(body_of_element))[:-1])
    for elements in bodies:
        nodes = np.unique(mesh.cells[elements])
        stopped = _stopped_motions(mesh.points[nodes], fixed[nodes])
        if stopped == RIGID_MOTIONS:
            continue
        if len(bodies) == 1:
            raise InputError(f"supports are missing: they stop only {stopped} of the 6 rigid motions")
        region = mesh.region_names[mesh.region[elements[0]]]
        raise InputError(
            f"the mesh has a loose body: {len(elements):,} elements of {region} around "
            f"{format_point(mesh.points[nodes].mean(axis=0))} share no face with the rest, and "
            f"supports stop only {stopped} of their 6 rigid motions"
        )


def _stopped_motions(points: np.ndarray, fixed: np.ndarray) -> int:
    """Return how many independent rigid motions of a body would move one of its fixed unknowns."""
    node, axis = np.nonzero(fixed)
    arms = (points[node] - points.mean(axis=0)) / np.ptp(points)
    directions = np.eye(3)[axis]
    motions = np.hstack([directions, np.cross(arms, directions)])
    return int(np.linalg.matrix_rank(motions.T @ motions, rtol=1e-10))
