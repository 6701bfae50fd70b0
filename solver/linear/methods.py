"""The linear solvers on offer, and the choice among them. Each is a preconditioner for `cg.solve`."""

import numpy as np
import pyamg

from osseo.errors import OsseoError
from osseo.solver.settings import Method

from . import coarse, direct
from .blocks import BlockMatrix
from .direct import Operator, factorise
from .multigrid import coarsen, cycle, twice

DIRECT_NODES = 3000
"""Up to this many nodes, factorising is faster than another level of multigrid."""


def iteration_limit(method: Method) -> int:
    return {"direct": 10, "cg-jacobi": 100_000}.get(method, 2000)


def memory_needed(method: Method, nodes: float, quadratic: bool) -> float:
    """Bytes that a whole case takes at its peak, from fits to measured runs with a margin."""
    needed = 0.4e9 + nodes * (5000 if quadratic else 7000)
    if method == "direct":
        needed += nodes ** (4 / 3) * (600 if direct.pypardiso else 2500)
    if method == "cg-amg":
        needed += nodes * (12000 if quadratic else 8000)
    return needed


def choose(method: Method, nodes: float, quadratic: bool, memory: float) -> Method:
    """Resolve `auto`, and refuse a case that cannot fit."""
    if method == "auto":
        method = "direct" if nodes <= DIRECT_NODES else "cg-multigrid"
    if (needed := memory_needed(method, nodes, quadratic)) > memory:
        raise OsseoError(
            f"about {3 * nodes:,.0f} unknowns need about {needed / 1e9:.1f} GB with {method}, but "
            f"{memory / 1e9:.1f} GB is available: use a coarser density, fewer workers or more memory"
        )
    return method


def preconditioner(method: Method, matrix: BlockMatrix, nodes: coarse.Nodes, ends: np.ndarray | None) -> Operator:
    """`ends` is `quality.edge_ends` for tet10, and None for tet4."""
    match method:
        case "direct":
            return factorise(matrix)
        case "cg-jacobi":
            diagonal = np.einsum("nii->ni", matrix.diagonal()).copy()
            return lambda b: b / diagonal
        case "cg-amg":
            return _smoothed_aggregation(matrix, nodes)
        case _ if ends is None:
            prolongation = coarse.rigid_clusters(matrix, nodes)
            return cycle(matrix, prolongation, factorise(coarsen(matrix, prolongation)))
        case _:
            prolongation, corners = coarse.corners(nodes, ends)
            linear = coarsen(matrix, prolongation)
            if linear.rows <= DIRECT_NODES:
                return cycle(matrix, prolongation, factorise(linear))
            return cycle(matrix, prolongation, twice(linear, preconditioner(method, linear, corners, None)))


def _smoothed_aggregation(matrix: BlockMatrix, nodes: coarse.Nodes) -> Operator:
    """pyamg builds the levels from the six rigid-body modes, and our compiled sweeps cycle through them."""
    state = np.random.get_state()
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
        np.random.set_state(state)
    solve = factorise(BlockMatrix.from_full(coarse.split_blocks(levels[-1].A)))
    for level in reversed(levels[:-1]):
        above = matrix if level is levels[0] else BlockMatrix.from_full(coarse.split_blocks(level.A))
        solve = cycle(above, coarse.split_blocks(level.P), solve)
    return solve
