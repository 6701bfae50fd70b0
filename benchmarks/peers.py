"""The same finite-element problem in other solvers. Each returns its seconds and the largest displacement."""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyamg
from common import timed
from scipy import sparse
from scipy.sparse.linalg import spsolve

from osseo.solver.fem.discrete import DiscreteProblem
from osseo.solver.fem.system import Discretisation, System
from osseo.solver.formats import deck as abaqus
from osseo.solver.linear.coarse import Nodes
from osseo.solver.mesh import topology
from osseo.solver.mesh.data import Mesh
from osseo.solver.models.all_on_4 import MODEL
from osseo.solver.settings import MeshSettings


@dataclass
class Problem:
    p: dict
    settings: MeshSettings
    mesh: Mesh

    @classmethod
    def meshed(cls, values: dict, settings: MeshSettings) -> "Problem":
        p = MODEL.complete(values)
        return cls(p, settings, MODEL.mesh(p, settings)[0])

    def assembled(self, method: str = "cg-multigrid", threads: int = 1) -> tuple[System, np.ndarray]:
        grid = Discretisation(self.mesh, threads)
        discrete = DiscreteProblem.of(MODEL.problem(self.p, self.settings), grid.mesh)
        return System(grid, discrete, method), discrete.forces[0]


def largest(displacement: np.ndarray) -> float:
    return float(np.linalg.norm(np.reshape(displacement, (-1, 3)), axis=1).max())


def osseo(problem: Problem, method: str = "cg-multigrid", threads: int = 1) -> tuple[float, float]:
    def work() -> float:
        system, forces = problem.assembled(method, threads)
        return largest(system.solve(forces)[0])

    return timed(work)


def scipy_direct(problem: Problem) -> tuple[float, float]:
    """The paper's solver, but with our compiled assembly, which flatters it."""

    def work() -> float:
        system, forces = problem.assembled()
        free = ~system.problem.fixed.ravel()
        return largest(spsolve(system.matrix.full().tocsr()[free][:, free], forces.ravel()[free]))

    return timed(work)


def pyamg_default(problem: Problem) -> tuple[float, float]:
    """Default smoothed aggregation with the rigid-body modes, as a preconditioner of CG, on our assembly."""

    def work() -> float:
        system, forces = problem.assembled()
        points = system.discretisation.mesh.points
        modes = Nodes(points, ~system.problem.fixed, points[:, 0], points[:, 0]).rigid_modes()
        solver = pyamg.smoothed_aggregation_solver(system.matrix.full(), modes)
        return largest(solver.solve(forces.ravel(), tol=1e-8, maxiter=3000, accel="cg"))

    return timed(work)


PETSC_SETTINGS = {"tet4": ("CHOLMOD", "GAMG"), "tet10": ("CHOLMOD", "GAMG", "two levels")}


def petsc(problem: Problem, setting: str) -> tuple[float, float]:
    """Our assembly, and PETSc's set-up and solve. Handing over the matrix is not timed."""
    assembly, (system, forces) = timed(problem.assembled)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sparse.save_npz(folder / "matrix.npz", system.matrix.full(), compressed=False)
        np.save(folder / "points.npy", system.discretisation.mesh.points)
        np.save(folder / "forces.npy", forces * ~system.problem.fixed)
        if setting == "two levels":
            sparse.save_npz(folder / "prolongation.npz", _corners_to_nodes(system), compressed=False)
        python = os.environ.get("PETSC_PYTHON", sys.executable)
        printed = subprocess.check_output([python, Path(__file__).with_name("petsc_solve.py"), folder, setting])
    seconds, largest_displacement = map(float, printed.split())
    return assembly + seconds, largest_displacement


def _corners_to_nodes(system: System) -> sparse.csr_array:
    """Return the linear interpolation from the corners of a tet10 mesh to all its nodes.

    A fixed corner takes no part in the displacement of its neighbours.
    """
    ends = system.discretisation.edge_ends
    corners, columns = np.unique(ends, return_inverse=True)
    rows = np.repeat(np.arange(len(ends)), 2)
    by_node = sparse.coo_array((np.full(len(rows), 0.5), (rows, columns.ravel())))
    by_unknown = sparse.kron(by_node, sparse.eye_array(3), format="coo")
    fixed = system.problem.fixed
    by_unknown.data *= fixed.ravel()[by_unknown.row] == fixed[corners].ravel()[by_unknown.col]
    by_unknown.eliminate_zeros()
    return by_unknown.tocsr()


def calculix(problem: Problem) -> tuple[float, float]:
    """A whole run of ccx that prints only the displacements."""
    with tempfile.TemporaryDirectory() as folder:
        deck = Path(folder, "case.inp")
        abaqus.write_deck(deck, problem.mesh, MODEL.problem(problem.p, problem.settings))
        deck.write_text(deck.read_text().partition("*EL PRINT")[0] + "*END STEP\n")
        seconds, _ = timed(lambda: subprocess.run(["ccx", "case"], cwd=folder, check=True, capture_output=True))
        return seconds, largest(np.loadtxt(deck.with_suffix(".dat"), skiprows=2)[:, 1:])


