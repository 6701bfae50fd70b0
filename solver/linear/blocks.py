"""A symmetric sparse matrix of 3×3 blocks, one row per node, and the compiled passes over it.

Only the lower triangle is stored, which halves the memory traffic that bounds every pass. Each row is
sorted by column, so its diagonal block comes last. Vectors are (nodes, 3).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from osseo.compiled import Span, inline, kernel, run_in_threads

Array = np.ndarray
Vector = tuple[float, float, float]
Block = tuple[float, ...]
"""The nine entries of a block, row by row."""
Operator = Callable[[Array], Array]
"""A linear map from one vector (nodes, 3) to another, such as a preconditioner."""
Waves = tuple[list[Span], ...]
"""All rows in order, as spans in groups. The spans of one group touch no common node, so threads can share them."""


@dataclass(frozen=True, eq=False)
class BlockMatrix:
    """The lower triangle of a symmetric matrix, in block compressed sparse row format."""

    starts: Array
    """The position of each row's first block, and then the number of blocks, (rows + 1,), as int32."""
    columns: Array
    """The column of each block, (blocks,), as int32."""
    blocks: Array
    """The values, (blocks, 3, 3)."""
    waves: Waves

    @classmethod
    def from_full(cls, full: sparse.bsr_array) -> "BlockMatrix":
        """Return the lower triangle of a symmetric matrix. A zero on the diagonal, as in coarse spaces, becomes 1."""
        missing_diagonal = sparse.diags_array((full.diagonal() == 0).astype(float)).tobsr((3, 3))
        full = (full + missing_diagonal).T  # transposing sorts each row by column
        rows = np.repeat(np.arange(len(full.indptr) - 1), np.diff(full.indptr))
        keep = full.indices <= rows
        starts = np.concatenate([[0], np.cumsum(keep)])[full.indptr].astype(np.int32)
        return cls(starts, full.indices[keep].astype(np.int32), full.data[keep], ([(0, len(starts) - 1)],))

    @property
    def rows(self) -> int:
        """The number of block rows, which is the number of nodes."""
        return len(self.starts) - 1

    @property
    def arrays(self) -> tuple[Array, Array, Array]:
        """The starts, the columns and the flattened blocks, as the kernels take them."""
        return self.starts, self.columns, self.blocks.reshape(-1)

    def zeros(self) -> "BlockMatrix":
        """Return a matrix of zeros with the same pattern."""
        return replace(self, blocks=np.zeros((len(self.columns), 3, 3)))

    def diagonal(self) -> Array:
        """Return the diagonal blocks, (rows, 3, 3)."""
        return self.blocks[self.starts[1:] - 1]

    def lower(self) -> sparse.bsr_array:
        """Return the stored triangle as a SciPy matrix, without copying it."""
        return sparse.bsr_array((self.blocks, self.columns, self.starts), shape=(3 * self.rows,) * 2)

    def full(self) -> sparse.bsr_array:
        """Return a copy of the whole symmetric matrix as a SciPy matrix."""
        half = self.lower().copy()
        half.data[self.starts[1:] - 1] /= 2
        return half + half.T

    def constrain(self, fixed: Array) -> None:
        """Zero the rows and columns of the fixed unknowns, a mask (nodes, 3), except for their diagonal entries."""
        _constrain(self.starts, self.columns, self.blocks, fixed)

    def __matmul__(self, x: Array) -> Array:
        y = np.zeros(x.shape)
        for wave in self.waves:
            run_in_threads(_multiply, wave, *self.arrays, x.ravel(), y.ravel())
        return y


class GaussSeidel:
    """The block Gauss–Seidel smoother for A x = b. Each sweep reads the stored triangle once."""

    def __init__(self, matrix: BlockMatrix) -> None:
        self.matrix = matrix
        self.inverses = _invert(matrix.diagonal()).ravel()

    def forward(self, b: Array) -> tuple[Array, Array]:
        """Sweep from the first row to the last, starting from x = 0. Return x and its residual."""
        x = np.empty(b.shape)
        residual = np.zeros(b.shape)
        for wave in self.matrix.waves:
            run_in_threads(_sweep, wave, 1, *self.matrix.arrays, self.inverses, b.ravel(), x.ravel(), residual.ravel())
        return x, residual

    def backward(self, b: Array, x: Array) -> Array:
        """Sweep from the last row to the first. Improve x in place, and return it."""
        remainder = b.flatten()
        for wave in reversed(self.matrix.waves):
            run_in_threads(_sweep, wave, -1, *self.matrix.arrays, self.inverses, remainder, x.ravel(), remainder)
        return x


