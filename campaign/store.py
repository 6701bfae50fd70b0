"""The Zarr store. Only the driver writes it, and it opens whole after a crash at any moment.

Every array has its full length from the start, so no append can be cut short. Each file is replaced
atomically and synced, and a row's `status` is written after its values.
"""

import asyncio
import warnings
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from zarr.storage import LocalStore

from ..errors import InputError, describe
from ..files import current, replacing, replacing_folder
from .rows import CASES, LOADS, MESH_CHECKS, Groups, Rows

FORMAT = 1
NAME = "results.zarr"
CHUNK_ROWS = 8192


class _Durable(LocalStore):
    async def set(self, key: str, value: Any) -> None:
        await asyncio.to_thread(self._put, key, value.to_bytes())

    def _put(self, key: str, content: bytes) -> None:
        with replacing(self.root / key) as temporary:
            temporary.write_bytes(content)


def exists(folder: Path) -> bool:
    return current(folder / NAME).is_dir()


class Store:
    def __init__(self, folder: Path, writable: bool = False) -> None:
        if not exists(folder):
            raise InputError(
                f"{folder} holds no campaign: there is no {NAME} in it"
                if folder.is_dir()
                else f"no such folder: {folder}"
            )
        self.path = current(folder / NAME)
        try:
            self.root = zarr.open_group(
                _Durable(self.path, read_only=not writable), mode="r+" if writable else "r", use_consolidated=False
            )
            self.attrs: dict[str, Any] = dict(self.root.attrs)
            version = self.attrs["osseo_format"]
        except (ValueError, KeyError, FileNotFoundError) as error:
            raise InputError(f"{self.path} is not a store of Osseo's ({describe(error)})") from None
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
                _Durable(new), attributes={"osseo_format": FORMAT, **attrs, "groups": list(groups)}
            )
            for path, rows in groups.items():
                group = root.create_group(path) if path else root
                for name in rows.columns:
                    _create_array(group, rows, name)
            _consolidate(root)
        return cls(folder, writable=True)

    def read(self, group: str = CASES, names: Collection[str] | None = None) -> Rows:
        """A group's rows, or none if there is no such group."""
        rows = Rows()
        if group not in self.attrs["groups"]:
            return rows
        parent = self.root[group] if group else self.root
        assert isinstance(parent, zarr.Group)
        try:
            # Status comes first, so that while a driver writes, a row that is done has its values.
            status = [parent["status"][:]] if "status" in parent else []  # type: ignore[index]
            arrays: Any = parent.arrays() if names is None else [(name, parent[name]) for name in names]
            for name, array in sorted(arrays, key=lambda pair: pair[1].attrs.get("position", -1)):
                if "kind" in (labels := dict(array.attrs)):
                    values = np.asarray(status[0] if name == "status" else array[:])
                    rows.columns[name] = values.astype(object) if values.dtype.kind == "T" else values
                    rows.labels[name] = {key: value for key, value in labels.items() if key != "position"}
        except (ValueError, KeyError, RuntimeError) as error:
            raise InputError(
                f"{self.path} is damaged ({describe(error)}): delete it and run again; "
                "cases with stored fields are not solved again"
            ) from None
        return rows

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


def _create_array(group: zarr.Group, rows: Rows, name: str) -> zarr.Array:
    values, labels = rows[name], rows.labels[name]
    dimensions = ["row" if group.path == LOADS else "case"]
    for dimension, size in zip(labels.get("dimensions", ()), values.shape[1:], strict=True):
        dimensions.append(dimension)
        if dimension not in group:
            group.create_array(dimension, data=np.arange(1, size + 1), dimension_names=[dimension])
    array = group.create_array(
        name,
        shape=values.shape,
        dtype=str if values.dtype == object else values.dtype,
        chunks=(min(len(values), CHUNK_ROWS if group.path in (CASES, MESH_CHECKS) else 2**20), *values.shape[1:]),
        fill_value={"O": "", "f": np.nan}.get(values.dtype.kind, -1),
        dimension_names=dimensions,
        attributes=labels | {"position": list(rows.columns).index(name)},
        chunk_key_encoding={"name": "default", "separator": "."},
    )
    array[:] = values
    return array


def _consolidate(root: zarr.Group) -> None:
    """xarray looks for this summary. It holds no shape that could go stale, as none ever changes."""
    with warnings.catch_warnings(action="ignore"):  # that the summary is not yet in Zarr's specification
        zarr.consolidate_metadata(root.store)
