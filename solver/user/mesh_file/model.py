"""A user's own mesh as a model."""

from dataclasses import replace
from math import log2
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from osseo import names, notes
from osseo.errors import InputError, OsseoError
from osseo.hashing import digest, short_hash
from osseo.solver.finite_element import FiniteElementModel, Load, Material, Parameters, Support, by_load_case
from osseo.solver.formats import read as reading
from osseo.solver.mesh.boxes import Box
from osseo.solver.mesh.data import Mesh
from osseo.solver.model import Output
from osseo.solver.settings import MeshSettings

from .naming import LARGEST_DISPLACEMENT, Keys, output_names
from .parameters import SCALE, evaluate, parameters
from .settings import MeshFileSettings

if TYPE_CHECKING:
    from osseo.solver.fem.solution import Solution

    from .building import Builder
    from .selecting import Selector

REVISION = 2
"""Part of every such model's version. Raise it when the same file and settings get another solution."""

_MEASURES = {
    "stress": ("MPa", "Volume-weighted 95th percentile of von Mises stress"),
    "mean_stress": ("MPa", "Volume mean of von Mises stress"),
    "singular_max_stress": ("MPa", "Largest nodal von Mises stress. At a corner or a support it grows with refinement"),
    "strain": ("microstrain", "Volume-weighted 95th percentile of the principal strain of largest magnitude"),
    "displacement": ("mm", "Largest displacement magnitude"),
}


