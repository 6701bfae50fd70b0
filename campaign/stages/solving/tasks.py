"""What a worker's child process does for a campaign. It imports little, since every worker loads it."""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from osseo import __version__
from osseo.campaign.store.case_files import field_files, mesh_file, work_folder
from osseo.errors import OsseoError, printable
from osseo.solver.model import Case, Model, Values
from osseo.solver.settings import MeshSettings, RunSettings

Item = tuple[Values, MeshSettings, str, bool, str]
"""A case's parameters, mesh and id, whether its fields are kept, and its `mesh_id` if other cases have that too"""

Record = dict[str, Any]
"""A case's results by column of the store, with its outputs in a dict of their own under `outputs`"""


@dataclass(frozen=True)
class Solve:
    model: Model
    settings: RunSettings
    folder: Path
    run: str = field(default_factory=secrets.token_hex)
    """Makes a worker that outlives a run unpack its task again for the next"""
    reported: list[str] = field(default_factory=list)
    """The files that this process has told the driver of"""

    def __call__(self, bundle: Sequence[Item]) -> Iterator[Record]:
        cases = [
            Case(
                self.model.defaults | dict(values),
                field_files(self.folder, case_id)[0] if kept else None,
                work_folder=work_folder(self.folder, case_id),
                shared_mesh=mesh_file(self.folder, shared) if shared else None,
            )
            for values, _, case_id, kept, shared in bundle
        ]
        for case, result in zip(cases, self.model.run(cases, bundle[0][1], self.settings), strict=True):
            record = {
                "outputs": result.outputs,
                "error_cause": result.error and printable(result.error),
                **({"rejected": True} if result.rejected else {}),
                **result.checks,
                **result.mesh,
                **result.solver,
            }
            if result.scaling_fault:
                record["scaling_fault"] = result.scaling_fault
            if result.unused:
                record["unused"] = result.unused
            if len(files_read := self.model.files_read()) > len(self.reported):
                record["files_read"] = dict(islice(files_read.items(), len(self.reported), None))
                self.reported.extend(record["files_read"])
            for stage, seconds in result.seconds.items():
                record[f"seconds_{stage}"] = seconds
            if case.field_file and not result.error:
                record |= _field_record(case.field_file, self.settings.vtu)
            yield record


def _field_record(field_file: Path, vtu: bool) -> Record:
    """Return what the next run needs to see that a case's files are still there, without opening them."""
    from osseo.solver.formats.fields import linked_mesh

    mesh = linked_mesh(field_file)
    record = {
        "field_bytes": field_file.stat().st_size,
        "field_mesh": mesh.name if mesh else "",
        "field_mesh_bytes": mesh.stat().st_size if mesh else 0,
    }
    if vtu:
        record["vtu_bytes"] = field_file.with_suffix(".vtu").stat().st_size
    return record


def probe(model: Model, folder: Path, version: str) -> None:
    """Raise, with the reason, if this worker could not do the campaign's work."""
    if version != __version__:
        raise OsseoError(f"a worker has Osseo {__version__}, and the driver has {version}")
    if model.has_fields and not folder.is_dir():
        raise OsseoError(f"a worker cannot see {folder}: put the campaign on a file system that all nodes share")
    model.prepare()


def mesh_record(model: Any, mesh: MeshSettings, values: Values) -> dict[str, Any]:
    """The size and quality of a mesh that is not solved, or why it could not be made."""
    try:
        return model.mesh({**model.defaults, **values}, mesh)[1]
    except Exception as error:
        return {"error_cause": model.explain(error)}
