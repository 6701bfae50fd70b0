"""The one path from a finite-element model to checked results: mesh, assemble, solve, check, measure and write."""

import errno
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np

from . import rounding, scaling
from .fem.discrete import DiscreteProblem, check_supports
from .fem.equilibrium import equilibrium_checks, equilibrium_fault
from .fem.sampling import Sampler
from .fem.solution import Solution
from .fem.system import Discretisation, System
from .formats import fields
from .linear import methods
from .mesh.data import Mesh, MeshRecord
from .mesh.mapping import isoparametric_map
from .model import Case, Parameters, Result
from .settings import MeshSettings, RunSettings, SolverMethod

TIMED_STEPS = ("mesh", "assemble", "solve", "post")
THREADED_NODES = 50_000
"""In a mesh with fewer nodes, threads cost more than they save."""
TRIAL_BELOW = 0.5
"""A smaller size factor is first tried at 1, so that a mesh that could never be solved is refused before it is made."""
NODE_GROWTH_POWER = 2.5
"""The nodes of a graded mesh grow at least with this power of the refinement."""
DISPLACEMENT_BITS = (46, 48, 50, 52)
"""Stored displacements keep the first of these numbers of bits that passes the checks, or else all their bits."""
CHECK_MARGIN = 1.05
"""Stored displacements must pass the checks by this factor, so that they pass on a machine that rounds differently."""
DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.ESTALE)


class AnalysableModel(scaling.ScalableModel, Protocol):
    """What the analysis needs of a model. `FiniteElementModel` provides it, and explains each member."""

    name: str
    needs_support_check: bool

    def mesh(self, p: Parameters, settings: MeshSettings) -> tuple[Mesh, MeshRecord]: ...

    def explain(self, error: Exception) -> str: ...

    def files_read(self) -> Mapping[str, str]: ...

    def accept_if_unchanged(self, files_read: Mapping[str, str]) -> bool: ...


@dataclass(frozen=True, eq=False)
class _Meshed:
    """All that depends on the mesh alone."""

    discretisation: Discretisation
    sampler: Sampler
    record: MeshRecord


