"""This module fixes a screening rule on the development cases, and tests its predicted flags against solved ones."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from osseo import names
from osseo.errors import InputError
from osseo.surrogate import FLAGS
from osseo.surrogate.data import Dataset
from osseo.surrogate.settings import ScreeningSettings
from osseo.surrogate.tables import StudyTables
from osseo.surrogate.trained.flags import Rule
from osseo.surrogate.validation.holdout import Trial
from osseo.surrogate.validation.metrics import percentile_limits, resampled_sums

FLAG_COUNT = len(FLAGS)
EXAMPLES = 5
NEAR_PERCENT = 20
"""A value counts as near a zone limit if it is within this percentage of it."""


def fit_rule(development: Dataset, settings: ScreeningSettings) -> Rule:
    """Return the rule that the settings describe, with vetoes at a percentile of the development cases."""
    what = "output in [screening]"
    outputs = development.output_names
    full_names = {name: names.lookup(what, name, outputs) for name in settings.outputs}
    vetoes = {}
    for given in settings.vetoes:
        name = full_names[given]
        vetoes[name] = float(np.percentile(development.at_every_load(name), settings.veto_percentile))
    vetoes |= names.lookup_keys(what, settings.veto_limits, outputs)

    by = development.input(settings.by) if settings.by else None
    has_levels = by is not None and bool(by.levels or settings.classes)
    if (settings.discounts or settings.schedules) and not has_levels:
        raise InputError(
            "screening.discounts need screening.by: an input with named levels, or a number with screening.classes"
        )
    rule = Rule(
        output=full_names[settings.output],
        zones=tuple(settings.zones),
        by=by.name if by else None,
        vetoes=vetoes,
        classes=settings.classes if by and not by.levels else {},
    )
    return _discounted(rule, development, settings.discounts)


def _discounted(rule: Rule, data: Dataset, discounts: Mapping[str, float]) -> Rule:
    """Return the rule with these discounts. Levels that the data lack are left out."""
    if rule.classes:
        return replace(rule, discounts=names.lookup_keys("class in [screening]", discounts, rule.classes))
    levels = data.input(rule.by).levels if rule.by else ()
    if set(levels) == set(names.BOOLEAN_LEVELS):
        discounts = {names.lookup_level(str(rule.by), level, levels): share for level, share in discounts.items()}
    paired = names.pair(f"level of {rule.by}", levels, discounts)
    return replace(rule, discounts={level: discounts[given] for level, given in paired.items()})


def agreement(rule: Rule, trial: Trial) -> float:
    """Return the percentage of the trial's rows whose predicted flag is the solved one."""
    solved, predicted = _flags(rule, trial)
    return 100 * float(np.mean(solved == predicted))


def with_flag_tables(
    tables: StudyTables, rule: Rule, settings: ScreeningSettings, trial: Trial, resamples: int, seed: int
) -> StudyTables:
    """Return the tables with those that compare the trial's predicted flags with its solved ones."""
    solved, predicted = _flags(rule, trial)
    counts = pd.DataFrame(confusion(solved, predicted)).add_prefix("predicted_")
    distances = rule.distances(trial.rows.columns, trial.rows.columns)
    return replace(
        tables,
        flag_confusion=counts.reset_index(names="solved"),
        flag_recall=recalls(solved, predicted, trial.rows.groups, resamples, seed),
        flag_examples=_examples(rule, trial, solved, predicted, distances),
        flag_distances=_distance_summary(distances, solved == predicted),
        flag_schedules=_schedules(rule, settings, trial),
    )


def _flags(rule: Rule, trial: Trial) -> tuple[np.ndarray, np.ndarray]:
    """Return the solved and the predicted flag of each of the trial's rows."""
    columns = trial.rows.columns
    return rule.flags(columns, columns), rule.flags(columns, trial.predicted)


