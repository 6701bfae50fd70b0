"""`osseo.open_store`: a campaign's store as an xarray dataset."""

from pathlib import Path

import xarray

from osseo import names
from osseo.campaign.store.dataset import StoreDataset
from osseo.campaign.store.schema import CASES
from osseo.campaign.store.zarr_store import Store, rereading


@rereading
def open_store(folder: str | Path, group: str | None = None) -> xarray.Dataset:
    """Return a campaign's store as an xarray dataset in memory. It can be called while the campaign runs.

    Args:
        folder: The campaign folder.
        group: A group of the store, such as "loads" or "mesh_checks". The default is the cases themselves.

    Returns:
        A dataset with a variable for each parameter, output and statistic. It has a row for every case, whatever its
        `status`. Each variable has its `units` as an attribute.

    Raises:
        InputError: If the folder holds no campaign, the store is damaged, or it has no such group.

    Example:
        >>> store = osseo.open_store("runs/quickstart")
        >>> store["bone_strain"].where(store["status"] == "done").max()
    """
    store = Store(Path(folder))
    if group:
        group = names.lookup("group of the store", group, [name for name in store.groups if name != CASES])
    with store.reporting_damage():
        # Status is read first, so that while a driver writes, a row that is done has its values.
        status = xarray.open_zarr(store.files, group=group, chunks=None).get("status")
        read_first = {} if status is None else {"status": status.variable.load()}
        dataset = xarray.open_zarr(store.files, group=group, chunks=None).reset_coords().assign(read_first).load()
    return StoreDataset.of(dataset)