class MeshFileModel(FiniteElementModel):
    sweep = (1.0, 0.5, 0.25)
    mesh_options = ("element",)

    def __init__(self, settings: MeshFileSettings, home: Path) -> None:
        self.settings, self.path = settings, (home / Path(settings.mesh).expanduser()).resolve()
        self.name, self.content = self.path.name, digest(reading.files(self.path))
        # The sets that outputs need are stored with the fields, so new regions solve again and new measures do not.
        conditions = settings.model_dump(exclude={"outputs", "mesh"})
        self.version = short_hash([REVISION, self.content, conditions, list(settings.measures)])
        self.post_version = short_hash(settings.measures)
        self.parameters, self.keys = parameters(settings), Keys.of(settings)
        self.output_names = output_names(settings.measures)
        outputs = [Output(LARGEST_DISPLACEMENT, "mm", 1, _MEASURES["displacement"][1], primary=True, worse="high")]
        for (name, measure), output in self.output_names.items():
            unit, meaning = _MEASURES[measure]
            outputs.append(Output(output, unit, 1, f"{meaning}, in {name}", "singular" not in measure, worse="high"))
        cases = sorted({load.case for load in settings.loads})
        if cases[-1] != len(cases):
            raise InputError(f"number the load cases from 1 without a gap, not {', '.join(map(str, cases))}")
        if len(cases) > 1:
            outputs += [by_load_case(output, len(cases)) for output in outputs]
        self.outputs = outputs
        if both := {one.name for one in outputs} & {one.name for one in self.parameters}:
            raise InputError(f"{min(both)} is the name of an output: rename the parameter")
        used = {names.find("box", name, settings.boxes) for name, _ in self.keys.pairs}
        _refuse_unused_boxes(settings, used)

    def check(self, mesh: MeshSettings) -> None:
        super().check(mesh)
        if mesh.size_factor > 1 or not log2(mesh.size_factor).is_integer():
            raise InputError(
                "a mesh from a file can only be halved: its density is 1, 0.5, 0.25 and so on, not "
                f"{mesh.size_factor:g}"
            )

    def inspect(self, p: Parameters) -> None:
        """Raise what is wrong with the file or its conditions, and say what is ignored. Call it in a child process."""
        from osseo.solver.fem import loads

        try:
            builder = self._builder(p)
            builder.check_outputs()
            _refuse_unused_boxes(self.settings, {builder.select.box(name) for name, _ in self.keys.pairs})
            mesh, _ = self.mesh(p, MeshSettings())
        except OsseoError as error:
            raise InputError(str(error)) from None
        held = loads.held(mesh, self.supports(p))
        loads.check_held(mesh, held)
        for entry, load in zip(self.settings.loads, self.loads(p), strict=True):
            parts = {f"force along {'xyz'[at]}": (np.eye(3)[at], 0.0) for at in range(3) if entry.force[at]}
            if entry.pressure:
                parts["pressure"] = np.zeros(3), 1.0
            for part, (force, pressure) in parts.items():
                forces = np.abs(loads.forces(mesh, [replace(load, force=force, pressure=pressure)]))
                if forces[~held].sum() <= 1e-9 * forces.sum():
                    raise InputError(f"the {part} on {entry.on} has no effect: supports hold all that it acts on")
        if ignored := builder.select.file.ignored:
            notes.say(f"Only the mesh and its names are read from {self.name}. Ignored: {'; '.join(ignored)}.")

    def own_files(self) -> list[Path]:
        return reading.files(self.path)

    def prepare(self) -> None:
        if digest(reading.files(self.path)) != self.content:
            raise OsseoError(f"{self.name} changed during the run: run the campaign again")

    def mesh(self, p: Parameters, settings: MeshSettings) -> tuple[Mesh, dict[str, float]]:
        """Tet4 in the file become tet10 with straight edges, unless tet4 are asked for."""
        return self._builder(p).build(round(-log2(settings.size_factor)), settings.element == "tet10")

    def materials(self, p: Parameters) -> dict[str, Material]:
        return {
            self.keys.parts[name]: Material(evaluate(one.modulus, p), evaluate(one.poisson, p))
            for name, one in self.settings.materials.items()
        }

    def supports(self, p: Parameters) -> list[Support]:
        return [Support(self.keys.supports[one.on], one.axes) for one in self.settings.supports]

    def loads(self, p: Parameters) -> list[Load]:
        from osseo.solver.fem.loads import SidedLoad

        return [
            SidedLoad(
                self.keys.loads[one.on],
                [p[SCALE.name] * evaluate(part, p) for part in one.force],
                p[SCALE.name] * evaluate(one.pressure, p),
                case=one.case,
                box=self._loaded_box(one.on, p),
            )
            for one in self.settings.loads
        ]

    def measure(self, p: Parameters, solution: "Solution") -> dict[str, Any]:
        values = {LARGEST_DISPLACEMENT: solution.max_displacement()}
        for (name, measure), output in self.output_names.items():
            values[output] = _measure(solution, self.keys.parts[name], measure)
        return values

    def _builder(self, p: Parameters) -> "Builder":
        from .building import Builder

        self.prepare()
        return Builder(
            self.settings, self.keys, self._selector(), {name: self._box(name, p) for name in self.settings.boxes}
        )

    def _selector(self) -> "Selector":
        from .building import selector

        return selector(self.path, self.content, self.settings.scale, tuple(self.settings.boxes))

    def _loaded_box(self, name: str, p: Parameters) -> Box | None:
        if names.find("box", name, self.settings.boxes) is None:
            return None
        found = self._selector().box(name)
        return self._box(found, p) if found else None

    def _box(self, name: str, p: Parameters) -> Box:
        corners = np.array([[evaluate(value, p) for value in corner] for corner in self.settings.boxes[name]], float)
        return Box.between(corners, np.ptp(self._selector().bounds, axis=0).max())


def _refuse_unused_boxes(settings: MeshFileSettings, used: set[str | None]) -> None:
    if unused := [name for name in settings.boxes if name not in used]:
        raise InputError(f"the box {unused[0]} has no effect: no material, support, load or output is on it")


def _measure(solution: "Solution", key: str, measure: str) -> float:
    mesh = solution.mesh
    if measure == "displacement":
        at_nodes = key in mesh.faces or key in mesh.node_sets
        return solution.max_displacement(mesh.nodes_on(key) if at_nodes else np.unique(mesh.cells[mesh.cells_in(key)]))
    if measure == "singular_max_stress":
        return float(solution.nodal_stress(key).max())
    state = solution.within(key)
    if measure == "mean_stress":
        return state.von_mises.mean()
    return (state.peak_strain if measure == "strain" else state.von_mises).percentile(95)
