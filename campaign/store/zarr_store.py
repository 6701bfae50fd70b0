"""The Zarr store. Only the driver writes it, and it opens whole after a crash at any moment.

Every array has its full length from the start, so no append can be cut short. Each file is replaced atomically and
synced, and a row's `status` is written after its values. An array counts once the root's consolidated metadata lists
it, and from then on each of its chunks is there and ends in a checksum.
"""

import asyncio
import json
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import numpy as np
import zarr
from zarr.abc.buffer import Buffer, BufferPrototype
from zarr.abc.store import ByteRequest
from zarr.codecs import Crc32cCodec, ZstdCodec
from zarr.storage import LocalStore

from osseo.errors import InputError, describe
from osseo.files import readable_folder, replacing, replacing_folder

from .layout import FINDINGS, STORE
from .metadata import Metadata
from .rows import DONE, Groups, Rows
from .schema import CASES, LOADS, MESH_CHECKS, Column

FORMAT = 1
"""The newest format of a store that this release reads, and the one that it writes."""
CHUNK_ROWS = 8192
"""The rows in a chunk of the groups that workers fill. A save rewrites each chunk that has a new result."""
FIXED_CHUNK_ROWS = 2**20
"""The rows in a chunk of the groups that are written only once."""
DAMAGED = "damaged"
"""The `post_version` of a row that has lost a value."""

_READING_ERRORS = (ValueError, KeyError, RuntimeError, TypeError, FileNotFoundError)
"""What Zarr and its codecs raise on a damaged store."""
_FILL_VALUES = {"O": "", "f": np.nan, "i": -1}
"""The value of an empty cell, by NumPy's letter for the kind of data."""

Folder = TypeVar("Folder", bound=str | Path)
Options = ParamSpec("Options")
Answer = TypeVar("Answer")


class _DurableFiles(LocalStore):
    """Zarr's access to files, with every write atomic and synced, and a missing chunk as an error."""

    has_all_chunks = False
    """Whether every chunk must be there. Release 0.1.0 left out the chunks that hold no value."""

    async def get(
        self, key: str, prototype: BufferPrototype | None = None, byte_range: ByteRequest | None = None
    ) -> Buffer | None:
        content = await super().get(key, prototype, byte_range)
        is_chunk = key.rpartition("/")[2].startswith("c.")
        if content is None and is_chunk and self.has_all_chunks:
            raise ValueError(f"the chunk {key} is missing")
        return content

    async def set(self, key: str, value: Buffer) -> None:
        await asyncio.to_thread(self._write, key, value.to_bytes())

    def _write(self, key: str, content: bytes) -> None:
        with replacing(self.root / key) as temporary:
            temporary.write_bytes(content)


def exists(folder: Path) -> bool:
    """Return whether a campaign folder has a store."""
    return readable_folder(folder / STORE).is_dir()


def rereading(read: Callable[Concatenate[Folder, Options], Answer]) -> Callable[Concatenate[Folder, Options], Answer]:
    """Decorate a function of a campaign folder, so that it starts again if a driver replaces the store meanwhile."""

    @wraps(read)
    def read_until_stable(folder: Folder, *arguments: Options.args, **options: Options.kwargs) -> Answer:
        while True:
            before = _generation(Path(folder))
            try:
                answer = read(folder, *arguments, **options)
            except Exception:
                if _generation(Path(folder)) == before:
                    raise
            else:
                if _generation(Path(folder)) == before:
                    return answer

    return read_until_stable


def _generation(folder: Path) -> tuple[object, ...]:
    """Return a value that stays the same until the store is moved or replaced."""
    path = readable_folder(folder / STORE)
    try:
        status = (path / "case_id" / "zarr.json").stat()
    except OSError:
        return (path,)
    return path, status.st_ino, status.st_mtime_ns


