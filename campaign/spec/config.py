"""The campaign file: a record for each of its tables, and the reading of it.

The table `[model]` is in `model_table.py`. `[surrogate]`, `[analysis]`, `[screening]` and `[cluster]` belong to the
packages that use them.
"""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from osseo.cluster.settings import ClusterSettings
from osseo.errors import InputError
from osseo.solver.settings import Element, MeshSettings, Sizing, SolverMethod, size_factor
from osseo.strict import StrictModel
from osseo.surrogate.settings import AnalysisSettings, Study, SurrogateSettings
from osseo.text import read_text

from .model_table import ModelTable, ResultsTable
from .validation import validate

SizeFactor = Annotated[float, BeforeValidator(size_factor)]
"""The number that multiplies every element size. The user may write the name of a density instead."""

SAMPLING_METHODS = ("sobol", "lhs")
"""The methods of design that draw a sample from a space, and do not list all their cases."""
_TABLES_FOR_SOLVING = ("design", "mesh", "solver", "fields", "convergence", "adaptive", "reference")


class DesignSection(StrictModel):
    """`[design]`: which cases to solve."""

    method: Literal["sobol", "lhs", "grid", "table"] = "sobol"
    cases: int | list[int] | None = None
    """The size of a sample, or the size of each of its batches."""
    seed: int = Field(42, ge=0, lt=2**32)
    table: str | list[dict[str, object]] | None = None
    """A file of designs, or the designs themselves."""
    group_by: list[str] | None = Field(None, min_length=1)
    parameters: dict[str, object] = Field(default_factory=dict)
    """A value, a list or a range for each parameter, as written. `design.axis` checks them against the model."""
    scale: dict[str, object] = Field(default_factory=dict)
    """The load levels, in the same forms."""

    @field_validator("cases", mode="before")
    @classmethod
    def _positive_counts(cls, cases: object) -> object:
        counts = cases if isinstance(cases, list) else [cases]
        are_counts = len(counts) > 0 and all(type(count) is int and count > 0 for count in counts)
        if cases is not None and not are_counts:
            raise ValueError("should be a positive whole number, or a list of them")
        return cases


class MeshSection(StrictModel):
    """`[mesh]`: how each case is meshed, and how the meshes are checked."""

    element: Element = "tet10"
    sizing: Sizing = "graded"
    density: SizeFactor = 1.0
    check_cases: int = Field(3, ge=0)
    """How many cases are solved again on a finer mesh, to estimate the mesh error."""
    audit: SizeFactor | None = None
    """A density at which every geometry is meshed once more, for its statistics alone."""

    @property
    def settings(self) -> MeshSettings:
        """The settings that the solver takes."""
        return MeshSettings(self.element, self.sizing, self.density)


class SolverSection(StrictModel):
    """`[solver]`: how the linear systems are solved."""

    method: SolverMethod = "auto"


class FieldsSection(StrictModel):
    """`[fields]`: which field files are kept for each case."""

    hdf5: bool = True
    vtu: bool = False

    @model_validator(mode="after")
    def _vtu_needs_hdf5(self) -> Self:
        if self.vtu and not self.hdf5:
            raise ValueError("vtu = true needs hdf5 = true")
        return self


class ConvergenceSection(StrictModel):
    """`[convergence]`: the cases, meshes and outputs of `osseo converge`."""

    cases: list[int | str] | None = Field(None, min_length=1)
    densities: list[SizeFactor] | None = None
    outputs: list[str] | None = None


class AdaptiveSection(StrictModel):
    """`[adaptive]`: batches of further cases, until the surrogate meets a target or the cases a budget."""

    budget: int = Field(ge=10, le=5000)
    batch: int = Field(20, ge=1, le=500)
    target_percent: float = Field(0, ge=0)


class ReferenceSection(StrictModel):
    """`[reference]`: a table of published or measured values to compare with."""

    table: str
    columns: dict[str, str] = Field(default_factory=dict)
    """The table's name for each parameter and output, where it differs from the model's."""


