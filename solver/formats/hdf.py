"""Compressed HDF5 files, with only the filters that every reader has: shuffle and deflate."""

import io
import zlib
from collections.abc import Mapping
from typing import Any

import h5py
import numpy as np

SMALLEST_COMPRESSED = 4096
"""Bytes. The index of a compressed array would cost a smaller one more than it saves."""


def image(arrays: Mapping[str, np.ndarray | h5py.ExternalLink], attributes: Mapping[str, Mapping[str, Any]]) -> bytes:
    """Return the bytes of a file with these arrays, and groups with these attributes, each by its path.

    Equal content gives equal bytes, in whatever order the arrays come.
    It is built in memory, because HDF5 does not survive a write error such as a full disk.
    """
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        for path, values in attributes.items():
            file.require_group(path).attrs.update(values)
        for path, array in sorted(arrays.items()):
            if isinstance(array, np.ndarray) and array.nbytes >= SMALLEST_COMPRESSED:
                _put_compressed(file, path, array)
            else:
                file[path] = array
    return buffer.getvalue()


def _put_compressed(file: h5py.File, path: str, array: np.ndarray) -> None:
    """Store each column of a vector or table as one chunk.

    The filters are applied here and not by HDF5, which has no way to ask zlib to look only for runs of equal bytes.
    On floats, that packs as well as its search for repeated strings, in a third of the time.
    """
    chunk = (len(array), 1)[: array.ndim]
    dataset = file.create_dataset(
        path, array.shape, array.dtype, chunks=chunk, shuffle=True, compression="gzip", track_times=False
    )
    strategy = zlib.Z_RLE if array.dtype.kind == "f" else zlib.Z_DEFAULT_STRATEGY
    for number, column in enumerate(array.reshape(len(array), -1).T):
        shuffled = np.ascontiguousarray(column).view(np.uint8).reshape(len(column), -1).T.tobytes()
        packer = zlib.compressobj(level=1, strategy=strategy)
        dataset.id.write_direct_chunk((0, number)[: array.ndim], packer.compress(shuffled) + packer.flush())
