"""What a worker's child process does for a campaign. This module imports little, since every worker loads it."""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, NotRequired, TypedDict

from osseo.campaign.store.files.case_files import field_files, mesh_file, work_folder
from osseo.errors import OsseoError, printable
from osseo.solver.model import Case, Model, Result, Value, Values
from osseo.solver.settings import MeshSettings, RunSettings
from osseo.version import VERSION

if TYPE_CHECKING:
    from osseo.solver.finite_element import FiniteElementModel

OutputValue = float | list[float] | list[list[float]]


class CaseTask(NamedTuple):
    """One case, as the driver sends it to a worker."""

    values: Values
    mesh: MeshSettings
    case_id: str
    keeps_fields: bool
    shared_mesh_id: str
    """The case's `mesh_id` if other cases have it too. If this is empty, the field file holds the mesh itself."""


class CaseRecord(TypedDict):
    """The results of one case, as a worker sends them back. A plain dict is the quickest to unpickle."""

    outputs: dict[str, OutputValue]
    details: dict[str, Value]
    """The checks, statistics, timings and file sizes, by the names of their columns in the store."""
    error_cause: str
    """Why the case failed or was rejected, or an empty text."""
    rejected: NotRequired[bool]
    unused: NotRequired[Sequence[str]]
    """The parameters that a user's class never looked at."""
    files_read: NotRequired[dict[str, str]]
    """The hash of each undeclared file that the model has read, and that this process has not reported before."""


@dataclass(frozen=True)
class Solve:
    """The function that workers call on each bundle of cases that share a mesh."""

    model: Model
    settings: RunSettings
    folder: Path
    run_token: str = field(default_factory=secrets.token_hex)
    """Differs from run to run, so that a worker which outlives a run does not reuse its copy of this object."""
    reported_files: list[str] = field(default_factory=list)
    """The files that this process has told the driver of."""

    def __call__(self, bundle: Sequence[CaseTask]) -> Iterator[CaseRecord]:
        """Solve the cases, and yield the record of each as soon as it is done."""
        cases = [self._case(task) for task in bundle]
        for case, result in zip(cases, self.model.run(cases, bundle[0].mesh, self.settings), strict=True):
            yield self._record(case, result)

    def _case(self, task: CaseTask) -> Case:
        return Case(
            self.model.defaults | dict(task.values),
            field_files(self.folder, task.case_id)[0] if task.keeps_fields else None,
            work_folder=work_folder(self.folder, task.case_id),
            shared_mesh=mesh_file(self.folder, task.shared_mesh_id) if task.shared_mesh_id else None,
        )

    def _record(self, case: Case, result: Result) -> CaseRecord:
        details: dict[str, Value] = {**result.checks, **result.mesh, **result.solver}
        if result.scaling_fault:
            details["scaling_fault"] = result.scaling_fault
        for stage, seconds in result.seconds.items():
            details[f"seconds_{stage}"] = seconds
        if case.field_file and not result.error:
            details |= _field_sizes(case.field_file, self.settings.vtu)

        record = CaseRecord(outputs=result.outputs, details=details, error_cause=printable(result.error))
        if result.rejected:
            record["rejected"] = True
        if result.unused:
            record["unused"] = result.unused
        files_read = self.model.files_read()
        if len(files_read) > len(self.reported_files):
            record["files_read"] = dict(islice(files_read.items(), len(self.reported_files), None))
            self.reported_files.extend(record["files_read"])
        return record


def probe(model: Model, folder: Path, version: str) -> None:
    """Raise, with the reason, if this worker could not do the campaign's work. `version` is the driver's."""
    if version != VERSION:
        raise OsseoError(f"a worker has Osseo {VERSION}, and the driver has {version}")
    if model.has_fields and not folder.is_dir():
        raise OsseoError(f"a worker cannot see {folder}: put the campaign on a file system that all nodes share")
    model.prepare()


def mesh_statistics(model: "FiniteElementModel", mesh: MeshSettings, values: Values) -> dict[str, Value]:
    """Mesh a case without solving it. Return the mesh's size and quality, or an `error_cause` if that fails."""
    try:
        _, statistics = model.mesh({**model.defaults, **values}, mesh)
    except Exception as error:
        return {"error_cause": model.explain(error)}
    return dict(statistics)


def _field_sizes(field_file: Path, vtu: bool) -> dict[str, Value]:
    """Return what the next run needs to see that a case's files are still whole, without opening them."""
    from osseo.solver.formats.fields import linked_mesh  # It loads HDF5, which a user's function does without.

    mesh = linked_mesh(field_file)
    sizes: dict[str, Value] = {
        "field_bytes": field_file.stat().st_size,
        "field_mesh": mesh.name if mesh else "",
        "field_mesh_bytes": mesh.stat().st_size if mesh else 0,
    }
    if vtu:
        sizes["vtu_bytes"] = field_file.with_suffix(".vtu").stat().st_size
    return sizes
