"""A symmetric sparse matrix of 3×3 blocks, one row per node, and the compiled passes over it.

Only the lower triangle is stored, which halves the memory traffic that bounds every pass. Each row is
sorted by column, so its diagonal block comes last. Vectors are (nodes, 3).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from osseo.compiled import Span, inline, kernel, spread

Array = np.ndarray
Vector = tuple[float, float, float]
Block = tuple[float, ...]


@dataclass(frozen=True, eq=False)
class BlockMatrix:
    starts: Array
    """(rows + 1,) int32"""
    columns: Array
    """(blocks,) int32"""
    blocks: Array
    """(blocks, 3, 3)"""
    waves: tuple[list[Span], ...]
    """The rows in order. The spans of one wave touch no common node, so threads can share them out."""

    @classmethod
    def from_full(cls, full: sparse.bsr_array) -> "BlockMatrix":
        """Keep the lower triangle. An unknown with an empty row, as coarse spaces can have, gets a unit one."""
        full = (full + sparse.diags_array(1.0 * (full.diagonal() == 0)).tobsr((3, 3))).T
        rows = np.repeat(np.arange(len(full.indptr) - 1), np.diff(full.indptr))  # transposing sorted them
        keep = full.indices <= rows
        starts = np.concatenate([[0], np.cumsum(keep)])[full.indptr].astype(np.int32)
        return cls(starts, full.indices[keep].astype(np.int32), full.data[keep], ([(0, len(starts) - 1)],))

    @property
    def rows(self) -> int:
        return len(self.starts) - 1

    @property
    def arrays(self) -> tuple[Array, Array, Array]:
        return self.starts, self.columns, self.blocks.reshape(-1)

    def zeros(self) -> "BlockMatrix":
        """A matrix of the same pattern."""
        return replace(self, blocks=np.zeros((len(self.columns), 3, 3)))

    def diagonal(self) -> Array:
        """The diagonal blocks, (rows, 3, 3)."""
        return self.blocks[self.starts[1:] - 1]

    def lower(self) -> sparse.bsr_array:
        """The stored blocks, not copied."""
        return sparse.bsr_array((self.blocks, self.columns, self.starts), shape=(3 * self.rows,) * 2)

    def full(self) -> sparse.bsr_array:
        """Both triangles."""
        half = self.lower().copy()
        half.data[self.starts[1:] - 1] /= 2
        return half + half.T

    def constrain(self, fixed: Array) -> None:
        """Uncouple the unknowns in the mask (nodes, 3), keeping their diagonal entries."""
        _constrain(self.starts, self.columns, self.blocks, fixed)

    def __matmul__(self, x: Array) -> Array:
        y = np.zeros(x.shape)
        for wave in self.waves:
            spread(_multiply, wave, *self.arrays, x.ravel(), y.ravel())
        return y


class GaussSeidel:
    """Block Gauss-Seidel sweeps, each of which reads the matrix once."""

    def __init__(self, matrix: BlockMatrix) -> None:
        self.matrix = matrix
        self.inverses = _invert(matrix.diagonal()).ravel()

    def forward(self, b: Array) -> tuple[Array, Array]:
        """One sweep from zero: the approximate solution, and its residual."""
        x, residual = np.empty(b.shape), np.zeros(b.shape)
        for wave in self.matrix.waves:
            spread(_sweep, wave, 1, *self.matrix.arrays, self.inverses, b.ravel(), x.ravel(), residual.ravel())
        return x, residual

    def backward(self, b: Array, x: Array) -> Array:
        """One sweep in the opposite order, which improves `x` in place."""
        remainder = b.flatten()
        for wave in reversed(self.matrix.waves):
            spread(_sweep, wave, -1, *self.matrix.arrays, self.inverses, remainder, x.ravel(), remainder)
        return x


# The kernels index flat arrays with unsigned constants. That spares numba's stride arithmetic and its
# test for negative indices, which cost a third of the time.
_1, _2, _3, _4, _5, _6, _7, _8, _9 = np.arange(1, 10, dtype=np.uint64)


@inline
def get(v: Array, node: int) -> Vector:
    at = _3 * np.uint32(node)
    return v[at], v[at + _1], v[at + _2]


@inline
def put(v: Array, node: int, value: Vector) -> None:
    at = _3 * np.uint32(node)
    v[at], v[at + _1], v[at + _2] = value


@inline
def plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inline
def _minus(a: Vector) -> Vector:
    return -a[0], -a[1], -a[2]


@inline
def _block(blocks: Array, position: int) -> Block:
    b, k = blocks, _9 * np.uint32(position)
    return b[k], b[k + _1], b[k + _2], b[k + _3], b[k + _4], b[k + _5], b[k + _6], b[k + _7], b[k + _8]


@inline
def _times(b: Block, v: Vector) -> Vector:
    x, y, z = v
    return b[0] * x + b[1] * y + b[2] * z, b[3] * x + b[4] * y + b[5] * z, b[6] * x + b[7] * y + b[8] * z


@inline
def _transposed(b: Block) -> Block:
    return b[0], b[3], b[6], b[1], b[4], b[7], b[2], b[5], b[8]


@inline
def gather(run: range, columns: Array, blocks: Array, v: Array) -> Vector:
    """A run of one row's blocks times a vector."""
    total = 0.0, 0.0, 0.0
    for at in run:
        total = plus(total, _times(_block(blocks, at), get(v, columns[np.uint32(at)])))
    return total


