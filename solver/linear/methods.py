"""The linear solvers on offer, and the choice among them.

Each is the conjugate gradient method (`cg.py`) with another preconditioner:

- `direct`: a sparse factorisation, after which conjugate gradients only refine the solution.
- `cg-jacobi`: the matrix's diagonal.
- `cg-amg`: a V-cycle of smoothed-aggregation algebraic multigrid, whose levels pyamg builds.
- `cg-multigrid`: multigrid with up to three levels: quadratic elements, linear elements, then rigid aggregates.
"""

import numpy as np
import pyamg

from osseo.errors import OsseoError
from osseo.solver.settings import SolverMethod

from . import coarse, direct
from .blocks import BlockMatrix, Operator
from .multigrid import applied_twice, galerkin_product, two_grid_cycle

DIRECT_NODES = 3000
"""Up to this many nodes, factorising is faster than another level of multigrid."""


def iteration_limit(method: SolverMethod) -> int:
    """Return the most iterations that a method may take for one load."""
    return {"direct": 10, "cg-jacobi": 100_000}.get(method, 2000)


def memory_needed(method: SolverMethod, nodes: float, quadratic: bool) -> float:
    """Return the bytes that a whole case takes at its peak, from fits to measured runs with a margin."""
    needed = 0.4e9 + nodes * (5000 if quadratic else 7000)
    if method == "direct":
        needed += nodes ** (4 / 3) * (600 if direct.has_pardiso() else 2500)
    if method == "cg-amg":
        needed += nodes * (12000 if quadratic else 8000)
    return needed


def choose(method: SolverMethod, nodes: float, quadratic: bool, memory: float) -> SolverMethod:
    """Return the method to use, which resolves `auto`. Raise if the case would need more than `memory` bytes."""
    if method == "auto":
        method = "direct" if nodes <= DIRECT_NODES else "cg-multigrid"
    needed = memory_needed(method, nodes, quadratic)
    if needed > memory:
        raise OsseoError(
            f"about {3 * nodes:,.0f} unknowns need about {needed / 1e9:.1f} GB with {method}, but "
            f"{memory / 1e9:.1f} GB is available: use a coarser density, fewer workers or more memory"
        )
    return method


def preconditioner(
    method: SolverMethod, matrix: BlockMatrix, nodes: coarse.Nodes, edge_ends: np.ndarray | None
) -> Operator:
    """Return a method's approximate inverse of the matrix. `edge_ends` is `topology.edge_ends`, or None for tet4."""
    if method == "direct":
        return direct.factorise(matrix)
    if method == "cg-jacobi":
        diagonal = np.einsum("nii->ni", matrix.diagonal()).copy()
        return lambda residual: residual / diagonal
    if method == "cg-amg":
        return _smoothed_aggregation(matrix, nodes)
    if edge_ends is None:
        return _aggregation_multigrid(matrix, nodes)
    return _p_multigrid(matrix, nodes, edge_ends)


def _aggregation_multigrid(matrix: BlockMatrix, nodes: coarse.Nodes) -> Operator:
    """Return a two-level cycle for linear elements, whose coarse level of rigid aggregates is factorised."""
    prolongation = coarse.rigid_aggregates(matrix, nodes)
    return two_grid_cycle(matrix, prolongation, direct.factorise(galerkin_product(matrix, prolongation)))


def _p_multigrid(matrix: BlockMatrix, nodes: coarse.Nodes, edge_ends: np.ndarray) -> Operator:
    """Return a cycle for quadratic elements whose coarse level is linear elements.

    That level is factorised if it is small. Otherwise it gets two cycles of `_aggregation_multigrid`: a W-cycle.
    """
    prolongation, corners = coarse.linear_elements(nodes, edge_ends)
    linear = galerkin_product(matrix, prolongation)
    if linear.rows <= DIRECT_NODES:
        return two_grid_cycle(matrix, prolongation, direct.factorise(linear))
    return two_grid_cycle(matrix, prolongation, applied_twice(linear, _aggregation_multigrid(linear, corners)))


def _smoothed_aggregation(matrix: BlockMatrix, nodes: coarse.Nodes) -> Operator:
    """Return a V-cycle of our compiled sweeps through the levels that pyamg builds from the six rigid-body modes."""
    random_state = np.random.get_state()
    np.random.seed(0)  # pyamg draws from the global generator
    try:
        levels = pyamg.smoothed_aggregation_solver(
            matrix.full(),
            nodes.rigid_modes(),
            strength=None,
            aggregate=[("predefined", {"AggOp": coarse.aggregates(matrix, nodes)}), "standard"],
            smooth=("jacobi", {"weighting": "block"}),
            improve_candidates=None,
            presmoother=None,
            postsmoother=None,
            max_coarse=DIRECT_NODES // 4,
        ).levels
    finally:
        np.random.set_state(random_state)
    cycle = direct.factorise(BlockMatrix.from_full(coarse.in_3x3_blocks(levels[-1].A)))
    for level in reversed(levels[:-1]):
        level_matrix = matrix if level is levels[0] else BlockMatrix.from_full(coarse.in_3x3_blocks(level.A))
        cycle = two_grid_cycle(level_matrix, coarse.in_3x3_blocks(level.P), cycle)
    return cycle
