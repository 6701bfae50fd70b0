"""What columns a store has, so that a reader can ask for only those that it needs."""

import zarr

from .rows import Rows
from .store import Store


def headings(store: Store) -> Rows:
    """Return the labels of the cases' columns, in their order, with no values."""
    with store.reporting_damage():
        arrays = zarr.open_group(store.files, mode="r", use_consolidated=True).arrays()
        labels = {name: dict(array.attrs) for name, array in arrays if "position" in array.attrs}
    return Rows(labels=dict(sorted(labels.items(), key=lambda column: column[1]["position"])))  # type: ignore[arg-type, return-value]
