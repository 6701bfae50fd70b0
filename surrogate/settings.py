"""The `[surrogate]` table of a campaign file."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Learner = Literal["random-forest", "xgboost", "svr", "gaussian-process"]
PAPER_LEARNERS: list[Learner] = ["random-forest", "xgboost", "svr"]


class SurrogateSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    method: Literal["physical", "paper"] = "physical"
    outputs: list[str] | None = Field(None, min_length=1)
    models: list[Learner] | None = Field(None, min_length=1)
    folds: int = Field(5, ge=2, le=20)
    repeats: int = Field(5, ge=1, le=50)
    bootstrap: int = Field(10_000, ge=100, le=1_000_000)
    confidence: float = Field(0.9, ge=0.5, le=0.99)
    seed: int = Field(42, ge=0, lt=2**32)

    @property
    def learners(self) -> list[Learner]:
        default: list[Learner] = PAPER_LEARNERS if self.method == "paper" else [*PAPER_LEARNERS, "gaussian-process"]
        return list(dict.fromkeys(self.models or default))
