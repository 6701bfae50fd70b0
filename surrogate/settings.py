"""The `[surrogate]`, `[analysis]` and `[screening]` tables of a campaign file."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

Learner = Literal["random-forest", "xgboost", "svr", "gaussian-process", "decision-tree", "linear", "ridge", "mlp"]
PAPER_LEARNERS: list[Learner] = ["random-forest", "xgboost", "svr"]

Discounts = dict[str, Annotated[float, Field(ge=0, lt=1)]]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class TrendSettings(_Table):
    along: str
    designs: dict[str, Annotated[list[float | str], Field(min_length=1, max_length=100)]] = {}


class SurrogateSettings(_Table):
    method: Literal["physical", "paper"] = "physical"
    outputs: list[str] | None = Field(None, min_length=1)
    models: list[Learner] | None = Field(None, min_length=1)
    folds: int = Field(5, ge=2, le=20)
    repeats: int = Field(5, ge=1, le=50)
    bootstrap: int = Field(10_000, ge=100, le=1_000_000)
    confidence: float = Field(0.9, ge=0.5, le=0.99)
    seed: int = Field(42, ge=0, lt=2**32)
    trend: TrendSettings | None = None

    @property
    def learners(self) -> list[Learner]:
        default: list[Learner] = PAPER_LEARNERS if self.method == "paper" else [*PAPER_LEARNERS, "gaussian-process"]
        return list(dict.fromkeys(self.models or default))


class AnalysisSettings(_Table):
    learning_curve: bool = True
    shap: bool = True
    shap_rows: int = Field(300, ge=10, le=10_000)
    sobol: bool = True
    beside: bool = True
    """With the paper's method, whether to train ours too and show both."""
    random_splits: int = Field(0, ge=0, le=100)
    extrapolate: str | None = None
    """A condition such as `thickness>2`. The cases that meet it are predicted from the others."""


class ScreeningSettings(_Table):
    output: str
    zones: list[float]
    by: str | None = None
    classes: dict[str, Annotated[float, Field(gt=0)]] = {}
    """Each level's typical value, so that `by` can be a number. The nearest in the logarithm is a design's level."""
    discounts: Discounts = {}
    schedules: dict[str, Discounts] = {}
    """Other discounts, tried beside the main ones."""
    vetoes: list[str] = Field([], max_length=20)
    veto_percentile: float = Field(95.0, gt=0, le=100)
    veto_limits: dict[str, float] = Field({}, max_length=20)

    @field_validator("zones")
    @classmethod
    def _rising(cls, zones: list[float]) -> list[float]:
        if len(zones) != 3 or not 0 <= zones[0] < zones[1] < zones[2]:
            raise ValueError("should be three rising limits: of disuse, of mild overload and of overload")
        return zones

    @property
    def outputs(self) -> list[str]:
        return list(dict.fromkeys([self.output, *self.vetoes, *self.veto_limits]))


class Study(_Table):
    """Everything that is done with a table of results."""

    surrogate: SurrogateSettings = SurrogateSettings()
    analysis: AnalysisSettings = AnalysisSettings()
    screening: ScreeningSettings | None = None

    def screening_only_if_learned(self) -> "Study":
        """Without the screening if it needs an output that the surrogate's own list leaves out."""
        learned = self.surrogate.outputs
        lacking = learned and self.screening and set(self.screening.outputs) - set(learned)
        return self.model_copy(update={"screening": None}) if lacking else self
