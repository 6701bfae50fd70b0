"""The one path from a finite-element model to checked results: mesh, solve, check, measure, write."""

import errno
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import cache, partial

import numpy as np

from osseo import names
from osseo.errors import InputError, OsseoError

from . import rounding
from .fem import elasticity, loads
from .fem.sampling import Sampler
from .fem.scaling import Conditions, scaling_fault
from .fem.solution import Solution, fault
from .fem.system import Discretisation, System, lame_by_element
from .finite_element import FiniteElementModel, Parameters
from .formats import fields
from .linear import methods
from .mesh.data import Mesh
from .model import Case, Result
from .settings import MeshSettings, Method, RunSettings

STAGES = ("mesh", "assemble", "solve", "post")
THREADED_NODES = 50_000
"""Below this, threads cost more than they save."""
TRIAL_BELOW = 0.5
"""A smaller size factor is first tried at 1, to refuse a mesh that could never be solved before making it."""
DISPLACEMENT_BITS = (46, 48, 50, 52)
"""Stored displacements keep the first of these numbers of bits that passes the checks, or else all."""
CHECK_MARGIN = 1.05
"""They pass by this factor, so that they do on a machine that rounds otherwise too."""
DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.ESTALE)


def analyse(
    model: FiniteElementModel, cases: Sequence[Case], mesh: MeshSettings, settings: RunSettings
) -> Iterator[Result]:
    """Yield a result for each case. All share one mesh, and neighbours with equal materials one system."""
    return map(Analysis(model, mesh, settings).result, cases)


def _checks(solutions: Sequence[Solution], forces: Sequence[np.ndarray], fixed: np.ndarray) -> dict[str, float]:
    return _worst([solution.checks(own, fixed) for solution, own in zip(solutions, forces, strict=True)])


def _worst(each: Sequence[dict[str, float]]) -> dict[str, float]:
    """The largest over the load cases."""
    return {name: float(np.max([one[name] for one in each])) for name in each[0]}


def _shortened(solution: Solution, forces: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """Return the displacements without the last bits, which are noise and cannot be compressed."""
    for bits in DISPLACEMENT_BITS:
        rounded = rounding.to_bits_of_largest(solution.displacement, bits)
        checks = solution.with_displacement(rounded).checks(forces, fixed)
        if not fault({name: CHECK_MARGIN * value for name, value in checks.items()}):
            return rounded
    return solution.displacement


class Analysis:
    """Holds the mesh and the latest system between cases."""

    def __init__(self, model: FiniteElementModel, mesh: MeshSettings, settings: RunSettings) -> None:
        self.model, self.mesh_settings, self.settings = model, mesh, settings
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self.grid: Discretisation | None = None
        self.system: System | None = None
        self._mesh_error: Exception | None = None
        self._shared_mesh = cache(fields.SharedMesh)
        self._writing = False

    def result(self, case: Case) -> Result:
        """Shared work is timed under the case that first needed it. A full disk is no case's fault, and is raised."""
        self._writing = False
        try:
            if reason := self.model.rejection(case.values):
                result = Result(error=reason, rejected=True)
                result.scaling_fault = scaling_fault(self.model, case.values, result)
            else:
                result = (case.reuse and self._restore(case)) or self._solve(case)
        except Exception as error:
            if isinstance(error, OSError) and (self._writing or error.errno in DISK_ERRORS):
                raise
            result = Result(error=self.model.explain(error))
        result.seconds = {stage: self.seconds.pop(stage, 0.0) for stage in STAGES}
        return result

    def _solve(self, case: Case) -> Result:
        if self._mesh_error:
            raise self._mesh_error
        try:
            grid = self.grid = self.grid or self._discretise(case.values)
        except Exception as error:
            self._mesh_error = error
            raise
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
            result = Result({}, _checks(solutions, forces, fixed), self.record, {}, solver)
            return self._conclude(case, solutions, forces, fixed, result)

    def _restore(self, case: Case) -> Result | None:
        """The result from the case's stored field, if that is whole and passes the checks."""
        with self._timing("post"):
            stored = fields.read_if_whole(case.field_file)
            if not (stored and self.model.vouch_for(stored.about.get("files_read", {}))):
                return None
            lame, fixed, forces = self._conditions(stored.mesh, case.values)
            scale = self.model.scale
            factor = case.values[scale] / stored.about["parameters"][scale] if scale else 1.0
            geometry = elasticity.mapping(stored.mesh.points, stored.mesh.cells)
            sampler = Sampler(stored.mesh, geometry.volumes)
            solutions = [Solution(sampler, geometry, lame, factor * one) for one in stored.displacements]
            result = Result({}, _checks(solutions, forces, fixed), stored.about["mesh"], {}, stored.about["solver"])
            return None if fault(result.checks) else self._conclude(case, solutions, forces, fixed, result)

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

    def _conditions(self, mesh: Mesh, p: Parameters) -> Conditions:
        self.model.before_conditions(p, self.mesh_settings)
        fixed, forces = loads.held(mesh, self.model.supports(p)), loads.by_case(mesh, self.model.loads(p))
        if not (forces and all(one[~fixed].any() for one in forces)):
            raise OsseoError("no load acts on any free node")
        materials = names.lookup_keys("volume in materials", self.model.materials(p), mesh.region_names)
        if bare := [name for name in mesh.region_names if name not in materials]:
            raise InputError(f"the volume {bare[0]} has no material")
        return lame_by_element(mesh, materials), fixed, forces

    def _conclude(
        self, case: Case, solutions: Sequence[Solution], forces: Sequence[np.ndarray], fixed: np.ndarray, result: Result
    ) -> Result:
        result.error = fault(result.checks)
        if not result.error:
            result.accept(self.model.worst([self.model.measure(case.values, one) for one in solutions]))
        if not result.error:
            result.checks |= _worst([one.deformation() for one in solutions])
            conditions = partial(self._conditions, solutions[0].mesh)
            result.scaling_fault = scaling_fault(self.model, case.values, result, solutions, conditions)
        if case.field_file and not result.error:
            self._writing = True
            about = {
                "model": self.model.name,
                "parameters": dict(case.values),
                "settings": asdict(self.mesh_settings),
                "mesh": result.mesh,
                "solver": result.solver,
                "files_read": dict(self.model.files_read()),
            }
            cell_data = {
                fields.numbered(name, at): values
                for at, one in enumerate(solutions)
                for name, values in one.cell_data().items()
            }
            displacements = [_shortened(one, own, fixed) for one, own in zip(solutions, forces, strict=True)]
            content = fields.Fields(solutions[0].mesh, displacements, cell_data, about)
            fields.write(case.field_file, content, self._shared_mesh(case.shared_mesh) if case.shared_mesh else None)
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
