"""These classes validate the `[surrogate]`, `[analysis]` and `[screening]` tables of a campaign file."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from osseo.strict import StrictModel

Learner = Literal["random-forest", "xgboost", "svr", "gaussian-process", "decision-tree", "linear", "ridge", "mlp"]
PAPER_LEARNERS: list[Learner] = ["random-forest", "xgboost", "svr"]
"""The regressors that the All-on-4 paper compares."""

Discounts = dict[str, Annotated[float, Field(ge=0, lt=1)]]
"""For each level of an input, the share by which the overload limits fall."""


class TrendSettings(StrictModel):
    """The `[surrogate.trend]` table, which prefers models that rise or fall steadily along one input."""

    along: str
    designs: dict[str, Annotated[list[float | str], Field(min_length=1, max_length=100)]] = Field({})
    """The values of inputs at which the trend is checked, in every combination."""


class SurrogateSettings(StrictModel):
    """The `[surrogate]` table, which says what is learned and how it is validated."""

    method: Literal["physical", "paper"] = "physical"
    outputs: list[str] | None = Field(None, min_length=1)
    models: list[Learner] | None = Field(None, min_length=1)
    folds: int = Field(5, ge=2, le=20)
    repeats: int = Field(5, ge=1, le=50)
    bootstrap: int = Field(10_000, ge=100, le=1_000_000)
    """The number of resamples of the held-out groups."""
    confidence: float = Field(0.9, ge=0.5, le=0.99)
    """The share of new designs that a prediction interval is meant to cover."""
    seed: int = Field(42, ge=0, lt=2**32)
    trend: TrendSettings | None = None

    @property
    def learners(self) -> list[Learner]:
        """The candidates: those that `models` lists, or else the method's default ones."""
        if self.models:
            return list(dict.fromkeys(self.models))
        if self.method == "paper":
            return list(PAPER_LEARNERS)
        return [*PAPER_LEARNERS, "gaussian-process"]


class AnalysisSettings(StrictModel):
    """The `[analysis]` table, which switches the analyses of a trained surrogate on and off."""

    learning_curve: bool = True
    shap: bool = True
    shap_rows: int = Field(300, ge=10, le=10_000)
    sobol: bool = True
    beside: bool = True
    """With the paper's method, whether to train with the physical method too and show both."""
    random_splits: int = Field(0, ge=0, le=100)
    """The number of seeded 70/30 splits on which the hip-stem paper's regressors are compared."""
    extrapolate: str | None = None
    """A condition such as `thickness>2`. The cases that meet it are predicted from the others."""


class ScreeningSettings(StrictModel):
    """The `[screening]` table, from which the rule that gives each design a flag is made."""

    output: str
    zones: list[float]
    """The limits of disuse, of mild overload and of overload, in the output's unit."""
    by: str | None = None
    """The input whose level decides the discount."""
    classes: dict[str, Annotated[float, Field(gt=0)]] = Field({})
    """Each level's typical value, so that `by` can be a number. The nearest in the logarithm is a design's level."""
    discounts: Discounts = Field({})
    schedules: dict[str, Discounts] = Field({})
    """Other sets of discounts by name, which are compared with the main one."""
    vetoes: list[str] = Field([], max_length=20)
    """Outputs that raise Flag 0 to Flag 1 if they exceed the `veto_percentile` of the development cases."""
    veto_percentile: float = Field(95.0, gt=0, le=100)
    veto_limits: dict[str, float] = Field({}, max_length=20)
    """Outputs that do so if they exceed a given limit."""

    @field_validator("zones")
    @classmethod
    def _require_rising(cls, zones: list[float]) -> list[float]:
        if len(zones) != 3 or not 0 <= zones[0] < zones[1] < zones[2]:
            raise ValueError("should be three rising limits: of disuse, of mild overload and of overload")
        return zones

    @property
    def outputs(self) -> list[str]:
        """All the outputs that the rule needs."""
        return list(dict.fromkeys([self.output, *self.vetoes, *self.veto_limits]))


class Study(StrictModel):
    """The settings of everything that is done with a table of results."""

    surrogate: SurrogateSettings = SurrogateSettings()
    analysis: AnalysisSettings = AnalysisSettings()
    screening: ScreeningSettings | None = None

    def screening_only_if_learned(self) -> "Study":
        """Return the study, without its screening if that needs an output that `surrogate.outputs` leaves out."""
        learned = self.surrogate.outputs
        if learned and self.screening and not set(self.screening.outputs) <= set(learned):
            return self.model_copy(update={"screening": None})
        return self