class Analysis:
    """Solves cases that share one mesh. Consecutive cases with equal materials and supports also share one system."""

    def __init__(self, model: AnalysableModel, mesh_settings: MeshSettings, settings: RunSettings) -> None:
        self._model = model
        self._mesh_settings = mesh_settings
        self._settings = settings
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self._meshed: _Meshed | None = None
        self._mesh_error: Exception | None = None
        self._system: System | None = None
        self._shared_mesh = cache(fields.SharedMesh)
        self._writing = False

    def result(self, case: Case) -> Result:
        """Return a case's result, with the cause if it fails. An error of the disk is no case's fault, and is raised.

        Shared work is timed under the first case that needs it.
        """
        self._writing = False
        try:
            result = self._reject(case) or self._restore(case) or self._solve(case)
        except Exception as error:
            if isinstance(error, OSError) and (self._writing or error.errno in DISK_ERRORS):
                raise
            result = Result(error=self._model.explain(error))
        result.seconds = {step: self._seconds.pop(step, 0.0) for step in TIMED_STEPS}
        return result

    def _reject(self, case: Case) -> Result | None:
        """Return the result of a design that cannot be built, or None if it can."""
        reason = self._model.rejection(case.values)
        if not reason:
            return None
        return Result(error=reason, rejected=True, scaling_fault=scaling.rejected_case_fault(self._model, case.values))

    def _restore(self, case: Case) -> Result | None:
        """Return the result from the case's field file, or None unless that is whole, current and passes the checks."""
        if not case.reuse:
            return None
        with self._timing("post"):
            stored = fields.read_if_whole(case.field_file)
            if not (stored and self._model.accept_if_unchanged(stored.about.get("files_read", {}))):
                return None
            problem = self._problem(case, stored.mesh)
            sampler = Sampler(stored.mesh, isoparametric_map(stored.mesh.points, stored.mesh.cells))
            factor = scaling.load_factor(self._model, stored.about["parameters"], case.values)
            solutions = [Solution(sampler, problem.lame, moved).scaled(factor) for moved in stored.displacements]
            checks = _worst_equilibrium(problem, solutions)
            if equilibrium_fault(checks):
                return None
            result = Result(checks=checks, mesh=stored.about["mesh"], solver=stored.about["solver"])
            return self._finish(case, problem, solutions, result)

    def _solve(self, case: Case) -> Result:
        meshed = self._mesh_once(case.values)
        with self._timing("assemble"):
            problem = self._problem(case, meshed.discretisation.mesh)
            system = self._system_for(meshed.discretisation, problem)
        with self._timing("solve"):
            displacements, iterations = zip(*map(system.solve, problem.forces), strict=True)
        with self._timing("post"):
            solutions = [
                _refined(system, Solution(meshed.sampler, problem.lame, displacement), forces)
                for displacement, forces in zip(displacements, problem.forces, strict=True)
            ]
            result = Result(
                checks=_worst_equilibrium(problem, solutions),
                mesh=meshed.record,
                solver={"method": system.method, "iterations": sum(iterations)},
            )
            return self._finish(case, problem, solutions, result)

    def _mesh_once(self, p: Parameters) -> _Meshed:
        """Return the mesh, which the first case makes. If that fails, every later case gets the same error."""
        if self._mesh_error:
            raise self._mesh_error
        if not self._meshed:
            try:
                self._meshed = self._make_mesh(p)
            except Exception as error:
                self._mesh_error = error
                raise
        return self._meshed

    def _make_mesh(self, p: Parameters) -> _Meshed:
        size_factor = self._mesh_settings.size_factor
        with self._timing("mesh"):
            if size_factor < TRIAL_BELOW:
                _, trial = self._model.mesh(p, replace(self._mesh_settings, size_factor=1.0))
                self._method_that_fits(trial["nodes"] / size_factor**NODE_GROWTH_POWER)
            mesh, record = self._model.mesh(p, self._mesh_settings)
            self._method_that_fits(len(mesh.points))
        with self._timing("assemble"):
            threads = self._settings.threads if len(mesh.points) >= THREADED_NODES else 1
            discretisation = Discretisation(mesh, threads)
            return _Meshed(discretisation, Sampler(discretisation.mesh, discretisation.mapping), record)

    def _method_that_fits(self, nodes: float) -> SolverMethod:
        """Return the linear solver for a mesh with this many nodes. Raise if it would not fit in memory."""
        return methods.choose(self._settings.method, nodes, self._mesh_settings.quadratic, self._settings.memory)

    def _problem(self, case: Case, mesh: Mesh) -> DiscreteProblem:
        return DiscreteProblem.of(self._model.problem(case.values, self._mesh_settings), mesh)

    def _system_for(self, discretisation: Discretisation, problem: DiscreteProblem) -> System:
        """Return the last case's system if the problem has the same stiffness, or else assemble a new one."""
        if self._system and self._system.problem.has_stiffness_of(problem):
            return self._system
        self._system = None  # so that two are never in memory at once
        mesh = discretisation.mesh
        if self._model.needs_support_check:
            check_supports(mesh, problem.fixed)
        self._system = System(discretisation, problem, self._method_that_fits(len(mesh.points)))
        return self._system

    def _finish(self, case: Case, problem: DiscreteProblem, solutions: Sequence[Solution], result: Result) -> Result:
        """Add the outputs to a result and write its fields, unless a check fails."""
        result.error = equilibrium_fault(result.checks)
        if result.error:
            return result
        result.accept(self._model.worst(case.values, solutions))
        if result.error:
            return result
        result.checks |= _largest([solution.deformation() for solution in solutions])
        solved = scaling.SolvedCase(case.values, self._mesh_settings, problem, solutions, result.outputs)
        result.scaling_fault = scaling.solved_case_fault(self._model, solved)
        if case.field_file:
            self._writing = True
            self._write(case.field_file, case.shared_mesh, self._fields(solved, result))
        return result

    def _fields(self, solved: scaling.SolvedCase, result: Result) -> fields.Fields:
        """Return the content of a case's field file."""
        about = {
            "model": self._model.name,
            "parameters": dict(solved.values),
            "settings": asdict(self._mesh_settings),
            "mesh": result.mesh,
            "solver": result.solver,
            "files_read": dict(self._model.files_read()),
        }
        displacements = []
        cell_data = {}
        for index, solution in enumerate(solved.solutions):
            displacements.append(_rounded_displacement(solution, solved.problem.forces[index], solved.problem.fixed))
            for name, values in solution.cell_data().items():
                cell_data[fields.numbered(name, index)] = values
        return fields.Fields(solved.solutions[0].mesh, displacements, cell_data, about)

    def _write(self, field_file: Path, shared_mesh: Path | None, content: fields.Fields) -> None:
        fields.write(field_file, content, self._shared_mesh(shared_mesh) if shared_mesh else None)
        if self._settings.vtu:
            fields.write(field_file.with_suffix(".vtu"), content)

    @contextmanager
    def _timing(self, step: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self._seconds[step] += time.perf_counter() - start


def _refined(system: System, solution: Solution, forces: np.ndarray) -> Solution:
    """Return the solution, after one step of iterative refinement if it fails the checks.

    In a slender or softly held body, rounding in the matrix can exceed the checks. The internal forces come from the
    stresses, which have less of it.
    """
    if not equilibrium_fault(equilibrium_checks(solution.internal_forces, forces, system.problem.fixed)):
        return solution
    return solution.with_displacement(solution.displacement + system.correction(forces - solution.internal_forces))


def _rounded_displacement(solution: Solution, forces: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """Return the displacements without their last bits, which are noise and cannot be compressed."""
    for bits in DISPLACEMENT_BITS:
        rounded = rounding.to_bits_of_largest(solution.displacement, bits)
        checks = equilibrium_checks(solution.with_displacement(rounded).internal_forces, forces, fixed)
        if not equilibrium_fault({name: CHECK_MARGIN * value for name, value in checks.items()}):
            return rounded
    return solution.displacement


def _worst_equilibrium(problem: DiscreteProblem, solutions: Sequence[Solution]) -> dict[str, float]:
    """Return the largest value of each check of equilibrium over the load cases."""
    load_cases = zip(solutions, problem.forces, strict=True)
    return _largest(
        [equilibrium_checks(solved.internal_forces, forces, problem.fixed) for solved, forces in load_cases]
    )


def _largest(load_cases: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Return the largest value under each name, or NaN if any load case has NaN there."""
    return {name: float(np.max([checks[name] for checks in load_cases])) for name in load_cases[0]}
