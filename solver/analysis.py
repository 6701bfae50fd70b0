"""The one path from a finite-element model to checked results: mesh, solve, check, measure, write."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace

import numpy as np

from ..errors import OsseoError, describe
from . import continuum, fields, loads
from .linear import methods
from .mesh import Mesh
from .model import Case, Result
from .sampling import Sampler
from .settings import MeshSettings, Method, RunSettings
from .solution import Solution, fault
from .structure import FiniteElementModel, Parameters
from .system import Discretisation, System, lame_by_element

STAGES = ("mesh", "assemble", "solve", "post")
THREADED_NODES = 50_000
"""Below this, threads cost more than they save."""
TRIAL_BELOW = 0.5
"""A smaller size factor is first tried at 1, to refuse a mesh that could never be solved before making it."""


def analyse(
    model: FiniteElementModel, cases: Sequence[Case], mesh: MeshSettings, settings: RunSettings
) -> Iterator[Result]:
    """Yield a result for each case. All share one mesh, and neighbours with equal materials one system.

    Shared work is timed under the case that first needed it. An OSError, such as a full disk, is not
    the case's fault, and is raised.
    """
    bench = _Bench(model, mesh, settings)
    for case in cases:
        try:
            if reason := model.rejection(case.values):
                result = Result(error=reason, rejected=True)
            else:
                result = (case.reuse and bench.restore(case)) or bench.solve(case)
        except OSError:
            raise
        except Exception as error:
            result = Result(error=describe(error))
        result.seconds = {stage: bench.seconds.pop(stage, 0.0) for stage in STAGES}
        yield result


def _checks(solutions: Sequence[Solution], forces: Sequence[np.ndarray], fixed: np.ndarray) -> dict[str, float]:
    """The worst over the load cases."""
    each = [solution.checks(own, fixed) for solution, own in zip(solutions, forces, strict=True)]
    return {name: float(np.max([one[name] for one in each])) for name in each[0]}


class _Bench:
    """Holds the mesh and the latest system between cases."""

    def __init__(self, model: FiniteElementModel, mesh: MeshSettings, settings: RunSettings) -> None:
        self.model, self.mesh_settings, self.settings = model, mesh, settings
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self.grid: Discretisation | None = None
        self.system: System | None = None

    def solve(self, case: Case) -> Result:
        grid = self.grid = self.grid or self._discretise(case.values)
        with self._timing("assemble"):
            lame, fixed, forces = self._conditions(grid.mesh, case.values)
            if not (
                self.system and np.array_equal(lame, self.system.lame) and np.array_equal(fixed, self.system.fixed)
            ):
                self.system = None  # frees it first
                if not self.model.surely_held:
                    loads.check_held(grid.mesh, fixed)
                self.system = System(grid, lame, fixed, self._method(len(grid.mesh.points)))
        with self._timing("solve"):
            displacements, iterations = zip(*map(self.system.solve, forces), strict=True)
        with self._timing("post"):
            solutions = [self._polished(self.system, *pair) for pair in zip(displacements, forces, strict=True)]
            solver = {"method": self.system.method, "iterations": sum(iterations)}
            return self._conclude(
                case, solutions, Result({}, _checks(solutions, forces, fixed), self.record, {}, solver)
            )

    def restore(self, case: Case) -> Result | None:
        """The result from the case's stored field, if that is whole and passes the checks."""
        with self._timing("post"):
            if not (stored := fields.read_if_whole(case.field_file)):
                return None
            lame, fixed, forces = self._conditions(stored.mesh, case.values)
            scale = self.model.scale
            factor = case.values[scale] / stored.about["parameters"][scale] if scale else 1.0
            geometry = continuum.mapping(stored.mesh.points, stored.mesh.cells)
            sampler = Sampler(stored.mesh, geometry.volumes)
            solutions = [Solution(sampler, geometry, lame, factor * one) for one in stored.displacements]
            result = Result({}, _checks(solutions, forces, fixed), stored.about["mesh"], {}, stored.about["solver"])
            return None if fault(result.checks) else self._conclude(case, solutions, result)

    def _polished(self, system: System, displacement: np.ndarray, forces: np.ndarray) -> Solution:
        """In a slender or softly held body, rounding in the matrix can exceed the checks. The stresses have less."""
        solution = Solution(self.sampler, system.grid.geometry, system.lame, displacement)
        if fault(solution.checks(forces, system.fixed)):
            displacement = displacement + system.correction(forces - solution.internal_forces)
            solution = Solution(self.sampler, system.grid.geometry, system.lame, displacement)
        return solution

    def _discretise(self, p: Parameters) -> Discretisation:
        with self._timing("mesh"):
            if (factor := self.mesh_settings.size_factor) < TRIAL_BELOW:
                _, trial = self.model.mesh(p, replace(self.mesh_settings, size_factor=1.0))
                self._method(trial["nodes"] / factor**2.5)  # graded meshes grow at least this fast
            mesh, self.record = self.model.mesh(p, self.mesh_settings)
            self._method(len(mesh.points))
        with self._timing("assemble"):
            grid = Discretisation(mesh, self.settings.threads if len(mesh.points) >= THREADED_NODES else 1)
            self.sampler = Sampler(grid.mesh, grid.geometry.volumes)
            return grid

    def _method(self, nodes: float) -> Method:
        return methods.choose(self.settings.method, nodes, self.mesh_settings.element == "tet10", self.settings.memory)

    def _conditions(self, mesh: Mesh, p: Parameters) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        fixed, forces = loads.held(mesh, self.model.supports(p)), loads.by_case(mesh, self.model.loads(p))
        if not (forces and all(one[~fixed].any() for one in forces)):
            raise OsseoError("no load acts on any free node")
        return lame_by_element(mesh, self.model.materials(p)), fixed, forces

    def _conclude(self, case: Case, solutions: Sequence[Solution], result: Result) -> Result:
        result.error = fault(result.checks)
        if not result.error:
            result.accept(self.model.worst([self.model.measure(case.values, one) for one in solutions]))
        if case.field_file and not result.error:
            about = {
                "model": self.model.name,
                "parameters": dict(case.values),
                "settings": asdict(self.mesh_settings),
                "mesh": result.mesh,
                "solver": result.solver,
            }
            cell_data = {
                fields.numbered(name, at): values
                for at, one in enumerate(solutions)
                for name, values in one.cell_data().items()
            }
            content = fields.Fields(solutions[0].mesh, [one.displacement for one in solutions], cell_data, about)
            fields.write(case.field_file, content)
            if self.settings.vtu:
                fields.write(case.field_file.with_suffix(".vtu"), content)
        return result

    @contextmanager
    def _timing(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[stage] += time.perf_counter() - start
