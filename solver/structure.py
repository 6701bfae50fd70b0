"""What a finite-element model declares. Units are mm, N and MPa."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from .mesh import Mesh
from .model import Case, Model, Result
from .settings import MeshSettings, RunSettings
from .sizing import Sizes

if TYPE_CHECKING:
    from .solution import Solution

Groups = Mapping[str, Sequence[tuple[int, int]]]
"""Named parts of a geometry, each a list of Gmsh's (dimension, tag) pairs."""

Parameters = Mapping[str, Any]


@dataclass(frozen=True)
class Material:
    """Isotropic and linear-elastic."""

    modulus: float
    poisson: float

    @property
    def lame(self) -> tuple[float, float]:
        shear = self.modulus / (2 * (1 + self.poisson))
        return 2 * shear * self.poisson / (1 - 2 * self.poisson), shear


@dataclass(frozen=True)
class Support:
    """No displacement along `axes` on a named surface, curve or point."""

    name: str
    axes: str = "xyz"


@dataclass(frozen=True)
class Load:
    """A uniform traction with resultant `force`, plus an inward `pressure`, on a named surface."""

    name: str
    force: Sequence[float] = (0.0, 0.0, 0.0)
    pressure: float = 0.0
    where: Callable[[np.ndarray], np.ndarray] | None = None
    """Keeps part of the surface: a mask from the centres of its triangles, (triangles, 3)."""


class FiniteElementModel(Model):
    """A model that one shared path meshes, solves and checks.

    Its file is imported by processes that never solve, so it imports neither Gmsh nor numba.
    """

    meshed = True

    @abstractmethod
    def geometry(self, cad: Any, p: Parameters, mesh: MeshSettings) -> Groups:
        """Build conforming volumes with `cad.occ`, where `cad` is `gmsh.model`, and name the parts."""

    @abstractmethod
    def sizes(self, p: Parameters, mesh: MeshSettings) -> Sizes: ...

    @abstractmethod
    def materials(self, p: Parameters) -> Mapping[str, Material]:
        """The material of each named volume."""

    @abstractmethod
    def supports(self, p: Parameters) -> Sequence[Support]: ...

    @abstractmethod
    def loads(self, p: Parameters) -> Sequence[Load]: ...

    @abstractmethod
    def measure(self, p: Parameters, solution: "Solution") -> dict[str, Any]:
        """Every declared output."""

    def mesh(self, p: Parameters, settings: MeshSettings) -> tuple[Mesh, dict[str, float]]:
        """A valid mesh, and its record of size and quality."""
        from . import meshing, quality

        sizes, quadratic = self.sizes(p, settings), settings.element == "tet10"
        raw = meshing.generate(lambda cad: self.geometry(cad, p, settings), sizes, settings.size_factor, quadratic)
        return quality.mend(raw, sizes.singular)

    def prepare(self) -> None:
        import_module(".analysis", __package__)
        import_module(".meshing", __package__)

    def run(self, cases: Sequence[Case], mesh: MeshSettings, settings: RunSettings) -> Iterator[Result]:
        from .analysis import analyse

        return analyse(self, cases, mesh, settings)
