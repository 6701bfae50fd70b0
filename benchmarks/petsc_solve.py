"""Solve one stored system with PETSc, and print the seconds and the largest displacement.

    python petsc_solve.py FOLDER SETTING

`peers.petsc` writes the folder and runs this. It is a program of its own because petsc4py is best installed with conda,
in an environment that need not have Osseo. It needs only petsc4py, NumPy and SciPy.
"""

import sys
import time
from pathlib import Path

import numpy as np
from petsc4py import PETSc
from scipy import sparse

CG = {"ksp_type": "cg", "ksp_rtol": 1e-8, "ksp_norm_type": "unpreconditioned"}
CHOLMOD = {"pc_type": "cholesky", "pc_factor_mat_solver_type": "cholmod"}
ONE_SOR_SWEEP = {"mg_levels_ksp_type": "richardson", "mg_levels_ksp_max_it": 1, "mg_levels_pc_type": "sor"}
OPTIONS = {
    "CHOLMOD": {"ksp_type": "preonly", **CHOLMOD},
    "GAMG": {**CG, "pc_type": "gamg", "pc_gamg_threshold": 0.01, **ONE_SOR_SWEEP},
    "two levels": {
        **CG,
        "pc_type": "mg",
        "pc_mg_galerkin": "both",
        **ONE_SOR_SWEEP,
        **{f"mg_coarse_{name}": value for name, value in CHOLMOD.items()},
    },
}
"""GAMG is smoothed aggregation with the rigid-body modes. The two levels are tet10 and the tet4 on their corners."""


def read_matrix(path: Path) -> PETSc.Mat:
    matrix = sparse.load_npz(path).tocsr()
    matrix.sort_indices()
    arrays = (matrix.indptr.astype(PETSc.IntType), matrix.indices.astype(PETSc.IntType), matrix.data)
    return PETSc.Mat().createAIJ(matrix.shape, bsize=3, csr=arrays)


def solve(folder: Path, setting: str) -> tuple[float, float]:
    """Return the seconds for set-up and solve to a relative residual of 1e-8, and the largest displacement."""
    matrix = read_matrix(folder / "matrix.npz")
    matrix.setOption(PETSc.Mat.Option.SPD, True)
    coordinates, load = matrix.createVecs()
    coordinates.array[:] = np.load(folder / "points.npy").ravel()
    load.array[:] = np.load(folder / "forces.npy").ravel()
    matrix.setNearNullSpace(PETSc.NullSpace().createRigidBody(coordinates))

    solver = PETSc.KSP().create()
    solver.setOperators(matrix)
    for name, value in OPTIONS[setting].items():
        PETSc.Options()[name] = value
    if setting == "two levels":
        solver.pc.setType("mg")
        solver.pc.setMGLevels(2)
        solver.pc.setMGInterpolation(1, read_matrix(folder / "prolongation.npz"))
    solver.setFromOptions()

    displacement = load.duplicate()
    start = time.perf_counter()
    solver.solve(load, displacement)
    seconds = time.perf_counter() - start
    if solver.getConvergedReason() < 0:
        sys.exit(f"PETSc did not converge with {setting}")
    return seconds, float(np.linalg.norm(displacement.array.reshape(-1, 3), axis=1).max())


if __name__ == "__main__":
    print(*solve(Path(sys.argv[1]), sys.argv[2]))
