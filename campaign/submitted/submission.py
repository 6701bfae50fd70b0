"""The record that `osseo submit` leaves in the campaign folder for its job, where no later edit reaches it."""

import shutil
from pathlib import Path

from pydantic import BaseModel

from osseo.campaign.spec.config import Config, read_config
from osseo.campaign.spec.plan import Plan
from osseo.campaign.spec.validation import validate
from osseo.campaign.stages.planning import TablePlan
from osseo.campaign.store.layout import SUBMISSION, SUBMITTED, SUBMITTED_CAMPAIGN_FILE
from osseo.cluster.slurm.layout import Layout

from .snapshot import Snapshot

_TABLES_WITH_PATHS = {"model", "design", "reference"}


class Submission(BaseModel):
    """What was submitted: the campaign file, the options of the command, and the jobs that were chosen."""

    folder: Path
    """The campaign folder."""
    file: Path
    """The user's campaign file. Relative paths start from its folder, but its content is read from the copy."""
    until: str | None
    retry_failed: bool
    layout: Layout
    model_version: str
    """What `declared_version` returned when the campaign was submitted."""

    @classmethod
    def load(cls, folder: Path) -> "Submission":
        """Return the submission that is saved in a campaign folder."""
        return cls.model_validate_json((folder / SUBMISSION).read_bytes())

    def save(self) -> None:
        """Write this record and a copy of the campaign file, after removing any earlier submission and its snapshot."""
        shutil.rmtree(self.folder / SUBMITTED, ignore_errors=True)
        (self.folder / SUBMITTED).mkdir(mode=0o700)  # the originals may lie in a private folder
        shutil.copy2(self.file, self.folder / SUBMITTED_CAMPAIGN_FILE)
        (self.folder / SUBMISSION).write_text(self.model_dump_json(indent=1, exclude_unset=True))

    def config(self) -> Config:
        """Return the campaign file's content as it was submitted, with the site's settings of that time."""
        return read_config(self.folder / SUBMITTED_CAMPAIGN_FILE, self.layout.settings)

    def config_for_copies(self, snapshot: Snapshot) -> Config:
        """Return `config()`, with each absolute path that an edit affects replaced by the path of its copy."""
        content = self.config().model_dump(exclude_unset=True)
        edited = snapshot.edited_paths()
        for table in content.keys() & _TABLES_WITH_PATHS:
            content[table] = _redirect_paths(content[table], snapshot, edited)
        return validate(Config, content)


def declared_version(plan: Plan | TablePlan) -> str:
    """Return the model's version as its declared files give it. A table of results has no model, and so none."""
    return plan.findings.declared_version if isinstance(plan, Plan) else ""


def _redirect_paths(value: object, snapshot: Snapshot, edited: list[Path]) -> object:
    """Return a part of the campaign file with `_redirect_path` applied to each absolute path in it.

    The values of parameters stay as they are, since the cases' ids are made from them.
    """
    if isinstance(value, dict):
        others = {key: _redirect_paths(entry, snapshot, edited) for key, entry in value.items() if key != "parameters"}
        return value | others
    if isinstance(value, list):
        return [_redirect_paths(entry, snapshot, edited) for entry in value]
    if not isinstance(value, str) or not value.startswith(("/", "~/")):
        return value
    if ".py:" in value:
        file, _, name = value.rpartition(":")
        return f"{_redirect_path(file, snapshot, edited)}:{name}"
    return _redirect_path(value, snapshot, edited)


def _redirect_path(text: str, snapshot: Snapshot, edited: list[Path]) -> str:
    """Return the path of a file's copy if an edit affects the file, and otherwise the path as it is."""
    path = Path(text).expanduser()
    copy = snapshot.copy_of(path)
    is_edited = any(path.is_relative_to(edited_path) for edited_path in edited)
    # A model's or a mesh's own file may be unchanged, while one that it imports or includes is not.
    neighbour_is_edited = any(snapshot.copy_of(edited_path).is_relative_to(copy.parent) for edited_path in edited)
    if (is_edited or neighbour_is_edited) and copy.exists():
        return str(copy)
    return text
