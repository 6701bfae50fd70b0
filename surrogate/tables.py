"""This record holds the tables of a study, on their way from the training to the files and the report."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

import pandas as pd


@dataclass(frozen=True, eq=False)
class NamedTables:
    """A base for records whose fields are all tables. Each is stored in a file that has the field's name."""

    @classmethod
    def from_names(cls, tables: Mapping[str, pd.DataFrame]) -> Self:
        """Return the record of those of the tables that it has a field for."""
        return cls(**{field.name: tables[field.name] for field in fields(cls) if field.name in tables})

    def by_name(self) -> dict[str, pd.DataFrame]:
        """Return the tables that are present, each under the name of its file."""
        tables = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: table for name, table in tables.items() if table is not None}


@dataclass(frozen=True, eq=False)
class StudyTables(NamedTables):
    """The tables of a study. One is None if its analysis was not run, or if the stored surrogate lacks it."""

    data: pd.DataFrame | None = None
    """The cases themselves, where they are not in a store in the same folder."""
    correlations: pd.DataFrame | None = None
    """Spearman's matrix of the numeric inputs and the outputs."""

    race: pd.DataFrame | None = None
    """The scores on the trial folds, after which models that were far behind were dropped."""
    cv_folds: pd.DataFrame | None = None
    """The scores of each output, model and fold of the cross-validation."""
    cv_summary: pd.DataFrame | None = None
    """Their means and standard deviations, with the `selected` model of each output."""
    model_tests: pd.DataFrame | None = None
    """Friedman's and Wilcoxon's tests of the differences between the models."""
    learning_curve: pd.DataFrame | None = None
    """The chosen models' scores with fewer groups."""

    holdout: pd.DataFrame | None = None
    """Each output's test scores, with their bootstrap limits."""
    holdout_predictions: pd.DataFrame | None = None
    """The solved and predicted values of the held-out rows."""
    holdout_groups: pd.DataFrame | None = None
    """The errors of each held-out group."""
    baseline: pd.DataFrame | None = None
    """The test scores of a model that knows nothing of the design."""
    beside: pd.DataFrame | None = None
    """The test scores of the physical method, where the surrogate was trained with the paper's."""
    latency: pd.DataFrame | None = None
    """The seconds that one prediction takes."""

    shap: pd.DataFrame | None = None
    """Each input's mean absolute Shapley value."""
    sobol: pd.DataFrame | None = None
    """Each input's first-order and total Sobol index."""
    response_curves: pd.DataFrame | None = None
    """How each output changes along each input."""

    flag_confusion: pd.DataFrame | None = None
    """The number of held-out rows with each pair of a solved and a predicted flag."""
    flag_recall: pd.DataFrame | None = None
    """The percentage of the rows of each solved flag that are predicted alike. The last row is of all flags."""
    flag_examples: pd.DataFrame | None = None
    """A few held-out rows, with their limits and flags."""
    flag_distances: pd.DataFrame | None = None
    """How near to a limit the rows are whose flags agree, and those whose flags differ."""
    flag_schedules: pd.DataFrame | None = None
    """The agreement of the flags under each set of discounts."""

    split_scores: pd.DataFrame | None = None
    """The scores of each regressor on each random split."""
    split_validation: pd.DataFrame | None = None
    """Their predictions for the validation rows."""
    split_trends: pd.DataFrame | None = None
    """Their predictions for the designs of the trend."""
    extrapolation: pd.DataFrame | None = None
    """Their predictions for the cases that meet `analysis.extrapolate`, when fitted to the others."""
