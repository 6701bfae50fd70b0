"""Results as a table, and one case as a field file or an input deck."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from osseo.campaign.store.case_files import field_files
from osseo.campaign.store.edits import say_if_edited
from osseo.campaign.store.in_effect import without_unused
from osseo.campaign.store.ownership import own_file
from osseo.campaign.store.rows import BEYOND_LINEAR, DONE, LOADS, Rows
from osseo.campaign.store.zarr_store import Store, rereading
from osseo.campaign.tabular import write as spreadsheets
from osseo.errors import InputError, unknown
from osseo.notes import say
from osseo.solver.deformation import MOTION, beyond_linear
from osseo.solver.model import FIELD_SUFFIXES

if TYPE_CHECKING:
    import xarray

CASE_SUFFIXES = (*FIELD_SUFFIXES, ".inp")
_EXPORTED = ("identity", "parameter", "derived", "setting", "output", "check", "mesh")


@rereading
def open_store(folder: str | Path, group: str | None = None) -> "xarray.Dataset":
    """The store as xarray sees it: one row per case, whatever its status."""
    import xarray

    from osseo.campaign.store.dataset import StoreDataset

    store = Store(Path(folder))
    if group and group not in store.attrs["groups"]:
        raise unknown("group of the store", group, filter(None, store.attrs["groups"]))
    with store.reporting_damage():
        # Status comes first, so that while a driver writes, a row that is done has its values.
        status = xarray.open_zarr(store.files, group=group, chunks=None).get("status")
        first = {} if status is None else {"status": status.variable.load()}
        dataset = xarray.open_zarr(store.files, group=group, chunks=None).reset_coords().assign(first).load()
    return StoreDataset.of(dataset)


@rereading
def results(folder: str | Path) -> pd.DataFrame:
    """The solved cases, one row for each load level."""
    store = Store(Path(folder))
    say_if_edited(Path(folder))
    cases, loads = without_unused(store.read()), store.read(LOADS)
    done = cases["status"] == DONE
    names = [name for kind in _EXPORTED for name in cases.named(kind)]
    if len(loads):
        wanted, scale = loads.take(done[loads["case"]]), store.attrs["scale"]
        rows = cases.take(wanted["case"], names)
        rows.rescale(scale, wanted[scale])
    else:
        rows = cases.take(done, names)
    if MOTION in rows.columns:
        rows.add(BEYOND_LINEAR, beyond_linear(rows.columns), "check")
    return pd.DataFrame(rows.flat(), copy=False)


def export(folder: str | Path, file: str | Path, case: str | None = None, *, overwrite: bool = False) -> int:
    """Write the results or one case, in the format that the extension names. Returns the number of rows."""
    folder, file = Path(folder), Path(file)
    if (suffix := file.suffix.lower()) not in (*spreadsheets.SUFFIXES, *CASE_SUFFIXES):
        raise unknown("export format", file.suffix, (*spreadsheets.SUFFIXES, *CASE_SUFFIXES))
    if suffix in CASE_SUFFIXES:
        if case is None:
            raise InputError(f"a {suffix} file holds one case: choose it with --case ID, or by its number from 1")
        with own_file(file, overwrite):
            _export_case(folder, file, case)
        return 1
    table = results(folder)
    if case is not None:
        table = table[table["case_id"] == _solved(folder, case)["case_id"][0]]
    with own_file(file, overwrite):
        spreadsheets.write_table(table, file)
    return len(table)


def find_case(cases: Rows, wanted: str | int) -> int:
    """The row of a case, from its number counted from 1, its id, or the start of its id."""
    text = str(wanted).strip().lower()
    if text.isdecimal() and 1 <= int(text) <= len(cases):
        return int(text) - 1
    found = [row for row, case_id in enumerate(cases["case_id"]) if case_id.startswith(text)]
    if len(found) != 1:
        raise InputError(
            f"{len(found) or 'no'} cases match {wanted!r}: give an id such as {cases['case_id'][0]}, "
            f"or a number from 1 to {len(cases)}"
        )
    return found[0]


@rereading
def _solved(folder: Path, case: str) -> Rows:
    cases = Store(folder).read()
    row = cases.take(np.array([find_case(cases, case)]))
    if row["status"][0] != DONE:
        raise InputError(f"case {row['case_id'][0]} is {row['status'][0]} {row['error_cause'][0]}".strip())
    return row


@rereading
def _export_case(folder: Path, file: Path, case: str) -> None:
    from osseo.campaign.spec.models import stored_model
    from osseo.cluster.supervisor import call_apart
    from osseo.solver.formats import fields

    store = Store(folder)
    row = _solved(folder, case)
    stored = fields.read_if_whole(path := field_files(folder, row["case_id"][0])[0])
    if path.exists() and not stored:
        raise InputError(f"{path} is damaged, or the mesh that it links to: move it away and run the campaign again")
    if not stored or not row.parameters()[0].items() <= stored.about["parameters"].items():
        raise InputError(
            f"case {row['case_id'][0]} has no stored fields: run a finite-element campaign with fields.hdf5 = true"
        )
    if LOADS in store.attrs["groups"]:
        scale = store.attrs["scale"]
        say(f"The case is at {scale} = {row[scale][0]:g}. Its results at other load levels are multiples of these.")
    if file.suffix.lower() in FIELD_SUFFIXES:
        fields.write(file, stored)
    else:
        model: Any = stored_model(store)[0]
        call_apart(model.export_deck, path.resolve(), file.resolve())