def confusion(solved: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Return the confusion matrix, with a row for each solved flag and a column for each predicted one."""
    return np.bincount(FLAG_COUNT * solved + predicted, minlength=FLAG_COUNT**2).reshape(FLAG_COUNT, FLAG_COUNT)


def recalls(solved: np.ndarray, predicted: np.ndarray, groups: np.ndarray, resamples: int, seed: int) -> pd.DataFrame:
    """Return the recall in percent, with cluster-bootstrap limits, of each flag and then of all flags together."""
    members = np.vstack([solved == np.arange(FLAG_COUNT)[:, None], np.ones(len(solved), bool)])
    hits = members & (solved == predicted)
    group = pd.factorize(groups)[0]
    # The sums have the shape (groups, 2, flags + 1): first the rows of each flag, and then those predicted alike.
    sums = np.column_stack([np.bincount(group, mask) for mask in (*members, *hits)]).reshape(-1, 2, len(members))

    def recall(totals: np.ndarray) -> np.ndarray:
        rows, alike = np.moveaxis(totals, -2, 0)
        return 100 * alike / np.where(rows == 0, np.nan, rows)

    low, high = percentile_limits(recall(resampled_sums(sums, resamples, seed)))
    return pd.DataFrame(
        {
            "flag": [*(f"{flag}: {meaning}" for flag, meaning in enumerate(FLAGS)), "all"],
            "rows": members.sum(axis=1),
            "recall": recall(sums.sum(axis=0)),
            "recall_low": low,
            "recall_high": high,
        }
    )


def _examples(
    rule: Rule, trial: Trial, solved: np.ndarray, predicted: np.ndarray, distances: np.ndarray
) -> pd.DataFrame:
    """Return a middling row of each solved flag, from different groups where possible, and then rows near a limit."""
    rows = trial.rows
    order = np.argsort(rows.columns[rule.output], kind="stable")
    chosen: list[int] = []
    for flag in np.unique(solved):
        candidates = order[solved[order] == flag]
        of_other_groups = candidates[~pd.Index(rows.groups[candidates]).isin(rows.groups[chosen])]
        if len(of_other_groups):
            candidates = of_other_groups
        chosen.append(candidates[len(candidates) // 2])
    nearest = np.argsort(distances)[:EXAMPLES]
    chosen = list(dict.fromkeys([*chosen, *nearest]))[:EXAMPLES]

    limits = rule.limits(rows.columns)
    table = {
        "group": rows.groups[chosen],
        "design": [rows.describe(row) for row in chosen],
        "solved_flag": solved[chosen],
        "predicted_flag": predicted[chosen],
        "disuse_limit": limits.disuse,
        "mild_limit": np.broadcast_to(limits.mild_overload, len(rows))[chosen],
        "overload_limit": np.broadcast_to(limits.overload, len(rows))[chosen],
    }
    for name in (rule.output, *rule.vetoes):
        table[f"{name} solved"] = rows.columns[name][chosen]
        table[f"{name} predicted"] = trial.predicted[name][chosen]
    return pd.DataFrame(table)


def _distance_summary(distances: np.ndarray, agree: np.ndarray) -> pd.DataFrame:
    """Return how near to a zone limit the rows are whose flags agree, and those whose flags differ."""
    return pd.DataFrame(
        {
            "flags": name,
            "rows": mask.sum(),
            "median_distance_percent": np.median(distances[mask]),
            f"percent_within_{NEAR_PERCENT}_percent": 100 * np.mean(distances[mask] <= NEAR_PERCENT),
        }
        for name, mask in {"agree": agree, "differ": ~agree}.items()
        if mask.any()
    )


def _schedules(main: Rule, settings: ScreeningSettings, trial: Trial) -> pd.DataFrame:
    """Return the agreement, and the number of rows of each solved flag, under each set of discounts."""
    rules = {"main": main}
    for name, discounts in settings.schedules.items():
        rules[name] = _discounted(main, trial.rows, discounts)
    records = []
    for name, rule in rules.items():
        solved, _ = _flags(rule, trial)
        counts = np.bincount(solved, minlength=FLAG_COUNT)
        records.append(
            {
                "schedule": name,
                "discounts": ", ".join(f"{level} {100 * share:g}%" for level, share in rule.discounts.items()),
                "agreement_percent": agreement(rule, trial),
                **{f"flag_{flag}": count for flag, count in enumerate(counts)},
            }
        )
    return pd.DataFrame(records)
