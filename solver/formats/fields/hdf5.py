"""Building compressed HDF5 files, with only the filters that every reader has: shuffle and deflate."""

import io
import zlib
from collections.abc import Mapping

import h5py
import numpy as np

SMALLEST_COMPRESSED = 4096
"""An array of fewer bytes is stored as it is, since the index of its chunks would cost more than compression saves."""


def to_bytes(
    arrays: Mapping[str, np.ndarray | h5py.ExternalLink], attributes: Mapping[str, Mapping[str, object]]
) -> bytes:
    """Return the content of a file that has these arrays, and groups with these attributes, each by its path.

    Equal content gives equal bytes, in whatever order the arrays come. The file is built in memory, because the HDF5
    library does not survive a write error such as a full disk.
    """
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        for path, values in attributes.items():
            file.require_group(path).attrs.update(values)
        for path, array in sorted(arrays.items()):
            if isinstance(array, np.ndarray) and array.nbytes >= SMALLEST_COMPRESSED:
                _write_compressed(file, path, array)
            else:
                file[path] = array
    return buffer.getvalue()


def _write_compressed(file: h5py.File, path: str, array: np.ndarray) -> None:
    """Store an array of one or two dimensions, with each column as one chunk.

    The filters are applied here and not by HDF5, which cannot ask zlib for run-length encoding. On floats that packs
    as well as zlib's search for repeated strings, in a third of the time.
    """
    chunk_shape = (len(array), 1)[: array.ndim]
    dataset = file.create_dataset(
        path, array.shape, array.dtype, chunks=chunk_shape, shuffle=True, compression="gzip", track_times=False
    )
    strategy = zlib.Z_RLE if array.dtype.kind == "f" else zlib.Z_DEFAULT_STRATEGY
    for index, column in enumerate(array.reshape(len(array), -1).T):
        compressor = zlib.compressobj(level=1, strategy=strategy)
        chunk = compressor.compress(_shuffled(column)) + compressor.flush()
        chunk_offset = (0, index)[: array.ndim]
        dataset.id.write_direct_chunk(chunk_offset, chunk)


def _shuffled(column: np.ndarray) -> bytes:
    """Return the bytes in the order of HDF5's shuffle filter: the first byte of every value, then the second, ..."""
    return np.ascontiguousarray(column).view(np.uint8).reshape(len(column), -1).T.tobytes()