class Config(StrictModel):
    """A whole campaign file."""

    model: ModelTable
    design: DesignSection = DesignSection()
    mesh: MeshSection = MeshSection()
    solver: SolverSection = SolverSection()
    fields: FieldsSection = FieldsSection()
    convergence: ConvergenceSection = ConvergenceSection()
    surrogate: SurrogateSettings = SurrogateSettings()
    analysis: AnalysisSettings = AnalysisSettings()
    screening: dict[str, object] = Field(default_factory=dict)
    """Changes to the model's own screening settings. `study` validates the two together."""
    reference: ReferenceSection | None = None
    adaptive: AdaptiveSection | None = None
    cluster: ClusterSettings = ClusterSettings()

    @model_validator(mode="after")
    def _tables_fit_the_model(self) -> Self:
        if isinstance(self.model, ResultsTable):
            misplaced = [table for table in _TABLES_FOR_SOLVING if table in self.model_fields_set]
            if misplaced:
                raise ValueError(f"[{misplaced[0]}] does not go with model.results, whose cases are solved already")
        elif "design" not in self.model_fields_set:
            raise ValueError("design is missing")
        if self.adaptive and self.design.method not in SAMPLING_METHODS:
            raise ValueError("[adaptive] needs a sobol or lhs design, whose space it draws from")
        return self

    def study(self, model_screening: Mapping[str, object]) -> Study:
        """Return the settings for training, analysis and screening.

        The file's `[screening]` is laid over the model's. If the file has none, the model's applies only when the
        surrogate learns every output that it needs.
        """
        changes = dict(self.screening)
        enabled = changes.pop("enabled", True)
        if not isinstance(enabled, bool):
            raise InputError(f"screening.enabled should be true or false, without quotes, not {enabled!r}")
        screening = {**model_screening, **changes}
        if not (enabled and screening):
            return Study(surrogate=self.surrogate, analysis=self.analysis)
        study = validate(Study, {"surrogate": self.surrogate, "analysis": self.analysis, "screening": screening})
        return study if changes else study.screening_only_if_learned()

    def as_stored(self) -> dict[str, Any]:
        """Return the JSON form that a store records. `[cluster]` is left out, since it changes no result."""
        content = self.model_dump(mode="json", exclude={"cluster"}, exclude_none=True)
        return content | {"model": self.model.as_stored()}


class _SiteFile(StrictModel):
    cluster: ClusterSettings = ClusterSettings()


def read_config(path: Path, cluster: ClusterSettings | None = None) -> Config:
    """Read a campaign file. The site's settings fill the gaps in its `[cluster]`, unless `cluster` replaces that."""
    content = _read_toml(path)
    cluster_table = content.get("cluster", {})
    if cluster:
        content["cluster"] = cluster
    elif isinstance(cluster_table, dict):
        content["cluster"] = site_settings().model_dump(exclude_unset=True) | cluster_table
    return validate(Config, content, f"{path}: ")


def site_settings() -> ClusterSettings:
    """Return the `[cluster]` table of the user's site file, or the defaults if there is no such file."""
    usual_path = Path(os.environ.get("XDG_CONFIG_HOME", "~/.config"), "osseo", "site.toml").expanduser()
    path = Path(os.environ.get("OSSEO_SITE", usual_path))
    if path == usual_path and not os.access(path, os.F_OK):
        return ClusterSettings()
    return validate(_SiteFile, _read_toml(path), f"{path}: ").cluster


def with_workers(cluster: ClusterSettings, workers: int | None) -> ClusterSettings:
    """Return the settings with the number of local workers, or on SLURM of worker jobs, set to `workers` if given."""
    if workers is None:
        return cluster
    key = "jobs" if cluster.kind == "slurm" else "workers"
    return validate(ClusterSettings, cluster.model_dump(exclude_unset=True) | {key: workers})


def _read_toml(path: Path) -> dict[str, object]:
    if path.is_dir():
        raise InputError(f"{path} is a folder, not a campaign file")
    if not path.is_file():
        raise InputError(f"no such file: {path}")
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
