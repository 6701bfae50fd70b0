"""The solution of one load case, which a model's `measure` takes its outputs from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from osseo.solver.deformation import RELATIVE_DISPLACEMENT, STRAIN
from osseo.solver.mesh.data import Mesh

from . import elasticity
from .invariants import invariants
from .samples import Samples
from .sampling import SamplePoints, Sampler, Shape

MICROSTRAIN = 1e6


@dataclass(frozen=True, eq=False)
class StressAndStrain:
    """Three scalar measures of stress and strain, sampled at the same weighted points."""

    von_mises: Samples
    """The von Mises stress in MPa."""
    tensile_strain: Samples
    """The largest principal strain in microstrain. It is negative where all three are compressive."""
    peak_strain: Samples
    """The largest magnitude of the three principal strains in microstrain, whether tensile or compressive."""


class Solution:
    """The displacements, strains and stresses of one load case, with ways to sum them up.

    A region is named as in the model's `geometry`. A tensor has the six components xx, yy, zz, xy, yz and xz. A tet10
    element has four Gauss points, and a tet4 has one. The arrays are read-only, so that `measure` changes neither what
    is stored nor the mesh of the next case.

    Example:
        >>> def measure(self, p, solution):
        ...     return {
        ...         "tip_deflection": solution.max_displacement(solution.mesh.nodes_on("TIP")),
        ...         "bone_stress": solution.within("BONE").von_mises.percentile(95),
        ...     }
    """

    def __init__(self, sampler: Sampler, lame: np.ndarray, displacement: np.ndarray) -> None:
        self.mesh: Mesh = replace(sampler.mesh, points=_read_only(sampler.mesh.points))
        """The mesh that was solved. `mesh.points` holds the nodes' undeformed positions in mm, (nodes, 3)."""
        self.displacement: np.ndarray = _read_only(displacement)
        """The displacement of each node in mm, (nodes, 3)."""
        self._sampler = sampler
        self._lame = lame
        self._shear_moduli = np.ascontiguousarray(lame[:, 1])
        # numba would compile its kernel a second time for a read-only array.
        self._writable_displacement = displacement

    @property
    def strain(self) -> np.ndarray:
        """The strain tensor, (elements, Gauss points, 6). Shear strains are half the engineering ones."""
        return self._recovered.strain

    @property
    def stress(self) -> np.ndarray:
        """The stress tensor in MPa, (elements, Gauss points, 6)."""
        return self._recovered.stress

    @property
    def internal_forces(self) -> np.ndarray:
        """The force on each node that the stresses balance, in N, (nodes, 3): the load plus any reaction."""
        return self._recovered.internal_forces

    @cached_property
    def mean_strain(self) -> np.ndarray:
        """The volume mean of the strain tensor in each element, (elements, 6)."""
        return _read_only(self._element_means(self.strain))

    def max_displacement(self, nodes: np.ndarray | slice = slice(None)) -> float:
        """Return the largest magnitude of displacement in mm.

        Args:
            nodes: The nodes to consider, as numbers or as a mask, such as `mesh.nodes_on("TIP")`. By default all.
        """
        displacement = self.displacement[nodes]
        return float(np.sqrt(np.einsum("ni,ni->n", displacement, displacement).max()))

    def within(self, region: str) -> StressAndStrain:
        """Return stress and strain throughout a region, at points that are weighted by the volume they stand for."""
        return self._sample(self._sampler.within(region), self.strain)

    def near(self, region: str, shape: Shape, reach: float) -> StressAndStrain:
        """Return stress and strain in the part of a region that is near a shape, weighted by volume.

        Args:
            region: The name of a volume.
            shape: Any hashable object with a method `distance(points)`, which gets points (..., 3) and returns their
                distances from it (...), both in mm. `Rod` and `Ring` are for element sizes, and do not serve here.
            reach: The largest distance from the shape, in mm.

        Example:
            >>> class Tip:
            ...     def distance(self, points):
            ...         return np.linalg.norm(points - (40, 0, 0), axis=-1)
            >>> def measure(self, p, solution):
            ...     return {"tip_stress": solution.near("BEAM", Tip(), reach=3).von_mises.mean()}
        """
        return self._sample(self._sampler.near(region, shape, reach), self.strain)

    def by_element(self, *regions: str) -> StressAndStrain:
        """Return one value for each element of the regions, from its mean strain. With no region, take all elements.

        All elements weigh the same, so statistics of these values depend on where the mesh is fine.
        """
        cells = np.flatnonzero(self.mesh.cells_in(*regions)) if regions else np.arange(len(self.mesh.cells))
        centres = SamplePoints(cells, np.zeros_like(cells), interpolation=np.ones((1, 1)), weights=np.ones(len(cells)))
        return self._sample(centres, self.mean_strain.reshape(-1, 1, 6))

    def nodal_stress(self, region: str) -> np.ndarray:
        """Return the von Mises stress in MPa at every node, (nodes,), averaged over the region's elements around it.

        It is a masked array, in which the nodes outside the region do not count. At a sharp inner corner or at the edge
        of a support, the value grows without limit as the mesh is refined.
        """
        points, nodes = self._sampler.at_nodes(region)
        von_mises = self._sample(points, self.strain).von_mises.values
        node_count = len(self.mesh.points)
        elements_at_node = np.bincount(nodes, minlength=node_count)
        outside = elements_at_node == 0
        means = np.bincount(nodes, von_mises, node_count) / np.where(outside, np.nan, elements_at_node)
        return np.ma.masked_array(means, outside)

    def scaled(self, factor: float) -> "Solution":
        """Return the solution under `factor` times the load."""
        return self.with_displacement(factor * self.displacement)

    def with_displacement(self, displacement: np.ndarray) -> "Solution":
        """Return a solution on the same mesh and materials with other displacements in mm, (nodes, 3)."""
        return Solution(self._sampler, self._lame, displacement)

    def cell_data(self) -> dict[str, np.ndarray]:
        """Return what a field file holds of each element: its mean `stress` and `strain`, and their `von_mises`."""
        return {
            "stress": self._element_means(self.stress),
            "strain": self.mean_strain,
            "von_mises": self._all_elements.von_mises.values,
        }

    def deformation(self) -> dict[str, float]:
        """Return `relative_displacement` and `largest_strain`, which show whether linear theory still holds."""
        diagonal = float(np.linalg.norm(np.ptp(self.mesh.points, axis=0)))
        strains = self._all_elements.peak_strain.values / MICROSTRAIN
        volumes = self._sampler.mapping.volumes.sum(axis=1)
        regions = (self.mesh.region == number for number in np.unique(self.mesh.region))
        largest_strain = max(Samples(strains[region], volumes[region]).percentile(99) for region in regions)
        return {RELATIVE_DISPLACEMENT: self.max_displacement() / diagonal, STRAIN: largest_strain}

    @cached_property
    def _recovered(self) -> elasticity.Recovered:
        recovered = elasticity.recover(self._sampler.mapping, self._lame, self._writable_displacement)
        return elasticity.Recovered(*map(_read_only, recovered))

    @cached_property
    def _all_elements(self) -> StressAndStrain:
        return self.by_element()

    def _element_means(self, tensors: np.ndarray) -> np.ndarray:
        volumes = self._sampler.mapping.volumes
        shares = volumes / volumes.sum(axis=1, keepdims=True)
        return (shares[:, None] @ tensors)[:, 0]

    def _sample(self, points: SamplePoints, strain: np.ndarray) -> StressAndStrain:
        von_mises, largest, smallest = invariants(
            points.cell, points.place, points.interpolation, strain, self._shear_moduli
        )
        return StressAndStrain(
            von_mises=Samples(von_mises, points.weights),
            tensile_strain=Samples(MICROSTRAIN * largest, points.weights),
            peak_strain=Samples(MICROSTRAIN * np.maximum(largest, -smallest), points.weights),
        )


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view
