"""The report's last section says how the results were made, and how to repeat them."""

from collections.abc import Mapping

import tomli_w

from osseo.campaign.metrics import Metrics, Provenance
from osseo.campaign.report.blocks import Blocks, Listing, Table
from osseo.campaign.report.sources import Sources


def methods(sources: Sources) -> Blocks:
    """Yield the campaign file, the surrogate's method, and the versions of the software."""
    store = sources.store
    metrics = sources.metrics
    runs = []
    if store:
        runs += [("solves", Provenance.model_validate(run)) for run in store.metadata.runs]
        if "residual" in sources.cases.columns:
            yield "Each case is a linear-elastic finite-element solution, with bonded interfaces, in mm, N and MPa."
        yield "This campaign file repeats the run:"
        yield Listing(tomli_w.dumps(_without_unset(store.metadata.campaign)))
    if metrics:
        runs.append(("surrogate", metrics.run))
        yield from _surrogate_method(metrics)
        if not store or metrics.settings != store.metadata.study:
            yield "The surrogate was trained with these settings:"
            yield Listing(tomli_w.dumps(_without_unset(metrics.settings)))
    yield _software(runs)


def _surrogate_method(metrics: Metrics) -> Blocks:
    """Yield the protocol of training in words."""
    settings = metrics.study.surrogate
    if settings.method == "paper":
        learned = "Outputs are learned as they are, from every load level, with levels one-hot."
    else:
        learned = (
            "Positive outputs are learned as logarithms, those linear in the load per unit load, and "
            "materials by their moduli."
        )
    if metrics.held_out_groups:
        test = "scored once on the hold-out"
    else:
        test = "scored by leaving out each group in turn, as the draw had held out none"
    level = f"{100 * settings.confidence:g}%"
    if metrics.remarks is None:  # The surrogate is from release 0.1.0, whose intervals have one width everywhere.
        intervals = f"Prediction intervals are the {level} quantile of the cross-validation errors."
    else:
        intervals = (
            "A prediction interval is a multiple of a Gaussian process's standard deviation, which grows away from the "
            f"cases. The multiple is the one that held {level} of the cross-validation errors, "
            "each group counting equally."
        )
    yield (
        f"The groups were {metrics.grouping}, and a seeded draw held out each with a chance of one in five. On the "
        f"others, {settings.repeats} × {settings.folds} grouped cross-validation chose each output's model, with all "
        f"preprocessing fitted inside each fold. {learned} The chosen model was refitted and {test}, with "
        f"{settings.bootstrap:,} bootstrap resamples of whole groups. {intervals}"
    )
    if metrics.crossed:
        yield (
            f"The cases repeat their values of {', '.join(metrics.crossed)}. Each value was also left out as a whole, "
            "and the errors there, scaled to the distance at which new designs lie from the solved values, were added "
            "to the scores and the intervals."
        )


def _software(runs: list[tuple[str, Provenance]]) -> Table:
    """Return the table of runs, each given with its kind of work. Of runs with the same software, the last is shown."""
    rows = {}
    for work, run in runs:
        versions = ", ".join(f"{library} {version}" for library, version in run.versions.items())
        rows[work, run.platform, versions] = [work, run.started, run.platform, versions]
    return Table("Software.", ["work", "started", "platform", "versions"], list(rows.values()))


def _without_unset(settings: Mapping[str, object], keep_empty: bool = False) -> dict[str, object]:
    """Return nested settings without None, which TOML cannot say, and without empty lists and tables."""
    stated = {}
    for key, value in settings.items():
        if isinstance(value, dict):
            # In `screening`, an empty list overrides the model's own, so it must stay.
            value = _without_unset(value, keep_empty=key == "screening")
        if value is not None and (keep_empty or value not in ([], {})):
            stated[key] = value
    return stated
