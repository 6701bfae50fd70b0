"""The store as an xarray dataset that can be masked, and written as netCDF."""

import json
from collections.abc import Hashable, Mapping
from typing import Any

import xarray


class StoreDataset(xarray.Dataset):
    """An xarray dataset whose nested attributes, which netCDF cannot hold, are written to it as JSON text."""

    __slots__ = ()

    @classmethod
    def of(cls, dataset: xarray.Dataset) -> "StoreDataset":
        """Return the dataset as this class, with texts as Python objects: xarray cannot mask Zarr's type for them."""
        texts = {name: values.astype(object) for name, values in dataset.items() if values.dtype.kind == "T"}
        return cls(dataset.assign(texts).data_vars, dataset.coords, dataset.attrs)

    def where(self, *arguments: Any, **options: Any) -> "StoreDataset":
        """Mask the dataset as xarray does, and keep its class."""
        return self.of(super().where(*arguments, **options))

    def to_netcdf(self, *arguments: Any, **options: Any) -> Any:
        """Write netCDF as xarray does, with every attribute in a form that the format can hold."""
        plain = self.copy()
        plain.attrs = _netcdf_attributes(plain.attrs)
        for variable in plain.variables.values():
            variable.attrs = _netcdf_attributes(variable.attrs)
            variable.attrs.pop("dimensions", None)  # The variable has them itself, and SciPy's writer needs the name.
        return xarray.Dataset.to_netcdf(plain, *arguments, **options)


def _netcdf_attributes(attributes: Mapping[Hashable, object]) -> dict[Hashable, object]:
    """Return texts, numbers and lists of numbers as they are, booleans as 0 and 1, and anything else as JSON."""
    plain: dict[Hashable, object] = {}
    for name, value in attributes.items():
        if isinstance(value, bool):
            plain[name] = int(value)
        elif isinstance(value, str | int | float) or _is_list_of_numbers(value):
            plain[name] = value
        elif value is not None:
            plain[name] = json.dumps(value)
    return plain


def _is_list_of_numbers(value: object) -> bool:
    return isinstance(value, list) and len(value) > 0 and all(isinstance(entry, int | float) for entry in value)