class Store:
    """The open store of a campaign folder. Opening it raises `InputError` if it is absent, damaged or too new."""

    def __init__(self, folder: Path, writable: bool = False) -> None:
        if not folder.is_dir():
            raise InputError(f"no such folder: {folder}")
        if not exists(folder):
            raise InputError(f"{folder} holds no campaign: there is no {STORE} in it")
        self.path = readable_folder(folder / STORE)
        self.files = _DurableFiles(self.path, read_only=not writable)
        self.damaged = False
        """Whether `salvage` has met any damage."""
        self._written_arrays: dict[tuple[str, str], zarr.Array] = {}
        try:
            self._root = zarr.open_group(self.files, mode="r+" if writable else "r", use_consolidated=False)
            attributes: dict[str, Any] = dict(self._root.attrs)
            self._refuse_newer_format(attributes["osseo_format"])
            self.metadata = Metadata.from_attributes(attributes)
            self.groups: list[str] = attributes["groups"]
            """The names of the groups that the store has."""
        except _READING_ERRORS as error:
            raise InputError(
                f"{self.path} is damaged, or no store of Osseo's ({describe(error)}): restore it, or move it away and "
                "run the campaign again. Cases with stored fields are not solved again."
            ) from None
        self.files.has_all_chunks = attributes.get("checksums", False)

    @classmethod
    def create(cls, folder: Path, groups: Groups, metadata: Metadata) -> "Store":
        """Write a whole store, which takes the place of any that is there, and return it open for writing."""
        attributes = {"osseo_format": FORMAT, "checksums": True, **asdict(metadata), "groups": list(groups)}
        with replacing_folder(folder / STORE) as new_store:
            root = zarr.create_group(_DurableFiles(new_store), attributes=attributes)
            for path, rows in groups.items():
                group = root.create_group(path) if path else root
                for name in rows.columns:
                    _create_array(group, rows, name)
            _consolidate(root)
            findings = readable_folder(folder / STORE) / FINDINGS
            if findings.exists():
                with replacing(new_store / FINDINGS) as temporary:
                    temporary.write_bytes(findings.read_bytes())
        return cls(folder, writable=True)

    def description_as_written(self) -> dict[str, object]:
        """Return the format, metadata and groups exactly as the store's file has them, for a fingerprint."""
        return dict(self._root.attrs)

    def read(self, group: str = CASES, names: Collection[str] | None = None) -> Rows:
        """Return a group's rows, with the named columns or with all. A group that is absent has no rows."""
        rows = Rows()
        if group not in self.groups:
            return rows
        with self.reporting_damage():
            # Status is read first, so that while a driver writes, a row that is done has its values.
            status = None if group == LOADS else cast(zarr.Array, self._root[f"{group}/status"])[:]
            for name, array in self._column_arrays(group, names).items():
                self._check_array(array)
                values = status if name == "status" else array[:]
                _add_stored_column(rows, name, array, np.asarray(values))
        return rows

    def headings(self) -> Rows:
        """Return the schema of the cases with no values, so that a reader can ask for only the columns it needs."""
        with self.reporting_damage():
            arrays = self._column_arrays(CASES)
            return Rows(schema={name: Column.from_attributes(name, array.attrs) for name, array in arrays.items()})

    def salvage(self, group: str) -> Rows:
        """Return as much of a group as can be read. A row that has lost a value gets `DAMAGED` as `post_version`."""
        with suppress(InputError):
            return self.read(group)
        self.damaged = True
        rows = Rows()
        with self.reporting_damage():
            arrays = self._column_arrays(group)
        lost = np.zeros(next(iter(arrays.values())).shape[0], bool)
        for name, array in arrays.items():
            values = np.full(array.shape, array.fill_value, array.dtype)
            for start in range(0, len(values), array.chunks[0]):
                chunk = slice(start, start + array.chunks[0])
                try:
                    self._check_array(array)
                    values[chunk] = array[chunk]
                except _READING_ERRORS:
                    lost[chunk] = True
            with self.reporting_damage():
                _add_stored_column(rows, name, array, values)
        if group != LOADS:
            rows["post_version"][lost] = DAMAGED
            # A row that has lost its status counts as done, so that whatever values it has are kept as superseded.
            rows["status"][rows["status"] == ""] = DONE
        return rows

    def update(self, group: str, rows: Rows, changed: Collection[int]) -> None:
        """Write the results of a group's rows at the `changed` positions. New columns are created."""
        names = sorted(rows.results(), key=lambda name: name == "status")  # Status is written last.
        self._open_for_writing(group, rows, names)
        starts = sorted({position - position % CHUNK_ROWS for position in changed})
        for name in names:
            for start in starts:
                chunk = slice(start, start + CHUNK_ROWS)
                self._written_arrays[group, name][chunk] = rows[name][chunk]

    @contextmanager
    def reporting_damage(self) -> Iterator[None]:
        """Turn what Zarr raises on a damaged store into an `InputError` that says what to do."""
        try:
            yield
        except _READING_ERRORS as error:
            raise InputError(
                f"{self.path} is damaged ({describe(error)}): run the campaign again, which keeps what is whole and "
                "makes up the rest"
            ) from None

    def _refuse_newer_format(self, version: int) -> None:
        if version > FORMAT:
            raise InputError(
                f"{self.path} has format {version}, from a newer Osseo; this one reads up to {FORMAT}: upgrade it"
            )

    def _column_arrays(self, group: str, names: Collection[str] | None = None) -> dict[str, zarr.Array]:
        """Return the arrays of the columns that the consolidated metadata lists now, in the columns' order."""
        root = zarr.open_group(self.files, mode="r" if self.files.read_only else "r+", use_consolidated=True)
        parent = _subgroup(root, group)
        arrays = dict(parent.arrays()) if names is None else {name: cast(zarr.Array, parent[name]) for name in names}
        # The arrays without a position number the entries of a dimension, and are no columns.
        columns = [name for name, array in arrays.items() if "position" in array.attrs]
        columns.sort(key=lambda name: cast(int, arrays[name].attrs["position"]))
        return {name: arrays[name] for name in columns}

    def _check_array(self, array: zarr.Array) -> None:
        """Raise ValueError at the damage that no chunk's checksum shows."""
        description = json.loads((self.path / array.path / "zarr.json").read_bytes())
        if description["attributes"] != dict(array.attrs):
            raise ValueError(f"the two descriptions of {array.path} differ")
        # Even in a store that leaves out empty chunks, a case's single-valued output has at least one.
        must_have_chunks = array.attrs["kind"] == "output" and array.ndim == 1 and "/" not in array.path
        if must_have_chunks and not self.files.has_all_chunks and not array.nchunks_initialized:
            raise ValueError(f"the chunks of {array.path} are missing")

    def _open_for_writing(self, group: str, rows: Rows, names: list[str]) -> None:
        """Open the arrays of those columns that have not been written yet, and create the ones that are missing."""
        unopened = [name for name in names if (group, name) not in self._written_arrays]
        if not unopened:
            return
        parent = _subgroup(self._root, group)
        for name in unopened:
            array = cast(zarr.Array, parent[name]) if name in parent else _create_array(parent, rows, name)
            self._written_arrays[group, name] = array.with_config({"write_empty_chunks": True})
        _consolidate(self._root)


