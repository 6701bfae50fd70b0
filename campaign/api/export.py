"""`osseo.export`: writing the results as a table, or one case as a field file or an input deck."""

from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from osseo.campaign.store.files.case_files import field_files
from osseo.campaign.store.files.ownership import guarding_overwrite
from osseo.campaign.store.rows import DONE, Rows
from osseo.campaign.store.schema import LOADS
from osseo.campaign.store.zarr_store import Store, rereading
from osseo.campaign.tabular.write import TABLE_SUFFIXES, write_table
from osseo.errors import InputError, unknown
from osseo.notes import say
from osseo.solver.model import FIELD_SUFFIXES

from .results import results

if TYPE_CHECKING:
    from osseo.solver.finite_element import FiniteElementModel

CASE_SUFFIXES = (*FIELD_SUFFIXES, ".inp")
"""The extensions of the formats that hold one case."""


def export(folder: str | Path, file: str | Path, case: str | None = None, *, overwrite: bool = False) -> int:
    """Write a campaign's results, or one of its cases, in the format that the file's extension names.

    Args:
        folder: The campaign folder.
        file: The file to write. A .csv, .parquet or .xlsx file gets the table of `osseo.results`. A .vtkhdf, .hdf or
            .vtu file gets one case's fields, and an .inp file its input deck.
        case: A case's id, the start of its id, or its number from 1. Fields and decks need it. With a table, only
            that case's rows are written.
        overwrite: Whether to replace the file even if Osseo did not write it, or it has been changed since.

    Returns:
        The number of rows written, or 1 for fields or a deck.

    Raises:
        InputError: If the format is unknown, the case is not solved or has no stored fields, or the file is in the way.

    Example:
        >>> osseo.export("runs/quickstart", "results.csv")
        >>> osseo.export("runs/quickstart", "first.vtu", case="1")
    """
    folder, file = Path(folder), Path(file)
    suffix = file.suffix.lower()
    if suffix in CASE_SUFFIXES:
        if case is None:
            raise InputError(f"a {suffix} file holds one case: choose it with --case ID, or by its number from 1")
        with guarding_overwrite(file, overwrite):
            _export_case(folder, file, case)
        return 1
    if suffix not in TABLE_SUFFIXES:
        raise unknown("export format", file.suffix, (*TABLE_SUFFIXES, *CASE_SUFFIXES))
    table = results(folder)
    if case is not None:
        table = table[table["case_id"] == _solved_case(folder, case)["case_id"].item()]
    with guarding_overwrite(file, overwrite):
        write_table(table, file)
    return len(table)


@rereading
def _solved_case(folder: Path, case: str) -> Rows:
    """Return the one row of a case. Raise unless it is done."""
    cases = Store(folder).read()
    row = cases.take(np.array([cases.find_case(case)]))
    case_id, status, cause = (row[name].item() for name in ("case_id", "status", "error_cause"))
    if status != DONE:
        raise InputError(f"case {case_id} is {status} {cause}".strip())
    return row


@rereading
def _export_case(folder: Path, file: Path, case: str) -> None:
    # These load HDF5 and the models, which a table does without.
    from osseo.campaign.spec.models import stored_model
    from osseo.cluster.supervisor import call_apart
    from osseo.solver.formats import fields

    store = Store(folder)
    row = _solved_case(folder, case)
    case_id = row["case_id"].item()
    (parameters,) = row.parameters()
    (path,) = field_files(folder, case_id)
    stored = fields.read_if_whole(path)
    if path.exists() and not stored:
        raise InputError(f"{path} is damaged, or the mesh that it links to: move it away and run the campaign again")
    # A file that an earlier run left behind may be for another load.
    if not stored or not parameters.items() <= stored.about["parameters"].items():
        raise InputError(f"case {case_id} has no stored fields: run a finite-element campaign with fields.hdf5 = true")
    if LOADS in store.groups:
        scale = str(store.metadata.scale)
        say(f"The case is at {scale} = {parameters[scale]:g}. Its results at other load levels are multiples of these.")
    if file.suffix.lower() in FIELD_SUFFIXES:
        fields.write(file, stored)
    else:
        model = cast("FiniteElementModel", stored_model(store).model)
        call_apart(model.export_deck, path.resolve(), file.resolve())
