"""A user's mesh file as a finite-element model, whose materials, supports, loads and outputs come from settings."""

from collections.abc import Callable
from dataclasses import replace
from math import log2
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from osseo import names, notes
from osseo.errors import InputError, OsseoError
from osseo.hashing import digest, short_hash
from osseo.solver.finite_element import FiniteElementModel
from osseo.solver.formats.meshes.read import source_files
from osseo.solver.load_cases import by_load_case
from osseo.solver.mesh.boxes import Box
from osseo.solver.mesh.data import Mesh, MeshRecord
from osseo.solver.model import Measured, Output, Parameters
from osseo.solver.problem import Load, Material, OrientedLoad, Support
from osseo.solver.settings import MeshSettings

from .naming import LARGEST_DISPLACEMENT, Keys, output_names
from .parameters import LOAD_MULTIPLIER, evaluate, parameters
from .settings import LoadEntry, MeshFileSettings

if TYPE_CHECKING:
    from osseo.solver.fem.solution import Solution

    from .building import Builder
    from .selecting import Selector

REVISION = 2
"""Part of every such model's version. Raise it when the same file and settings get another solution."""


class _Measure(NamedTuple):
    """One kind of output."""

    unit: str
    description: str
    compute: Callable[["Solution", str], float]
    """Returns the value, from the solution and the key of a part."""
    primary: bool = True


def _largest_displacement(solution: "Solution", key: str) -> float:
    mesh = solution.mesh
    if key in mesh.faces or key in mesh.node_sets:
        return solution.max_displacement(mesh.nodes_on(key))
    return solution.max_displacement(np.unique(mesh.cells[mesh.cells_in(key)]))


_MEASURES = {
    "stress": _Measure(
        "MPa",
        "Volume-weighted 95th percentile of von Mises stress",
        lambda solution, key: solution.within(key).von_mises.percentile(95),
    ),
    "mean_stress": _Measure(
        "MPa",
        "Volume mean of von Mises stress",
        lambda solution, key: solution.within(key).von_mises.mean(),
    ),
    "singular_max_stress": _Measure(
        "MPa",
        "Largest nodal von Mises stress. At a corner or a support it grows with refinement",
        lambda solution, key: float(solution.nodal_stress(key).max()),
        primary=False,
    ),
    "strain": _Measure(
        "microstrain",
        "Volume-weighted 95th percentile of the principal strain of largest magnitude",
        lambda solution, key: solution.within(key).peak_strain.percentile(95),
    ),
    "displacement": _Measure("mm", "Largest displacement magnitude", _largest_displacement),
}
"""What `[model.outputs]` can ask of a part. A new measure goes here, and its name into `settings.Measure`."""