def _subgroup(root: zarr.Group, group: str) -> zarr.Group:
    return cast(zarr.Group, root[group]) if group else root


def _add_stored_column(rows: Rows, name: str, array: zarr.Array, values: np.ndarray) -> None:
    if values.dtype.kind == "T":  # Zarr gives texts as NumPy's StringDType.
        values = values.astype(object)
    rows.add_column(name, values, Column.from_attributes(name, array.attrs))


def _create_array(group: zarr.Group, rows: Rows, name: str) -> zarr.Array:
    """Write one column as an array, with the dimensions and coordinates that xarray reads."""
    values, column = rows[name], rows.schema[name]
    for dimension, size in zip(column.dimensions, values.shape[1:], strict=True):
        if dimension not in group:
            group.create_array(dimension, data=np.arange(1, size + 1), dimension_names=[dimension])
    attributes = column.to_attributes() | {"position": list(rows.columns).index(name)}
    is_text = values.dtype == object
    # xarray's `where` fails on Zarr's texts, but passes over coordinates, which it lists between spaces.
    if is_text and " " not in name:
        attributes["coordinates"] = name
    chunk_rows = CHUNK_ROWS if group.path in (CASES, MESH_CHECKS) else FIXED_CHUNK_ROWS
    array = group.create_array(
        name,
        shape=values.shape,
        dtype=str if is_text else values.dtype,
        chunks=(min(len(values), chunk_rows), *values.shape[1:]),
        fill_value=_FILL_VALUES[values.dtype.kind],
        dimension_names=["row" if group.path == LOADS else "case", *column.dimensions],
        attributes=attributes,
        chunk_key_encoding={"name": "default", "separator": "."},
        compressors=[ZstdCodec(), Crc32cCodec()],
        config={"write_empty_chunks": True},
    )
    array[:] = values
    return array


def _consolidate(root: zarr.Group) -> None:
    """Write the consolidated metadata, which xarray looks for. No shape in it can go stale, as none ever changes."""
    with warnings.catch_warnings(action="ignore"):  # Zarr warns that this is not yet in its specification.
        zarr.consolidate_metadata(root.store)
