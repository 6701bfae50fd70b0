"""A user's own mesh as a model."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import inf, log2
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...errors import InputError, OsseoError
from .. import reading
from ..mesh import Mesh
from ..model import Output, Parameter
from ..settings import MeshSettings
from ..structure import FiniteElementModel, Load, Material, Parameters, Support, by_load_case
from .mesh_settings import MeshFileSettings, Number
from .source import digest, short_hash

if TYPE_CHECKING:
    from ..solution import Solution

_MEASURES = {
    "stress": ("MPa", "Volume-weighted 95th percentile of von Mises stress"),
    "mean_stress": ("MPa", "Volume mean of von Mises stress"),
    "singular_max_stress": ("MPa", "Largest nodal von Mises stress. At a corner or a support it grows with refinement"),
    "strain": ("microstrain", "Volume-weighted 95th percentile of the principal strain of largest magnitude"),
    "displacement": ("mm", "Largest displacement magnitude"),
}
_ROLES: dict[str, dict[str, Any]] = {
    "box": {"unit": "mm", "changes": "mesh"},
    "modulus": {"unit": "MPa", "changes": "material", "limits": (1e-6, inf), "log": True},
    "poisson": {"changes": "material", "limits": (-0.9, 0.49)},
    "force": {"unit": "N", "changes": "load"},
    "pressure": {"unit": "MPa", "changes": "load"},
}
SCALE = Parameter("load", 1.0, changes="scale", limits=(1e-9, inf))
"""Multiplies every force and pressure."""


class MeshFileModel(FiniteElementModel):
    sweep = (1.0, 0.5, 0.25)

    def __init__(self, settings: MeshFileSettings, home: Path) -> None:
        self.settings, self.path = settings, (home / Path(settings.mesh).expanduser()).resolve()
        self.name, self.content = self.path.name, digest(reading.files(self.path))
        self.chosen = settings.outputs or {name: ["stress"] for name in settings.materials}
        # The sets that outputs need are stored with the fields, so new regions solve again and new measures do not.
        self.version = short_hash([self.content, settings.model_dump(exclude={"outputs", "mesh"}), list(self.chosen)])
        self.post_version = short_hash(self.chosen)
        parameters: dict[str, Parameter] = {}
        for role, value in self._numbers():
            if not isinstance(value, str):
                Parameter(role, **_ROLES[role]).canonical(value)
            elif not (name := value.removeprefix("-")).isidentifier() or name.casefold() == SCALE.name:
                raise InputError(
                    f"a {role} is a number or a parameter's name, not {value!r}; `load` multiplies all loads already"
                )
            else:
                parameters.setdefault(name, Parameter(name, **_ROLES[role]))
        self.parameters = [*parameters.values(), SCALE]
        outputs = [Output("max_displacement", "mm", 1, _MEASURES["displacement"][1], primary=True)]
        outputs += [
            Output(
                f"{_word(name)}_{measure}",
                _MEASURES[measure][0],
                1,
                f"{_MEASURES[measure][1]}, in {name}",
                "singular" not in measure,
            )
            for name, measures in self.chosen.items()
            for measure in measures
        ]
        count = len({load.case for load in settings.loads})
        self.outputs = outputs + [by_load_case(output, count) for output in outputs] * (count > 1)

    def check(self, mesh: MeshSettings) -> None:
        if mesh.size_factor > 1 or not log2(mesh.size_factor).is_integer():
            raise InputError(
                "a mesh from a file can only be halved: its density is 1, 0.5, 0.25 and so on, not "
                f"{mesh.size_factor:g}"
            )

    def inspect(self, p: Parameters) -> None:
        """Raise what is wrong with the file or its conditions. Call it in a child process."""
        from .. import loads

        try:
            mesh, _ = self.mesh(p, MeshSettings())
        except OsseoError as error:
            raise InputError(str(error)) from None
        loads.check_held(mesh, loads.held(mesh, self.supports(p)))
        loads.by_case(mesh, self.loads(p))

    def prepare(self) -> None:
        if digest(reading.files(self.path)) != self.content:
            raise OsseoError(f"{self.name} changed during the run: run the campaign again")

    def mesh(self, p: Parameters, settings: MeshSettings) -> tuple[Mesh, dict[str, float]]:
        """Tet4 in the file become tet10 with straight edges, unless tet4 are asked for."""
        from .. import quality, topology

        self.prepare()
        raw = reading.read(self.path, self.content)
        points = raw.points * self.settings.scale
        mesh = self._named(
            replace(raw, points=points, cells=quality.upright(points, raw.cells)), p
        ).without_loose_nodes()
        mesh = mesh if mesh.quadratic else topology.with_mid_nodes(mesh)
        for _ in range(round(-log2(settings.size_factor))):
            mesh = topology.halved(mesh)
        return quality.mend(mesh if settings.element == "tet10" else topology.corners_only(mesh))

    def materials(self, p: Parameters) -> dict[str, Material]:
        return {
            _word(name): Material(_value(one.modulus, p), _value(one.poisson, p))
            for name, one in self.settings.materials.items()
        }

    def supports(self, p: Parameters) -> list[Support]:
        return [Support(_word(one.on), one.axes) for one in self.settings.supports]

    def loads(self, p: Parameters) -> list[Load]:
        return [
            Load(
                _word(one.on),
                [p["load"] * _value(part, p) for part in one.force],
                p["load"] * _value(one.pressure, p),
                case=one.case,
            )
            for one in self.settings.loads
        ]

    def measure(self, p: Parameters, solution: "Solution") -> dict[str, Any]:
        values = {"max_displacement": solution.max_displacement()}
        for name, measures in self.chosen.items():
            values |= {f"{_word(name)}_{measure}": _measure(solution, _word(name), measure) for measure in measures}
        return values

    def _numbers(self) -> Iterator[tuple[str, Number]]:
        """Each value with its role, those that change most first."""
        own = self.settings
        yield from (("box", value) for box in own.boxes.values() for corner in box for value in corner)
        for material in own.materials.values():
            yield from (("modulus", material.modulus), ("poisson", material.poisson))
        for load in own.loads:
            yield from (*(("force", part) for part in load.force), ("pressure", load.pressure))

    def _named(self, raw: Mesh, p: Parameters) -> Mesh:
        """The mesh with just the parts that the settings name. Where materials overlap, the later one holds."""
        from .selecting import Selector

        own = self.settings
        select = Selector(
            raw,
            {
                name: np.array([[_value(value, p) for value in corner] for corner in box])
                for name, box in own.boxes.items()
            },
        )
        region = np.full(len(raw.cells), -1, np.int32)
        for number, name in enumerate(own.materials):
            region[select.cells(name)] = number
        if bare := np.count_nonzero(region < 0):
            raise InputError(
                f"{bare:,} elements have no material: give one to `all` first, or to each of {', '.join(raw.cell_sets)}"
            )
        for name in (name for number, name in enumerate(own.materials) if number not in region):
            raise InputError(f"later materials cover all of {name}: list the larger region first")
        volumes = [
            name for name, measures in self.chosen.items() if set(measures) - {"displacement"} or select.has_cells(name)
        ]
        faces, node_sets = dict[str, np.ndarray](), dict[str, np.ndarray]()
        for name in dict.fromkeys(
            [*(one.on for one in own.supports), *(one.on for one in own.loads), *self.chosen.keys() - volumes]
        ):
            triangles, nodes = select.place(name)
            faces |= {_word(name): triangles} if len(triangles) else {}
            node_sets |= {_word(name): nodes} if len(np.unique(triangles)) < len(nodes) else {}
        cell_sets = {_word(name): select.cells(name) for name in volumes}
        return Mesh(raw.points, raw.cells, region, tuple(map(_word, own.materials)), faces, node_sets, cell_sets)


def _measure(solution: "Solution", name: str, measure: str) -> float:
    mesh = solution.mesh
    if measure == "displacement":
        return solution.max_displacement(
            np.unique(mesh.cells[mesh.cells_in(name)]) if name in mesh.cell_sets else mesh.nodes_on(name)
        )
    if measure == "singular_max_stress":
        return float(solution.nodal_stress(name).max())
    state = solution.within(name)
    return (
        state.von_mises.mean()
        if measure == "mean_stress"
        else (state.peak_strain if measure == "strain" else state.von_mises).percentile(95)
    )


def _value(number: Number, p: Mapping[str, Any]) -> float:
    if isinstance(number, str):
        return -p[number[1:]] if number.startswith("-") else p[number]
    return number


def _word(name: str) -> str:
    """A name that a store, a field file and an input deck all take."""
    return re.sub(r"\W+", "_", name.lower()).strip("_")