@inline
def scatter(run: range, columns: Array, blocks: Array, value: Vector, v: Array) -> None:
    """Add the transpose of a run of one row's blocks, times the value, to a vector."""
    for at in run:
        node = columns[np.uint32(at)]
        put(v, node, plus(get(v, node), _times(_transposed(_block(blocks, at)), value)))


@kernel
def _multiply(start: int, stop: int, starts: Array, columns: Array, blocks: Array, v: Array, out: Array) -> None:
    for i in range(start, stop):
        own, diagonal = get(v, i), starts[i + 1] - 1
        total = _times(_block(blocks, diagonal), own)
        for at in range(starts[i], diagonal):
            node, block = columns[np.uint32(at)], _block(blocks, at)
            total = plus(total, _times(block, get(v, node)))
            put(out, node, plus(get(out, node), _times(_transposed(block), own)))
        put(out, i, total)


@kernel
def _sweep(
    start: int,
    stop: int,
    step: int,
    starts: Array,
    columns: Array,
    blocks: Array,
    inverses: Array,
    b: Array,
    v: Array,
    spill: Array,
) -> None:
    """Solve each row for its own node, and subtract what that adds to the earlier rows from `spill`."""
    for i in range(start, stop) if step > 0 else range(stop - 1, start - 1, -1):
        first, last = starts[i], starts[i + 1] - 2
        # The blocks are read in the sweep's direction too, or the prefetcher loses track.
        run = range(first, last + 1, 1) if step > 0 else range(last, first - 1, -1)
        own = _times(_block(inverses, i), plus(get(b, i), _minus(gather(run, columns, blocks, v))))
        put(v, i, own)
        scatter(run, columns, blocks, _minus(own), spill)


@kernel
def _constrain(starts: Array, columns: Array, blocks: Array, fixed: Array) -> None:
    held = fixed[:, 0] | fixed[:, 1] | fixed[:, 2]
    for i in range(len(starts) - 1):
        for at in range(starts[i], starts[i + 1]):
            j = columns[at]
            if held[i] or held[j]:
                for a in range(3):
                    for b in range(3):
                        if (fixed[i, a] or fixed[j, b]) and not (i == j and a == b):
                            blocks[at, a, b] = 0.0


def _invert(blocks: Array) -> Array:
    """Inverses of symmetric blocks by cofactors: five times faster than LAPACK at this size."""
    cofactors = np.cross(blocks[:, [1, 2, 0]], blocks[:, [2, 0, 1]])
    return np.ascontiguousarray(cofactors / np.einsum("ni,ni->n", blocks[:, 0], cofactors[:, 0])[:, None, None])
