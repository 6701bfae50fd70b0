"""The base class of every table in a campaign file."""

from pydantic import BaseModel, ConfigDict


class StrictModel(BaseModel):
    """Settings that cannot be changed once read, and that refuse unknown keys, infinity and NaN."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
