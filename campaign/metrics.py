"""These records are the content of `metrics.json`, which sums up the training of a surrogate.

The fields are in the order of the file. One with a default is absent from some files, mostly those of release 0.1.0.
A score is None where it is not defined, as MAPE is not for an output that can be zero.
"""

from pydantic import BaseModel, ConfigDict, JsonValue

from osseo.surrogate.settings import Study


class _Record(BaseModel):
    """A part of the file. Keys that this release does not know are ignored."""

    model_config = ConfigDict(frozen=True)


class CrossValidationScores(_Record):
    """The chosen model's means and standard deviations over the folds. MAPE is in percent."""

    r2: float | None
    rmse: float | None
    mape: float | None
    trend: float | None = None
    """The share of the folds in which the model kept the trend, if one was asked for."""
    r2_sd: float | None
    rmse_sd: float | None
    mape_sd: float | None


class HoldoutScores(_Record):
    """The scores of the final test, with their 95% bootstrap limits. MAPE is in percent."""

    groups: int
    rows: int
    r2: float | None
    rmse: float | None
    mape: float | None
    r2_low: float | None
    r2_high: float | None
    rmse_low: float | None
    rmse_high: float | None
    mape_low: float | None
    mape_high: float | None
    coverage_percent: float | None
    """The percentage of the held-out rows whose solved value is within the prediction interval."""
    estimated: bool = False
    """Whether the scores are estimates for new designs. The next two are always those of the held-out cases."""
    held_out_mape: float | None = None
    held_out_rmse: float | None = None


class MeshError(_Record):
    """The estimated error that the mesh causes in an output, as `store.checks.mesh_error` describes it."""

    cases: int
    mean_percent: float | None
    worst_percent: float | None
    worst_at: str = ""
    change_percent: float | None = None
    remark: str = ""


class OutputMetrics(_Record):
    """What is known of the accuracy of one output."""

    model: str
    unit: str
    cv: CrossValidationScores
    holdout: HoldoutScores
    mesh_error: MeshError | None


class CasesUsed(_Record):
    """The numbers of cases that the models were compared on, fitted to and tested on."""

    compared: int
    fitted: int
    tested: int


class Provenance(_Record):
    """When and where a run took place, and with which version of each library."""

    started: str
    host: str
    platform: str
    versions: dict[str, str]


class Metrics(_Record):
    """The whole of `metrics.json`."""

    fingerprint: str
    """A hash of the data and the settings. While it stays the same, the surrogate is not trained again."""
    source: str
    """The name of the model or the table that the cases come from."""
    source_file: str | None = None
    """The path of that table or of another campaign, relative to the campaign folder."""
    settings: dict[str, JsonValue]
    """The settings exactly as they were recorded, without the defaults of keys that were added later."""
    run: Provenance
    grouping: str
    """What the groups are, in words."""
    crossed: list[str] = []
    """The inputs in which no held-out case has a new value."""
    cases_used: CasesUsed | None = None
    remarks: list[str] | None = None
    """Sentences that belong with the scores."""
    cases: int
    development_groups: int
    held_out_groups: int
    flag_agreement_percent: float | None
    outputs: dict[str, OutputMetrics]
    files: dict[str, str] | None = None
    """The SHA-256 hash of each of the surrogate's other files."""

    @property
    def study(self) -> Study:
        """The settings as a record."""
        return Study.model_validate(self.settings)

    @property
    def any_estimated(self) -> bool:
        """Whether the test score of any output is an estimate for new designs."""
        return any(output.holdout.estimated for output in self.outputs.values())

    def as_dict(self) -> dict[str, JsonValue]:
        """Return the content as the file has it, and as users get it."""
        return self.model_dump(exclude_unset=True)
