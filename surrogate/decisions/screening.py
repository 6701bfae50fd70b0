"""Fixing a screening rule on the development pool, and how often predicted flags agree with solved ones."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from osseo import names
from osseo.errors import InputError
from osseo.surrogate import FLAGS
from osseo.surrogate.data import Dataset
from osseo.surrogate.settings import ScreeningSettings
from osseo.surrogate.trained.flags import Rule
from osseo.surrogate.validation.holdout import Trial
from osseo.surrogate.validation.metrics import percentile_interval, resampled_sums

EXAMPLES = 5
NEAR_PERCENT = 20


def fit_rule(development: Dataset, settings: ScreeningSettings) -> Rule:
    powers = {target.name: target.load_power for target in development.targets}
    own = {name: names.lookup("output in [screening]", name, powers) for name in settings.outputs}
    vetoes = {
        name: float(np.percentile(development.at_every_load(name), settings.veto_percentile))
        for name in map(own.__getitem__, settings.vetoes)
    }
    vetoes |= names.lookup_keys("output in [screening]", settings.veto_limits, powers)
    by = development.input(settings.by) if settings.by else None
    if (settings.discounts or settings.schedules) and not (by and (by.levels or settings.classes)):
        raise InputError(
            "screening.discounts need screening.by: an input with named levels, or a number with screening.classes"
        )
    classes = settings.classes if by and not by.levels else {}
    rule = Rule(own[settings.output], tuple(settings.zones), by.name if by else None, {}, vetoes, classes)
    return _discounted(rule, development, settings.discounts)


def agreement(rule: Rule, trial: Trial) -> float:
    """Percent of the rows whose predicted flag is the solved one."""
    return 100 * float(np.mean(np.equal(*_flags(rule, trial))))


def evaluate(
    rule: Rule, settings: ScreeningSettings, trial: Trial, resamples: int, seed: int
) -> dict[str, pd.DataFrame]:
    solved, predicted = _flags(rule, trial)
    schedules = {"main": rule} | {name: _discounted(rule, trial.rows, one) for name, one in settings.schedules.items()}
    return {
        "flag_confusion": pd.DataFrame(
            {"solved": range(4)}
            | {f"predicted_{flag}": column for flag, column in enumerate(confusion(solved, predicted).T)}
        ),
        "flag_recall": recalls(solved, predicted, trial.rows.groups, resamples, seed),
        "flag_examples": _examples(rule, trial, solved, predicted),
        "flag_distances": _distances(rule.distances(trial.rows.columns, trial.rows.columns), solved == predicted),
        "flag_schedules": pd.DataFrame(
            {
                "schedule": name,
                "discounts": ", ".join(f"{level} {100 * share:g}%" for level, share in one.discounts.items()),
                "agreement_percent": agreement(one, trial),
                **{f"flag_{flag}": count for flag, count in enumerate(np.bincount(_flags(one, trial)[0], minlength=4))},
            }
            for name, one in schedules.items()
        ),
    }


def confusion(solved: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.bincount(4 * solved + predicted, minlength=16).reshape(4, 4)


def recalls(solved: np.ndarray, predicted: np.ndarray, groups: np.ndarray, resamples: int, seed: int) -> pd.DataFrame:
    """For each flag and for all together: the percent of its rows predicted alike, with cluster-bootstrap limits."""
    members = np.vstack([solved == np.arange(4)[:, None], np.ones(len(solved), bool)])
    number = pd.factorize(groups)[0]
    sums = np.stack([np.bincount(number, mask) for mask in (*members, *(members & (solved == predicted)))], axis=1)
    rows, hits = np.split(np.vstack([sums.sum(axis=0), resampled_sums(sums, resamples, seed)]), 2, axis=1)
    shares = 100 * hits / np.where(rows == 0, np.nan, rows)
    low, high = np.transpose([percentile_interval(column) for column in shares[1:].T])
    titles = [*(f"{flag}: {meaning}" for flag, meaning in enumerate(FLAGS)), "all"]
    return pd.DataFrame(
        {"flag": titles, "rows": rows[0].astype(int), "recall": shares[0], "recall_low": low, "recall_high": high}
    )


def _discounted(rule: Rule, data: Dataset, discounts: Mapping[str, float]) -> Rule:
    """Return the rule with these discounts. Levels that the data lack are left out."""
    if rule.classes:
        return replace(rule, discounts=names.lookup_keys("class in [screening]", discounts, rule.classes))
    levels = data.input(rule.by).levels if rule.by else ()
    if set(levels) == set(names.BOOLEAN_LEVELS):
        discounts = {names.lookup_level(str(rule.by), level, levels): share for level, share in discounts.items()}
    paired = names.pair(f"level of {rule.by}", levels, discounts)
    return replace(rule, discounts={level: discounts[given] for level, given in paired.items()})


def _flags(rule: Rule, trial: Trial) -> tuple[np.ndarray, np.ndarray]:
    return rule.flags(trial.rows.columns, trial.rows.columns), rule.flags(trial.rows.columns, trial.predicted)


def _examples(rule: Rule, trial: Trial, solved: np.ndarray, predicted: np.ndarray) -> pd.DataFrame:
    """A row of each solved flag, from different groups where possible, and then the row nearest a zone limit."""
    rows = trial.rows
    order = np.argsort(rows.columns[rule.output], kind="stable")
    chosen: list[int] = []
    for flag in np.unique(solved):
        own = order[solved[order] == flag]
        fresh = own[~pd.Index(rows.groups[own]).isin(rows.groups[chosen])]
        own = fresh if len(fresh) else own
        chosen.append(own[len(own) // 2])
    nearest = np.argsort(rule.distances(rows.columns, rows.columns))[:EXAMPLES]
    chosen = list(dict.fromkeys([*chosen, *nearest]))[:EXAMPLES]
    limits = [np.broadcast_to(limit, len(rows))[chosen] for limit in rule.limits(rows.columns)]
    table = {"group": rows.groups[chosen], "design": [rows.describe(row) for row in chosen]}
    table |= {"solved_flag": solved[chosen], "predicted_flag": predicted[chosen]}
    table |= dict(zip(("disuse_limit", "mild_limit", "overload_limit"), limits, strict=True))
    for name in (rule.output, *rule.vetoes):
        table |= {f"{name} solved": rows.columns[name][chosen], f"{name} predicted": trial.predicted[name][chosen]}
    return pd.DataFrame(table)


def _distances(distances: np.ndarray, agree: np.ndarray) -> pd.DataFrame:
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
