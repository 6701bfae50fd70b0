"""The Zarr store. Only the driver writes it, and it opens whole after a crash at any moment.

Every array has its full length from the start, so no append can be cut short. Each file is replaced
atomically and synced, and a row's `status` is written after its values. An array counts once the root's summary
lists it, and from then on each of its chunks is there and ends in a checksum.
"""

import asyncio
import json
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import zarr
from zarr.codecs import Crc32cCodec, ZstdCodec
from zarr.storage import LocalStore

from osseo.errors import InputError, describe
from osseo.files import current, replacing, replacing_folder

from .rows import CASES, DONE, LOADS, MESH_CHECKS, Groups, Rows

FORMAT = 1
NAME, FINDINGS = "results.zarr", "findings.json"
CHUNK_ROWS = 8192
DAMAGED = "damaged"
"""The `post_version` of a row that has lost a value"""

_READING_ERRORS = (ValueError, KeyError, RuntimeError, TypeError, FileNotFoundError)
Options = ParamSpec("Options")
Answer = TypeVar("Answer")


class _Durable(LocalStore):
    has_all_chunks = False
    """Release 0.1.0 left out the chunks that hold no value."""

    async def get(self, key: str, *arguments: Any, **options: Any) -> Any:
        content = await super().get(key, *arguments, **options)
        if content is None and self.has_all_chunks and key.rpartition("/")[2].startswith("c."):
            raise ValueError(f"the chunk {key} is missing")
        return content

    async def set(self, key: str, value: Any) -> None:
        await asyncio.to_thread(self._put, key, value.to_bytes())

    def _put(self, key: str, content: bytes) -> None:
        with replacing(self.root / key) as temporary:
            temporary.write_bytes(content)


def exists(folder: Path) -> bool:
    return current(folder / NAME).is_dir()


def rereading(read: Callable[Concatenate[Any, Options], Answer]) -> Callable[Concatenate[Any, Options], Answer]:
    """Make a function of a campaign folder start again if a running driver replaces the store under it."""

    @wraps(read)
    def patiently(folder: Any, *arguments: Options.args, **options: Options.kwargs) -> Answer:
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

    return patiently


def _generation(folder: Path) -> tuple[object, ...]:
    """Something that stays the same until the store is moved or replaced."""
    path = current(folder / NAME)
    try:
        status = (path / "case_id" / "zarr.json").stat()
    except OSError:
        return (path,)
    return path, status.st_ino, status.st_mtime_ns


