"""The base class of the models that Osseo's own solver solves. Units are mm, N and MPa.

Processes that never solve import this module and the models, so Gmsh and numba are imported only where they are used.
"""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from osseo.errors import describe

from .load_cases import combine_load_cases
from .mesh.cad import Cad, Groups
from .mesh.data import Mesh, MeshRecord
from .mesh.sizing import Sizes
from .model import Case, Measured, Model, OutputValue, Parameters, Result
from .problem import Load, Material, Problem, Support
from .settings import MeshSettings, RunSettings

if TYPE_CHECKING:
    from .fem.solution import Solution


class FiniteElementModel(Model):
    """A linear-elastic model that Osseo meshes, solves and checks. Units are mm, N and MPa.

    A subclass declares its `parameters` and `outputs`, and defines `geometry`, `sizes`, `materials`, `supports`,
    `loads` and `measure`. It may also define `rejection`. Each method gets `p`, the values of one case's parameters by
    name. `jobs/bone_plate.py` is a complete example.

    To add an output, declare it in `outputs`, and return its value from `measure` under the same name.
    """

    meshed = True
    has_fields = True
    mesh_options: Sequence[str] = ("element", "sizing")
    point_step = 0.0
    """Nodes are rounded to multiples of this power of two, in mm, which makes field files smaller. 0 rounds nothing."""
    needs_support_check = True
    """Whether to check that the supports hold every body. A built-in model whose supports always do can save that."""
    needs_scaling_check = False
    """Whether to check in every case that each output follows its `load_power`. Users' classes are always checked."""
    trial_loads: Sequence[float] = ()
    """The load levels that the check of scaling must take in, besides the limits of the load. Osseo sets them."""

    # What a subclass defines

    def geometry(self, cad: Cad, p: Parameters, mesh: MeshSettings) -> Groups:
        """Build the solids, in mm, and return the named volumes, surfaces, curves and points.

        Every volume must be in exactly one named part. Volumes that touch must be joined with `cad.occ.fragment`, so
        that they share their nodes.

        Args:
            cad: Gmsh's `gmsh.model`, which is empty. Build with `cad.occ`.
            p: The parameters that are declared with `changes="mesh"`.
            mesh: The element type and the density that the geometry will be meshed with.
        """
        raise NotImplementedError("the model needs either geometry and sizes, or mesh")

    def sizes(self, p: Parameters, mesh: MeshSettings) -> Sizes:
        """Return the element sizes at production density, in mm. Osseo multiplies them by `mesh.size_factor`.

        The arguments are those of `geometry`.
        """
        raise NotImplementedError("the model needs sizes beside its geometry")

    @abstractmethod
    def materials(self, p: Parameters) -> Mapping[str, Material]:
        """Return the material of each named volume."""

    @abstractmethod
    def supports(self, p: Parameters) -> Sequence[Support]:
        """Return the supports. They must stop all six rigid motions of every body."""

    @abstractmethod
    def loads(self, p: Parameters) -> Sequence[Load]:
        """Return the loads of all load cases."""

    @abstractmethod
    def measure(self, p: Parameters, solution: "Solution") -> Measured:
        """Return the value of each output in one load case, by the output's name.

        A value is a number, or a list for an output with `dimensions`. The worst over the load cases is stored.
        """

    def mesh(self, p: Parameters, settings: MeshSettings) -> tuple[Mesh, MeshRecord]:
        """Return a valid mesh, and the record of its size and quality.

        Gmsh makes it from `geometry` and `sizes`. A model that makes its own mesh overrides this in their place.
        """
        from .mesh import generate, quality

        sizes = self.sizes(p, settings)
        mesh = generate.mesh_geometry(lambda cad: self.geometry(cad, p, settings), sizes, settings)
        return quality.mend(mesh, sizes.singular, self.point_step)

    # What Osseo calls

    def problem(self, p: Parameters, settings: MeshSettings) -> Problem:
        """Return a case's materials, supports and loads as one record. `mesh` need not have been called for it."""
        return Problem(supports=tuple(self.supports(p)), loads=tuple(self.loads(p)), materials=dict(self.materials(p)))

    def worst(self, p: Parameters, solutions: Sequence["Solution"]) -> dict[str, OutputValue]:
        """Measure the solution of every load case, and return the outputs that are stored for the whole case."""
        return combine_load_cases(self.outputs, [self.measure(p, solution) for solution in solutions])

    def explain(self, error: Exception) -> str:
        """Return the cause of a failed case, in one line."""
        return describe(error)

    def accept_if_unchanged(self, files_read: Mapping[str, str]) -> bool:
        """Return whether the files that a stored solution was made from are unchanged. If so, they count as read."""
        return True

    def export_deck(self, field_file: Path, deck: Path) -> None:
        """Write the case that a field file holds as an input deck for Abaqus or CalculiX."""
        from .formats import fields
        from .formats.deck import write_deck

        stored = fields.read(field_file)
        problem = self.problem(stored.about["parameters"], MeshSettings(**stored.about["settings"]))
        write_deck(deck, stored.mesh, problem)

    def prepare(self) -> None:
        """Import the solver and Gmsh. Raise if this machine cannot load them."""
        import_module(".analysis", __package__)
        import_module(".mesh.generate", __package__)

    def run(self, cases: Sequence[Case], mesh: MeshSettings, settings: RunSettings) -> Iterator[Result]:
        """Yield one result for each case, in order. All the cases share one mesh."""
        from .analysis import Analysis

        return map(Analysis(self, mesh, settings).result, cases)
