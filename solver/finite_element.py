"""What a finite-element model declares. Units are mm, N and MPa."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from osseo import names
from osseo.errors import InputError, describe

from .mesh.data import Mesh
from .mesh.sizing import Sizes
from .model import Case, Model, Output, Result
from .settings import MeshSettings, RunSettings

if TYPE_CHECKING:
    from .fem.solution import Solution

Groups = Mapping[str, Sequence[tuple[int, int]]]
"""Named parts of a geometry, each a list of Gmsh's (dimension, tag) pairs."""

Parameters = Mapping[str, Any]

BY_LOAD_CASE = "_by_load_case"
MOST_LOAD_CASES = 6


def by_load_case(output: Output, count: int = MOST_LOAD_CASES) -> Output:
    """Declares the values behind an output that is the worst of several load cases."""
    dimensions = {"load_case": count, **output.dimensions}
    return replace(
        output,
        name=output.name + BY_LOAD_CASE,
        description=f"{output.name} in each load case",
        primary=False,
        dimensions=dimensions,
    )


@dataclass(frozen=True)
class Material:
    """Isotropic and linear-elastic."""

    modulus: float
    poisson: float

    def __post_init__(self) -> None:
        if not 0 < self.modulus < np.inf:
            raise InputError(f"impossible material: its modulus must be positive, not {self.modulus:g} MPa")
        if not -1 < self.poisson < 0.5:
            raise InputError(
                f"impossible material: its Poisson's ratio must be above -1 and below 0.5, not {self.poisson:g}"
            )

    @property
    def lame(self) -> tuple[float, float]:
        shear = self.modulus / (2 * (1 + self.poisson))
        return 2 * shear * self.poisson / (1 - 2 * self.poisson), shear


@dataclass(frozen=True)
class Support:
    """No displacement along `axes` on a named surface, curve or point."""

    name: str
    axes: str = "xyz"

    def __post_init__(self) -> None:
        axes = {str(axis).lower() for axis in self.axes} - {",", " "}
        if not axes or not axes <= set("xyz"):
            raise InputError(f'the support on {self.name} takes axes such as "xyz" or "z", not {self.axes!r}')
        object.__setattr__(self, "axes", "".join(sorted(axes)))


@dataclass(frozen=True)
class Load:
    """A uniform traction with resultant `force`, plus an inward `pressure`, on a named surface.

    On a named curve or point, the nodes share the force equally.
    """

    name: str
    force: Sequence[float] | np.ndarray = (0.0, 0.0, 0.0)
    pressure: float = 0.0
    where: Callable[[np.ndarray], np.ndarray] | None = None
    """Keeps part of the surface, which need not follow the mesh: a mask from points (..., 3)."""
    case: int = 1
    """Loads with the same number act together. Each such load case is solved by itself."""

    def __post_init__(self) -> None:
        if np.shape(self.force) != (3,) or not np.isfinite(self.force).all():
            raise InputError(f"the force on {self.name} must be three finite numbers, not {self.force!r}")
        if np.shape(self.pressure) != () or not np.isfinite(self.pressure):
            raise InputError(f"the pressure on {self.name} must be one finite number, not {self.pressure!r}")


class FiniteElementModel(Model):
    """A model that one shared path meshes, solves and checks.

    Its file is imported by processes that never solve, so it imports neither Gmsh nor numba.
    """

    meshed = has_fields = True
    mesh_options: Sequence[str] = ("element", "sizing")
    point_step = 0.0
    """A power of two, in mm, that nodes are rounded to before the solve. It makes field files smaller."""
    surely_held = False
    """Whether to skip the check that supports hold every body"""
    surely_scales = True
    """Whether to skip the check that each output follows its power of the load"""
    trial_loads: Sequence[float] = ()
    """Load levels that this check must take in"""

    def geometry(self, cad: Any, p: Parameters, mesh: MeshSettings) -> Groups:
        """Build conforming volumes with `cad.occ`, where `cad` is `gmsh.model`, and name the parts."""
        raise NotImplementedError("the model needs either geometry and sizes, or mesh")

    def sizes(self, p: Parameters, mesh: MeshSettings) -> Sizes:
        raise NotImplementedError("the model needs sizes beside its geometry")

    @abstractmethod
    def materials(self, p: Parameters) -> Mapping[str, Material]:
        """The material of each named volume."""

    @abstractmethod
    def supports(self, p: Parameters) -> Sequence[Support]: ...

    @abstractmethod
    def loads(self, p: Parameters) -> Sequence[Load]: ...

    @abstractmethod
    def measure(self, p: Parameters, solution: "Solution") -> dict[str, Any]:
        """The outputs of one load case."""

    def worst(self, measured: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        """Each output's worst value over the load cases, and all of them where `NAME_by_load_case` is declared."""
        if any(one.keys() != measured[0].keys() for one in measured):
            raise InputError("measure must return the same outputs for every load case")
        outputs = {}
        for output in self.outputs or [Output(name) for name in measured[0]]:
            name = output.name if output.name in measured[0] else output.name.removesuffix(BY_LOAD_CASE)
            if name not in measured[0]:
                continue
            values = np.array([one[name] for one in measured], float)
            if name != output.name:
                outputs[output.name] = values.tolist()
            elif output.worse or len(measured) == 1:
                outputs[name] = (values.min(axis=0) if output.worse == "low" else values.max(axis=0)).tolist()
            else:
                raise InputError(
                    f'there are several load cases, so the output {name} must declare worse="high" or worse="low"'
                )
        return outputs

    def before_conditions(self, p: Parameters, settings: MeshSettings) -> None:
        """Get ready to give the materials, supports and loads of a case, whose mesh may come from a file."""

    def explain(self, error: Exception) -> str:
        """The cause of a failed case, in one line."""
        return describe(error)

    def vouch_for(self, files_read: Mapping[str, str]) -> bool:
        """Whether the files that a stored solution was made from are unchanged. If so, they count as read."""
        return True

    def export_deck(self, field_file: Path, deck: Path) -> None:
        """Write the stored case for Abaqus or CalculiX."""
        from .fem import loads
        from .formats import deck as abaqus
        from .formats import fields

        stored = fields.read(field_file)
        mesh, p = stored.mesh, stored.about["parameters"]
        self.before_conditions(p, MeshSettings(**stored.about["settings"]))
        materials = names.lookup_keys("volume in materials", self.materials(p), mesh.region_names)
        abaqus.write_deck(deck, mesh, materials, loads.held(mesh, self.supports(p)), loads.by_case(mesh, self.loads(p)))

    def mesh(self, p: Parameters, settings: MeshSettings) -> tuple[Mesh, dict[str, float]]:
        """A valid mesh, and its record of size and quality."""
        from .mesh import generate as meshing
        from .mesh import quality

        sizes, quadratic = self.sizes(p, settings), settings.element == "tet10"
        raw = meshing.generate(lambda cad: self.geometry(cad, p, settings), sizes, settings.size_factor, quadratic)
        return quality.mend(raw, sizes.singular, self.point_step)

    def prepare(self) -> None:
        import_module(".analysis", __package__)
        import_module(".mesh.generate", __package__)

    def run(self, cases: Sequence[Case], mesh: MeshSettings, settings: RunSettings) -> Iterator[Result]:
        from .analysis import analyse

        return analyse(self, cases, mesh, settings)
