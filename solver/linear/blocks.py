"""A symmetric sparse matrix of 3×3 blocks, one row per node, and the compiled passes over it.

Only the lower triangle is stored, which halves the memory traffic that bounds every pass. Each row is
sorted by column, so its diagonal block comes last. Vectors are (nodes, 3).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..compiled import Span, inline, kernel, spread

Array = np.ndarray
Vector = tuple[float, float, float]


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
        return self.starts, self.columns, self.blocks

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
        _constrain(*self.arrays, fixed)

    def __matmul__(self, x: Array) -> Array:
        y = np.zeros_like(x)
        for wave in self.waves:
            spread(_multiply, wave, *self.arrays, x, y)
        return y


class GaussSeidel:
    """Block Gauss-Seidel sweeps, each of which reads the matrix once."""

    def __init__(self, matrix: BlockMatrix) -> None:
        self.matrix = matrix
        self.inverses = _invert(matrix.diagonal())

    def forward(self, b: Array) -> tuple[Array, Array]:
        """One sweep from zero: the approximate solution, and its residual."""
        x, residual = np.empty_like(b), np.zeros_like(b)
        for wave in self.matrix.waves:
            spread(_forward, wave, *self.matrix.arrays, self.inverses, b, x, residual)
        return x, residual

    def backward(self, b: Array, x: Array) -> Array:
        """One sweep in the opposite order, which improves `x` in place."""
        remainder = b.copy()
        for wave in reversed(self.matrix.waves):
            spread(_backward, wave, *self.matrix.arrays, self.inverses, remainder, x)
        return x


@inline
def times(blocks: Array, at: int, x: float, y: float, z: float) -> Vector:
    """`blocks[at] @ (x, y, z)`"""
    return (
        blocks[at, 0, 0] * x + blocks[at, 0, 1] * y + blocks[at, 0, 2] * z,
        blocks[at, 1, 0] * x + blocks[at, 1, 1] * y + blocks[at, 1, 2] * z,
        blocks[at, 2, 0] * x + blocks[at, 2, 1] * y + blocks[at, 2, 2] * z,
    )


@inline
def gather(run: range, columns: Array, blocks: Array, v: Array) -> Vector:
    """A run of one row's blocks times a vector."""
    x = y = z = 0.0
    for position in run:
        at = np.uint32(position)  # unsigned indices spare numba's test for negative ones
        j = np.uint32(columns[at])
        dx, dy, dz = times(blocks, at, v[j, 0], v[j, 1], v[j, 2])
        x, y, z = x + dx, y + dy, z + dz
    return x, y, z


@inline
def scatter(run: range, columns: Array, blocks: Array, x: float, y: float, z: float, v: Array) -> None:
    """Add the transpose of a run of one row's blocks, times (x, y, z), to a vector."""
    for position in run:
        at = np.uint32(position)
        j = np.uint32(columns[at])
        dx = blocks[at, 0, 0] * x + blocks[at, 1, 0] * y + blocks[at, 2, 0] * z
        dy = blocks[at, 0, 1] * x + blocks[at, 1, 1] * y + blocks[at, 2, 1] * z
        dz = blocks[at, 0, 2] * x + blocks[at, 1, 2] * y + blocks[at, 2, 2] * z
        v[j, 0], v[j, 1], v[j, 2] = v[j, 0] + dx, v[j, 1] + dy, v[j, 2] + dz


@kernel
def _multiply(start: int, stop: int, starts: Array, columns: Array, blocks: Array, v: Array, out: Array) -> None:
    for i in range(start, stop):
        first, diagonal = starts[i], starts[i + 1] - 1
        out[i, 0], out[i, 1], out[i, 2] = gather(range(first, diagonal + 1), columns, blocks, v)
        scatter(range(first, diagonal), columns, blocks, v[i, 0], v[i, 1], v[i, 2], out)


@kernel
def _forward(start: int, stop: int, starts: Array, columns: Array, blocks: Array, inverses: Array, b: Array,
             v: Array, residual: Array) -> None:
    for i in range(start, stop):
        first, diagonal = starts[i], starts[i + 1] - 1
        x, y, z = gather(range(first, diagonal), columns, blocks, v)
        x, y, z = times(inverses, i, b[i, 0] - x, b[i, 1] - y, b[i, 2] - z)
        v[i, 0], v[i, 1], v[i, 2] = x, y, z
        scatter(range(first, diagonal), columns, blocks, -x, -y, -z, residual)


@kernel
def _backward(start: int, stop: int, starts: Array, columns: Array, blocks: Array, inverses: Array, b: Array,
              v: Array) -> None:
    for i in range(stop - 1, start - 1, -1):
        run = range(starts[i + 1] - 2, starts[i] - 1, -1)  # backwards too, or the prefetcher loses track
        x, y, z = gather(run, columns, blocks, v)
        x, y, z = times(inverses, i, b[i, 0] - x, b[i, 1] - y, b[i, 2] - z)
        v[i, 0], v[i, 1], v[i, 2] = x, y, z
        scatter(run, columns, blocks, -x, -y, -z, b)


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
