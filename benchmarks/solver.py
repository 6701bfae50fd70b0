"""Every solver speed target, beside its peers, in one run on one thread. About six minutes.

    python benchmarks/solver.py

It needs `pip install ".[benchmark]"`, CalculiX (`ccx`) and petsc4py with CHOLMOD. conda-forge has that; if it is in
another environment, set PETSC_PYTHON to that environment's Python. The designs are random, and were not tuned on.
"""

import os

os.environ.update({f"{name}_NUM_THREADS": "1" for name in ("OMP", "MKL", "OPENBLAS")})

import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import peers
import psutil
from common import SPACE, draw, machine, peak_bytes, timed, verdict

import osseo
from osseo.solver.jaw.materials import BARS, TRABECULAR
from osseo.solver.model import Case
from osseo.solver.models.all_on_4 import MODEL
from osseo.solver.settings import MeshSettings, RunSettings

PAPER, DEFAULT = MeshSettings("tet4", "paper"), MeshSettings()
RANDOM = np.random.default_rng(7)
DESIGNS = [{name: draw(name, RANDOM) for name in SPACE} for _ in range(3)]


def whole_cases(folder: Path) -> None:
    def stored(design: dict, **mesh: str) -> float:
        return timed(lambda: osseo.solve("all-on-4", design, fields=folder / "case.vtkhdf", threads=1, **mesh), 3)[0]

    stored({}, density="coarse")
    stored({})
    peak = max(peak_bytes(child.pid) for child in psutil.Process().children())
    rows = []
    for design in DESIGNS:
        meshing, problem = timed(lambda design=design: peers.Problem.meshed(design, PAPER))
        rows.append(
            [
                meshing + peers.scipy_direct(problem)[0],
                stored(design),
                stored(design, element="tet4", sizing="paper"),
                meshing,
            ]
        )
    paper, default, same_mesh, meshing = np.mean(rows, axis=0)
    print(
        f"A case, mesh to stored fields: the paper's method {paper:.1f} s, Osseo's default {default:.2f} s, "
        f"Osseo on the paper's mesh {same_mesh:.2f} s, of which Gmsh {meshing:.2f} s"
    )
    verdict("Default case against the paper's method", paper / default, 20)
    verdict("Case on the paper's mesh against the paper's method", paper / same_mesh, 8)
    verdict("Peak memory of a worker's process on default cases", peak / 1e9, 1, " GB", at_most=True)


def same_mesh(settings: MeshSettings, target: float) -> None:
    """Every solver first solves a very coarse mesh, which loads its code, and is then timed once."""
    solvers = {"Osseo": peers.osseo, "CalculiX": peers.calculix}
    for setting in peers.PETSC_SETTINGS[settings.element]:
        solvers[f"PETSc, {setting}"] = partial(peers.petsc, setting=setting)
    for setting in peers.NGSOLVE_SETTINGS[settings.element]:
        solvers[f"NGSolve, {setting}"] = partial(peers.ngsolve, setting=setting)
    if settings.element == "tet4":
        solvers["pyamg"] = peers.pyamg_default
    warm_up = peers.Problem.meshed(DESIGNS[0], replace(settings, size_factor=3))
    problem = peers.Problem.meshed(DESIGNS[0], settings)
    runs = {}
    for name, solve in solvers.items():
        solve(warm_up)
        runs[name] = solve(problem)
    print(f"\nAssembly and solve, {settings.element}, {len(problem.mesh.points):,} nodes")
    ours, answer = runs["Osseo"]
    for name, (seconds, largest) in runs.items():
        print(
            f"  {name:34} {seconds:6.2f} s {seconds / ours:6.1f}×   "
            f"largest displacement differs by {abs(largest / answer - 1):.0e}"
        )
    best = min(seconds for name, (seconds, _) in runs.items() if name.startswith("NGSolve"))
    verdict(f"Against NGSolve's best on {settings.element}", best / ours, target)
    fastest = min(seconds for name, (seconds, _) in runs.items() if name != "Osseo")
    verdict(f"Against the fastest peer on {settings.element}", fastest / ours, 2)


def amg() -> None:
    problem = peers.Problem.meshed(DESIGNS[0], MeshSettings("tet4", "paper", 0.65))
    (ours, _), (theirs, _) = peers.osseo(problem, "cg-amg"), peers.pyamg_default(problem)
    print(
        f"\nThe fine tet4 mesh, {len(problem.mesh.points):,} nodes: cg-amg {ours:.1f} s, pyamg's default {theirs:.1f} s"
    )
    verdict("cg-amg against pyamg's default", theirs / ours, 2)


def grown(size_factor: float, threads: int, folder: Path) -> tuple[int, float, float, int, int]:
    """In a fresh process: unknowns, seconds in all and to assemble and solve, and bytes before and at the peak."""

    def solve(factor: float) -> tuple:
        case = Case(MODEL.complete(DESIGNS[0]), folder / "case.vtkhdf", reuse=False)
        return timed(lambda: next(MODEL.run([case], MeshSettings(size_factor=factor), RunSettings(threads=threads))))

    solve(3)
    idle = psutil.Process().memory_info().rss
    seconds, result = solve(size_factor)
    peak = peak_bytes(os.getpid())
    return 3 * result.mesh["nodes"], seconds, result.seconds["assemble"] + result.seconds["solve"], idle, peak


def growth(folder: Path) -> None:
    runs = []
    print("\nGrowth, tet10")
    for size_factor, threads in [(1, 1), (0.39, 1), (0.39, os.cpu_count())]:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            unknowns, whole, solving, idle, peak = fresh.submit(grown, size_factor, threads, folder).result()
        print(
            f"  {unknowns:9,} unknowns, {threads} thread(s): {whole:5.2f} s, "
            f"of which assembly and solve {solving:5.2f} s; {peak / 1e9:.2f} GB"
        )
        runs.append(np.array([whole, solving, peak - idle]) / unknowns)
        large_peak = peak
    for what, rise in zip(
        ("time", "assembly and solve time", "memory above the imports"), runs[1] / runs[0], strict=True
    ):
        verdict(f"Rise of {what} per unknown", rise, 1.5, at_most=True)
    verdict("Peak memory of the large case", large_peak / 1e9, 4, " GB", at_most=True)


def shared_mesh(folder: Path) -> None:
    cases = [
        Case(
            MODEL.complete(DESIGNS[0] | {"bone_quality": bone, "bar_material": bar, "load_angle": angle}),
            folder / f"{bone}{bar}{angle}.vtkhdf",
            reuse=False,
        )
        for bone in TRABECULAR
        for bar in BARS
        for angle in range(0, 30, 3)
    ]
    single = np.mean(
        [timed(lambda case=case: list(MODEL.run([case], DEFAULT, RunSettings())))[0] for case in cases[5::10]]
    )
    together, results = timed(lambda: list(MODEL.run(cases, DEFAULT, RunSettings())))
    assert not any(result.error for result in results)
    print(f"\n12 material pairs × 10 load angles, fields stored: {together:.1f} s; a single case {single:.2f} s")
    verdict("Those 120 cases, in single cases", together / single, 20, "", at_most=True)


if __name__ == "__main__":
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        whole_cases(Path(scratch))
        same_mesh(PAPER, 3)
        same_mesh(DEFAULT, 5)
        amg()
        growth(Path(scratch))
        shared_mesh(Path(scratch))
