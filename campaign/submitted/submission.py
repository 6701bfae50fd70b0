"""What `osseo submit` leaves in the campaign folder for its job, so that no later edit reaches that."""

import shutil
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from osseo.campaign.spec.config import Config, read_config, validate
from osseo.campaign.store.ownership import SUBMITTED
from osseo.cluster.slurm.layout import Layout

from .snapshot import Snapshot

RECORD, CAMPAIGN_FILE = f"{SUBMITTED}/submission.json", f"{SUBMITTED}/campaign.toml"


class Submission(BaseModel):
    folder: Path
    file: Path
    """The campaign file. Paths start from its folder, but its content is read from the copy."""
    until: str | None
    retry_failed: bool
    layout: Layout
    model_version: str
    """As the model's declared files give it"""

    @classmethod
    def load(cls, folder: Path) -> "Submission":
        return cls.model_validate_json((folder / RECORD).read_bytes())

    def save(self) -> None:
        """Take the place of any earlier submission."""
        shutil.rmtree(self.folder / SUBMITTED, ignore_errors=True)
        (self.folder / SUBMITTED).mkdir(mode=0o700)  # the originals may lie in a private folder
        shutil.copy2(self.file, self.folder / CAMPAIGN_FILE)
        (self.folder / RECORD).write_text(self.model_dump_json(indent=1, exclude_unset=True))

    def config(self) -> Config:
        return read_config(self.folder / CAMPAIGN_FILE, self.layout.settings)

    def config_of_copies(self, snapshot: Snapshot) -> Config:
        """Return the config with each absolute path of something edited replaced by its copy's."""
        content, edited = self.config().model_dump(exclude_unset=True), snapshot.edited()
        for table in content.keys() & {"model", "design", "reference"}:
            content[table] = _redirected(content[table], snapshot, edited)
        return validate(Config, content)


def _redirected(value: Any, snapshot: Snapshot, edited: list[Path]) -> Any:
    if isinstance(value, dict):
        return {key: one if key == "parameters" else _redirected(one, snapshot, edited) for key, one in value.items()}
    if isinstance(value, list):
        return [_redirected(one, snapshot, edited) for one in value]
    if isinstance(value, str) and value.startswith(("/", "~/")):
        name, _, member = value.rpartition(":") if ".py:" in value else (value, "", "")
        path = Path(name).expanduser()
        # A model's or a mesh's own file may be unchanged, while one that it imports or includes is not.
        beside = snapshot.copy_of(path).parent
        affected = any(path.is_relative_to(one) or snapshot.copy_of(one).is_relative_to(beside) for one in edited)
        if affected and snapshot.copy_of(path).exists():
            return f"{snapshot.copy_of(path)}:{member}" if member else str(snapshot.copy_of(path))
    return value
