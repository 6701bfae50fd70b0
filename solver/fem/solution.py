"""A displacement field with its stresses: what a model measures, and what is checked and stored."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from osseo.solver.deformation import MOTION, STRAIN
from osseo.solver.linear.cg import errors
from osseo.solver.mesh.data import Mesh

from . import elasticity
from .sampling import Places, Sampler, Samples, Shape, invariants

RESIDUAL_LIMIT = 1e-8
IMBALANCE_LIMIT = 1e-6
"""Percent of the load."""


@dataclass(frozen=True, eq=False)
class State:
    """Scalar measures at the same weighted points. Stress is in MPa, strain in microstrain."""

    von_mises: Samples
    tensile_strain: Samples
    """The largest principal strain"""
    peak_strain: Samples
    """The magnitude of the principal strain that has the largest"""


class Solution:
    def __init__(self, sampler: Sampler, geometry: elasticity.Mapping, lame: np.ndarray, displacement: np.ndarray):
        # A user's `measure` must change neither what is stored nor the mesh of the next case.
        self.mesh: Mesh = replace(sampler.mesh, points=_read_only(sampler.mesh.points))
        self.displacement = _read_only(displacement)
        self.strain, self.stress, self.internal_forces = map(
            _read_only, elasticity.recover(geometry, lame, displacement)
        )
        self._sampler, self._geometry, self._lame = sampler, geometry, lame
        self._shear = np.ascontiguousarray(lame[:, 1])

    def scaled(self, factor: float) -> "Solution":
        """The solution under that many times the load."""
        return self.with_displacement(factor * self.displacement)

    def with_displacement(self, displacement: np.ndarray) -> "Solution":
        return Solution(self._sampler, self._geometry, self._lame, displacement)

    def max_displacement(self, nodes: np.ndarray | slice = slice(None)) -> float:
        moved = self.displacement[nodes]
        return float(np.sqrt(np.einsum("ni,ni->n", moved, moved).max()))

    def nodal_stress(self, region: str) -> np.ndarray:
        """Von Mises stress at the nodes, averaged over the region's elements. Nodes outside it are masked."""
        places, nodes = self._sampler.at_nodes(region)
        values, count = self._state(places, self.strain).von_mises.values, len(self.mesh.points)
        elements = np.bincount(nodes, minlength=count)
        means = np.bincount(nodes, values, count) / np.where(elements, elements, np.nan)
        return np.ma.masked_array(means, elements == 0)

    def within(self, region: str) -> State:
        """At the Gauss points of a region, weighted by volume."""
        return self._state(self._sampler.within(region), self.strain)

    def near(self, region: str, shape: Shape, reach: float) -> State:
        """In the part of a region that is within `reach` mm of a shape, weighted by volume."""
        return self._state(self._sampler.near(region, shape, reach), self.strain)

    def by_element(self, *regions: str) -> State:
        """Of each element's mean strain, weighted equally. With no region, in all elements."""
        cells = np.flatnonzero(self.mesh.cells_in(*regions)) if regions else np.arange(len(self.mesh.cells))
        places = Places(cells, np.zeros_like(cells), np.ones((1, 1)), np.ones(len(cells)))
        return self._state(places, self.mean_strain.reshape(-1, 1, 6))

    @cached_property
    def mean_strain(self) -> np.ndarray:
        """(elements, 6)"""
        return _read_only(self._element_means(self.strain))

    def cell_data(self) -> dict[str, np.ndarray]:
        """Each element's mean stress and strain, and the von Mises value of that stress."""
        von_mises = self._all_elements.von_mises.values
        return {"stress": self._element_means(self.stress), "strain": self.mean_strain, "von_mises": von_mises}

    def checks(self, forces: np.ndarray, fixed: np.ndarray) -> dict[str, float]:
        """Equilibrium, from the stresses and not from the matrix that was solved."""
        excess = self.internal_forces - forces
        reactions = np.where(fixed, excess, 0)
        residual, _ = errors(excess - reactions, forces)
        _, imbalance = errors(forces + reactions, forces)
        return {"residual": residual, "imbalance_percent": 100 * imbalance}

    def deformation(self) -> dict[str, float]:
        """The measures by which linear theory is judged."""
        size = float(np.linalg.norm(self.mesh.points.max(axis=0) - self.mesh.points.min(axis=0)))
        strain, volumes = self._all_elements.peak_strain.values / 1e6, self._sampler.volumes.sum(axis=1)
        regions = (self.mesh.region == number for number in np.unique(self.mesh.region))
        largest = max(Samples(strain[own], volumes[own]).percentile(99) for own in regions)
        return {MOTION: self.max_displacement() / size, STRAIN: largest}

    @cached_property
    def _all_elements(self) -> State:
        return self.by_element()

    def _element_means(self, tensors: np.ndarray) -> np.ndarray:
        volumes = self._sampler.volumes
        return ((volumes / volumes.sum(axis=1, keepdims=True))[:, None] @ tensors)[:, 0]

    def _state(self, places: Places, strain: np.ndarray) -> State:
        stress, largest, smallest = invariants(places.cell, places.place, places.blend, strain, self._shear)
        values = stress, 1e6 * largest, 1e6 * np.maximum(largest, -smallest)
        return State(*(Samples(value, places.weights) for value in values))


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view


def fault(checks: dict[str, float]) -> str:
    """Why the checks fail, or nothing."""
    if not checks["residual"] <= RESIDUAL_LIMIT:
        return f"the relative residual is {checks['residual']:.1e}, above {RESIDUAL_LIMIT:g}"
    if not checks["imbalance_percent"] <= IMBALANCE_LIMIT:
        return f"the reactions miss the load by {checks['imbalance_percent']:.1e} %, above {IMBALANCE_LIMIT:g} %"
    return ""
