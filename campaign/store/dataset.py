"""The store as an xarray dataset that can be masked and written as netCDF."""

import json
from collections.abc import Mapping
from typing import Any

import xarray


class StoreDataset(xarray.Dataset):
    """A dataset with nested attributes, which netCDF cannot hold and therefore gets as JSON text."""

    __slots__ = ()

    @classmethod
    def of(cls, dataset: xarray.Dataset) -> "StoreDataset":
        # xarray cannot mask the type that Zarr gives to texts.
        texts = {name: values.astype(object) for name, values in dataset.items() if values.dtype.kind == "T"}
        return cls(dataset.assign(texts).data_vars, dataset.coords, dataset.attrs)

    def where(self, *arguments: Any, **options: Any) -> "StoreDataset":
        return self.of(super().where(*arguments, **options))

    def to_netcdf(self, *arguments: Any, **options: Any) -> Any:
        plain = self.copy()
        plain.attrs = _plain(plain.attrs)
        for variable in plain.variables.values():
            variable.attrs = _plain(variable.attrs)
            variable.attrs.pop("dimensions", None)  # the variable has them itself, and SciPy's writer needs the name
        return xarray.Dataset.to_netcdf(plain, *arguments, **options)


def _plain(attributes: Mapping[Any, Any]) -> dict[str, Any]:
    """Return texts, numbers and lists of numbers as they are, booleans as 0 and 1, and anything else as JSON."""
    plain: dict[str, Any] = {}
    for name, value in attributes.items():
        numbers = isinstance(value, list) and value and all(isinstance(entry, int | float) for entry in value)
        if isinstance(value, bool):
            plain[name] = int(value)
        elif isinstance(value, str | int | float) or numbers:
            plain[name] = value
        elif value is not None:
            plain[name] = json.dumps(value)
    return plain