NGSOLVE_SETTINGS = {
    "tet4": ("sparsecholesky", "pardiso"),
    "tet10": ("sparsecholesky", "pardiso", "bddc", "bddc on corners", "corners + Gauss-Seidel"),
}


def ngsolve(problem: Problem, setting: str) -> tuple[float, float]:
    """Assembly and solve on the same mesh, curved alike. Importing the mesh is not timed."""
    import ngsolve as ng

    ng.SetNumThreads(1)
    mesh, p = problem.mesh, problem.p
    grid, order = _netgen_mesh(problem), 1 + mesh.quadratic
    lam, mu = (
        ng.CF(list(values))
        for values in zip(*(MODEL.materials(p)[name].lame for name in mesh.region_names), strict=True)
    )

    def work() -> "ng.GridFunction":
        space = ng.VectorH1(grid, order=order, dirichlet="held")
        if setting == "bddc on corners":
            for axis in range(3):
                first = axis * space.ndof // 3
                for dof in range(first + grid.nv, first + space.ndof // 3):
                    space.SetCouplingType(dof, ng.COUPLING_TYPE.INTERFACE_DOF)
        u, v = space.TnT()
        strain, test = ng.Sym(ng.Grad(u)), ng.Sym(ng.Grad(v))
        form = ng.BilinearForm(space, symmetric=True, symmetric_storage=setting in ("sparsecholesky", "pardiso"))
        form += (2 * mu * ng.InnerProduct(strain, test) + lam * ng.div(u) * ng.div(v)).Compile() * ng.dx
        inverse = ng.Preconditioner(form, "bddc", inverse="sparsecholesky") if "bddc" in setting else None
        form.Assemble()
        area = ng.Integrate(1, grid, definedon=grid.Boundaries("loaded"))
        load = ng.LinearForm(ng.CF(tuple(MODEL.loads(p)[0].force)) / area * v * ng.ds("loaded")).Assemble()
        solution, free = ng.GridFunction(space), space.FreeDofs()
        if setting == "corners + Gauss-Seidel":
            inverse = _two_level(space, form.mat, grid.nv)
        if inverse is None:
            solution.vec.data = form.mat.Inverse(free, inverse=setting) * load.vec
        else:
            ng.solvers.CG(form.mat, load.vec, inverse, solution.vec, tol=1e-8, maxsteps=2000, printrates=False)
        return solution

    seconds, solution = timed(work)
    return seconds, largest(np.array([part.vec.FV().NumPy()[: grid.nv] for part in solution.components]).T)


def _two_level(space, matrix, corners: int):
    """Our own preconditioner from NGSolve's parts."""
    import ngsolve as ng

    free, size = space.FreeDofs(), space.ndof // 3
    coarse = ng.BitArray(free)
    for axis in range(3):
        coarse[axis * size + corners : (axis + 1) * size] = False
    inverse = matrix.Inverse(coarse, inverse="sparsecholesky")
    smoother = matrix.CreateBlockSmoother([[dof, dof + size, dof + 2 * size] for dof in range(size) if free[dof]])

    class TwoLevel(ng.BaseMatrix):
        def Mult(self, b, x):
            x[:] = 0
            smoother.Smooth(x, b)
            x.data += inverse * (b - matrix * x).Evaluate()
            smoother.SmoothBack(x, b)

        def Shape(self):
            return matrix.shape

        def CreateVector(self, column):
            return matrix.CreateColVector()

    return TwoLevel()


def _netgen_mesh(problem: Problem):
    import ngsolve as ng
    from netgen import meshing

    corner = topology.edge_ends(problem.mesh)[:, 0] == np.arange(len(problem.mesh.points))
    mesh = problem.mesh.renumbered(np.argsort(~corner, kind="stable"))
    made, (load,) = meshing.Mesh(dim=3), MODEL.loads(problem.p)
    made.AddPoints(mesh.points)
    # Netgen's tetrahedra have the opposite orientation, and its own order of mid-side nodes.
    cell_order, face_order = (
        [0, 1, 3, 2, 4, 7, 6, 8, 5, 9][: mesh.cells.shape[1]],
        [0, 1, 2, 4, 5, 3][: 6 if mesh.quadratic else 3],
    )
    for number, name in enumerate(mesh.region_names):
        made.AddElements(
            3, made.AddRegion(name, dim=3), np.ascontiguousarray(mesh.cells[mesh.region == number][:, cell_order])
        )
    top = mesh.faces[load.name]
    faces = {"held": mesh.faces["POSTERIOR_SUPPORTS"], "loaded": top[load.where(mesh.points[top[:, :3]].mean(axis=1))]}
    for name, triangles in faces.items():
        made.AddElements(2, made.AddRegion(name, dim=2), np.ascontiguousarray(triangles[:, face_order]))
    return ng.Mesh(made)