# The kernels index flat arrays with unsigned constants. That spares numba's stride arithmetic and its
# test for negative indices, which cost a third of the time.
_1, _2, _3, _4, _5, _6, _7, _8, _9 = np.arange(1, 10, dtype=np.uint64)


@inline
def get(v: Array, node: int) -> Vector:
    """Return a node's three entries of a flat vector."""
    k = _3 * np.uint32(node)
    return v[k], v[k + _1], v[k + _2]


@inline
def put(v: Array, node: int, value: Vector) -> None:
    """Set a node's three entries of a flat vector."""
    k = _3 * np.uint32(node)
    v[k], v[k + _1], v[k + _2] = value


@inline
def plus(a: Vector, b: Vector) -> Vector:
    """Return the sum of two triples."""
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inline
def _negated(a: Vector) -> Vector:
    return -a[0], -a[1], -a[2]


@inline
def _block(blocks: Array, position: int) -> Block:
    b = blocks
    k = _9 * np.uint32(position)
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
    """Return the product of a run of one row's blocks with a flat vector."""
    total = 0.0, 0.0, 0.0
    for position in run:
        total = plus(total, _times(_block(blocks, position), get(v, columns[np.uint32(position)])))
    return total


@inline
def scatter(run: range, columns: Array, blocks: Array, value: Vector, v: Array) -> None:
    """Add the transpose of a run of one row's blocks, times the value, to a vector."""
    for position in run:
        node = columns[np.uint32(position)]
        put(v, node, plus(get(v, node), _times(_transposed(_block(blocks, position)), value)))


@kernel
def _multiply(start: int, stop: int, starts: Array, columns: Array, blocks: Array, v: Array, out: Array) -> None:
    """Add A v to `out` for the rows from `start` to `stop`. Each stored block also acts as its mirror image."""
    for row in range(start, stop):
        value = get(v, row)
        diagonal = starts[row + 1] - 1
        total = _times(_block(blocks, diagonal), value)
        for position in range(starts[row], diagonal):
            column = columns[np.uint32(position)]
            block = _block(blocks, position)
            total = plus(total, _times(block, get(v, column)))
            put(out, column, plus(get(out, column), _times(_transposed(block), value)))
        put(out, row, total)  # only later rows add to this one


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
    remainder: Array,
) -> None:
    """Do a Gauss–Seidel sweep over the rows from `start` to `stop`, forwards if `step` is 1 and backwards if it is -1.

    Each row is solved for its node's entries of `v`. Their effect on the earlier rows, through the upper triangle that
    is not stored, is subtracted from `remainder`. Going forwards, that builds the residual. Going backwards,
    `remainder` is `b` itself, so the rows still to come see the new values.
    """
    rows = range(start, stop) if step > 0 else range(stop - 1, start - 1, -1)
    for row in rows:
        first, last = starts[row], starts[row + 1] - 2  # all but the diagonal block
        # The blocks are read in the sweep's direction too, or the prefetcher loses track.
        run = range(first, last + 1, 1) if step > 0 else range(last, first - 1, -1)
        value = _times(_block(inverses, row), plus(get(b, row), _negated(gather(run, columns, blocks, v))))
        put(v, row, value)
        scatter(run, columns, blocks, _negated(value), remainder)


@kernel
def _constrain(starts: Array, columns: Array, blocks: Array, fixed: Array) -> None:
    supported = fixed[:, 0] | fixed[:, 1] | fixed[:, 2]
    for row in range(len(starts) - 1):
        for position in range(starts[row], starts[row + 1]):
            column = columns[position]
            if not (supported[row] or supported[column]):
                continue
            for i in range(3):
                for j in range(3):
                    on_diagonal = row == column and i == j
                    if (fixed[row, i] or fixed[column, j]) and not on_diagonal:
                        blocks[position, i, j] = 0.0


def _invert(blocks: Array) -> Array:
    """Return the inverses of symmetric 3×3 blocks by cofactors, which is five times faster than LAPACK at this size."""
    cofactors = np.cross(blocks[:, [1, 2, 0]], blocks[:, [2, 0, 1]])
    determinants = np.einsum("ni,ni->n", blocks[:, 0], cofactors[:, 0])
    return np.ascontiguousarray(cofactors / determinants[:, None, None])