class MeshFileModel(FiniteElementModel):
    """The model of a mesh file. Making one only hashes the file: child processes read it when they need the mesh."""

    sweep = (1.0, 0.5, 0.25)
    mesh_options = ("element",)

    def __init__(self, settings: MeshFileSettings, home: Path) -> None:
        self.settings = settings
        self.path = (home / Path(settings.mesh).expanduser()).resolve()
        self.name = self.path.name
        self._content_hash = digest(self.user_files())
        # The sets that outputs need are stored with the fields, so new regions solve again and new measures do not.
        problem_settings = settings.model_dump(exclude={"outputs", "mesh"})
        self.version = short_hash([REVISION, self._content_hash, problem_settings, list(settings.measures)])
        self.post_version = short_hash(settings.measures)
        self.parameters = parameters(settings)
        self._keys = Keys.of(settings)
        self._output_names = output_names(settings.measures)
        self.outputs = self._declare_outputs()
        clashes = {output.name for output in self.outputs} & {parameter.name for parameter in self.parameters}
        if clashes:
            raise InputError(f"{min(clashes)} is the name of an output: rename the parameter")
        self._check_boxes_used(lambda name: names.find("box", name, settings.boxes))

    def check(self, mesh: MeshSettings) -> None:
        super().check(mesh)
        if mesh.size_factor > 1 or not log2(mesh.size_factor).is_integer():
            raise InputError(
                "a mesh from a file can only be halved: its density is 1, 0.5, 0.25 and so on, not "
                f"{mesh.size_factor:g}"
            )

    def inspect(self, p: Parameters) -> None:
        """Raise what is wrong with the file or its conditions, and say what is ignored. Call it in a child process."""
        from osseo.solver.fem.discrete import check_supports, fixed_unknowns

        try:
            builder = self._builder(p)
            builder.check_outputs()
            self._check_boxes_used(builder.selector.box)  # a name may turn out to stand for a group of the file
            mesh, _ = self.mesh(p, MeshSettings())
        except OsseoError as error:
            raise InputError(str(error)) from None
        fixed = fixed_unknowns(mesh, self.supports(p))
        check_supports(mesh, fixed)
        for entry in self.settings.loads:
            _check_load_acts(entry, self._load(entry, p), mesh, fixed)
        if ignored := builder.selector.file.ignored:
            notes.say(f"Only the mesh and its names are read from {self.name}. Ignored: {'; '.join(ignored)}.")

    def user_files(self) -> list[Path]:
        return source_files(self.path)

    def prepare(self) -> None:
        """Raise if the file is no longer the one that the version was made from."""
        if digest(self.user_files()) != self._content_hash:
            raise OsseoError(f"{self.name} changed during the run: run the campaign again")

    def mesh(self, p: Parameters, settings: MeshSettings) -> tuple[Mesh, MeshRecord]:
        """Return the file's mesh. Its tet4 become tet10 with straight edges, unless the settings ask for tet4."""
        halvings = round(-log2(settings.size_factor))
        return self._builder(p).build(halvings, settings.quadratic)

    def materials(self, p: Parameters) -> dict[str, Material]:
        return {
            self._keys.parts[name]: Material(evaluate(entry.modulus, p), evaluate(entry.poisson, p))
            for name, entry in self.settings.materials.items()
        }

    def supports(self, p: Parameters) -> list[Support]:
        return [Support(self._keys.supports[entry.on], entry.axes) for entry in self.settings.supports]

    def loads(self, p: Parameters) -> list[Load]:
        return [self._load(entry, p) for entry in self.settings.loads]

    def measure(self, p: Parameters, solution: "Solution") -> Measured:
        values = {LARGEST_DISPLACEMENT: solution.max_displacement()}
        for (part, measure), output in self._output_names.items():
            values[output] = _MEASURES[measure].compute(solution, self._keys.parts[part])
        return values

    def _declare_outputs(self) -> list[Output]:
        """Return the outputs. With several load cases, each is also listed by load case."""
        largest = _MEASURES["displacement"]
        outputs = [Output(LARGEST_DISPLACEMENT, largest.unit, 1, largest.description, primary=True, worse="high")]
        for (part, measure), name in self._output_names.items():
            kind = _MEASURES[measure]
            outputs.append(Output(name, kind.unit, 1, f"{kind.description}, in {part}", kind.primary, worse="high"))
        numbers = sorted({load.case for load in self.settings.loads})
        if numbers[-1] != len(numbers):
            raise InputError(f"number the load cases from 1 without a gap, not {', '.join(map(str, numbers))}")
        if len(numbers) > 1:
            outputs += [by_load_case(output, len(numbers)) for output in outputs]
        return outputs

    def _check_boxes_used(self, box_of: Callable[[str], str | None]) -> None:
        """Raise if no name in the settings stands for some box. `box_of` returns the box of a name, if it has one."""
        used = {box_of(name) for name, _ in self._keys.pairs}
        unused = [name for name in self.settings.boxes if name not in used]
        if unused:
            raise InputError(f"the box {unused[0]} has no effect: no material, support, load or output is on it")

    def _load(self, entry: LoadEntry, p: Parameters) -> Load:
        multiplier = p[LOAD_MULTIPLIER.name]
        return OrientedLoad(
            self._keys.loads[entry.on],
            force=[multiplier * evaluate(component, p) for component in entry.force],
            pressure=multiplier * evaluate(entry.pressure, p),
            case=entry.case,
            box=self._loaded_box(entry.on, p),
        )

    def _builder(self, p: Parameters) -> "Builder":
        from .building import Builder

        self.prepare()
        boxes = {name: self._box(name, p) for name in self.settings.boxes}
        return Builder(self.settings, self._keys, self._selector(), boxes)

    def _selector(self) -> "Selector":
        from .building import read_and_check

        return read_and_check(self.path, self._content_hash, self.settings.scale, tuple(self.settings.boxes))

    def _loaded_box(self, name: str, p: Parameters) -> Box | None:
        """Return the box that a load is on, or None. The file is read only if the name could be that of a box."""
        if names.find("box", name, self.settings.boxes) is None:
            return None
        found = self._selector().box(name)
        return self._box(found, p) if found else None

    def _box(self, name: str, p: Parameters) -> Box:
        corners = np.array([[evaluate(value, p) for value in corner] for corner in self.settings.boxes[name]], float)
        return Box.between(corners, mesh_size=np.ptp(self._selector().bounds, axis=0).max())


def _check_load_acts(entry: LoadEntry, load: Load, mesh: Mesh, fixed: np.ndarray) -> None:
    """Raise if a component of the force, or the pressure, acts only on fixed unknowns. Each is tried at unit size."""
    from osseo.solver.fem.loads import nodal_forces

    unit_loads = {}
    for axis, direction, component in zip("xyz", np.eye(3), entry.force, strict=True):
        if component:
            unit_loads[f"force along {axis}"] = replace(load, force=direction, pressure=0.0)
    if entry.pressure:
        unit_loads["pressure"] = replace(load, force=np.zeros(3), pressure=1.0)
    for description, unit_load in unit_loads.items():
        forces = np.abs(nodal_forces(mesh, [unit_load]))
        if forces[~fixed].sum() <= 1e-9 * forces.sum():
            raise InputError(f"the {description} on {entry.on} has no effect: supports hold all that it acts on")