class Store:
    def __init__(self, folder: Path, writable: bool = False) -> None:
        if not exists(folder):
            raise InputError(
                f"{folder} holds no campaign: there is no {NAME} in it"
                if folder.is_dir()
                else f"no such folder: {folder}"
            )
        self.path = current(folder / NAME)
        self.files = _Durable(self.path, read_only=not writable)
        self.damaged = False
        """Whether `salvage` has met any damage"""
        try:
            self.root = zarr.open_group(self.files, mode="r+" if writable else "r", use_consolidated=False)
            self.attrs: dict[str, Any] = dict(self.root.attrs)
            version = self.attrs["osseo_format"]
        except _READING_ERRORS as error:
            raise InputError(
                f"{self.path} is damaged, or no store of Osseo's ({describe(error)}): restore it, or move it away and "
                "run the campaign again. Cases with stored fields are not solved again."
            ) from None
        self.files.has_all_chunks = self.attrs.get("checksums", False)
        if version > FORMAT:
            raise InputError(
                f"{self.path} has format {version}, from a newer Osseo; this one reads up to {FORMAT}: upgrade it"
            )
        self._arrays: dict[str, zarr.Array] = {}

    @classmethod
    def create(cls, folder: Path, groups: Groups, attrs: Mapping[str, Any]) -> "Store":
        """Write a whole store, which takes the place of any that is there."""
        with replacing_folder(folder / NAME) as new:
            root = zarr.create_group(
                _Durable(new), attributes={"osseo_format": FORMAT, "checksums": True, **attrs, "groups": list(groups)}
            )
            for path, rows in groups.items():
                group = root.create_group(path) if path else root
                for name in rows.columns:
                    _create_array(group, rows, name)
            _consolidate(root)
            if (findings := current(folder / NAME) / FINDINGS).exists():
                with replacing(new / FINDINGS) as temporary:
                    temporary.write_bytes(findings.read_bytes())
        return cls(folder, writable=True)

    def read(self, group: str = CASES, names: Collection[str] | None = None) -> Rows:
        """Return a group's rows, or none if there is no such group."""
        rows = Rows()
        if group not in self.attrs["groups"]:
            return rows
        with self.reporting_damage():
            # Status comes first, so that while a driver writes, a row that is done has its values.
            status = self.root[f"{group}/status"][:] if group != LOADS else None  # type: ignore[index]
            for name, array in self._arrays_of(group, names).items():
                self._check(array)
                _put_column(rows, name, array, np.asarray(status if name == "status" else array[:]))
        return rows

    def headings(self) -> Rows:
        """Return the labels of the cases' columns with no values, so that a reader can ask for only those it needs."""
        with self.reporting_damage():
            return Rows(labels={name: dict(array.attrs) for name, array in self._arrays_of(CASES, None).items()})

    def salvage(self, group: str) -> Rows:
        """As `read`, but a row that has lost a value is marked as `DAMAGED`."""
        with suppress(InputError):
            return self.read(group)
        self.damaged, rows = True, Rows()
        with self.reporting_damage():
            arrays = self._arrays_of(group, None)
        lost = np.zeros(next(iter(arrays.values())).shape[0], bool)
        for name, array in arrays.items():
            values = np.full(array.shape, array.fill_value, array.dtype)
            for start in range(0, len(values), array.chunks[0]):
                chunk = slice(start, start + array.chunks[0])
                try:
                    self._check(array)
                    values[chunk] = array[chunk]
                except _READING_ERRORS:
                    lost[chunk] = True
            _put_column(rows, name, array, values)
        if group != LOADS:
            rows["post_version"][lost] = DAMAGED
            rows["status"][rows["status"] == ""] = DONE  # so that whatever values it has are kept aside
        return rows

    @contextmanager
    def reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except _READING_ERRORS as error:
            raise InputError(
                f"{self.path} is damaged ({describe(error)}): run the campaign again, which keeps what is whole and "
                "makes up the rest"
            ) from None

    def _arrays_of(self, group: str, names: Collection[str] | None) -> dict[str, zarr.Array]:
        """The columns that the root's summary lists now, in their order."""
        root = zarr.open_group(self.files, mode="r" if self.files.read_only else "r+", use_consolidated=True)
        parent: Any = root[group] if group else root
        arrays = dict(parent.arrays()) if names is None else {name: parent[name] for name in names}
        columns = [name for name, array in arrays.items() if "position" in array.attrs]
        return {name: arrays[name] for name in sorted(columns, key=lambda name: arrays[name].attrs["position"])}

    def _check(self, array: zarr.Array) -> None:
        """Raise at the damage that no chunk's checksum shows."""
        if json.loads((self.path / array.path / "zarr.json").read_bytes())["attributes"] != dict(array.attrs):
            raise ValueError(f"the two descriptions of {array.path} differ")
        plain_output = array.attrs["kind"] == "output" and array.ndim == 1 and "/" not in array.path
        if plain_output and not self.files.has_all_chunks and not array.nchunks_initialized:
            raise ValueError(f"the chunks of {array.path} are missing")

    def update(self, group: str, rows: Rows, changed: Collection[int]) -> None:
        """Write the results in the changed rows."""
        parent = self.root[group] if group else self.root
        assert isinstance(parent, zarr.Group)
        starts = sorted({row - row % CHUNK_ROWS for row in changed})
        names = sorted(rows.results(), key=lambda name: name == "status")
        if fresh := [name for name in names if f"{group}/{name}" not in self._arrays]:
            for name in fresh:
                array = parent[name] if name in parent else _create_array(parent, rows, name)
                assert isinstance(array, zarr.Array)
                self._arrays[f"{group}/{name}"] = array.with_config({"write_empty_chunks": True})
            _consolidate(self.root)
        for name in names:
            for start in starts:
                self._arrays[f"{group}/{name}"][start : start + CHUNK_ROWS] = rows[name][start : start + CHUNK_ROWS]


def _put_column(rows: Rows, name: str, array: zarr.Array, values: np.ndarray) -> None:
    rows.columns[name] = values.astype(object) if values.dtype.kind == "T" else values
    rows.labels[name] = {key: value for key, value in array.attrs.items() if key not in ("position", "coordinates")}


def _create_array(group: zarr.Group, rows: Rows, name: str) -> zarr.Array:
    values, labels = rows[name], rows.labels[name]
    dimensions = ["row" if group.path == LOADS else "case"]
    for dimension, size in zip(labels.get("dimensions", ()), values.shape[1:], strict=True):
        dimensions.append(dimension)
        if dimension not in group:
            group.create_array(dimension, data=np.arange(1, size + 1), dimension_names=[dimension])
    attributes = labels | {"position": list(rows.columns).index(name)}
    # xarray's `where` fails on Zarr's texts, but passes over coordinates, which it lists between spaces.
    if values.dtype == object and " " not in name:
        attributes["coordinates"] = name
    array = group.create_array(
        name,
        shape=values.shape,
        dtype=str if values.dtype == object else values.dtype,
        chunks=(min(len(values), CHUNK_ROWS if group.path in (CASES, MESH_CHECKS) else 2**20), *values.shape[1:]),
        fill_value={"O": "", "f": np.nan}.get(values.dtype.kind, -1),
        dimension_names=dimensions,
        attributes=attributes,
        chunk_key_encoding={"name": "default", "separator": "."},
        compressors=[ZstdCodec(), Crc32cCodec()],
        config={"write_empty_chunks": True},
    )
    array[:] = values
    return array


def _consolidate(root: zarr.Group) -> None:
    """xarray looks for this summary. It holds no shape that could go stale, as none ever changes."""
    with warnings.catch_warnings(action="ignore"):  # that the summary is not yet in Zarr's specification
        zarr.consolidate_metadata(root.store)
